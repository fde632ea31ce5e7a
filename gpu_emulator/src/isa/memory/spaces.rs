//! How each encoding turns operands into addresses.
//!
//! An operation has the lane's address or offset in `src[0]`, the address's upper dword or a
//! buffer's index in `src[2]`, a scalar offset in `src[3]`, a scalar base or a descriptor in
//! `mask`, and the immediate offset in `k[0]`.

use super::{Checked, ordering};
use crate::isa::exec::simd::{self, read_element, write_element};
use crate::isa::wave::{LANES, Op, Row, Shared, Step, Wave, hidden};
use crate::isa::{Class, FaultKind, Generation, Region, SCRATCH_BASE};

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub enum Target {
    Global(u64),
    Lds(u32),
    /// An offset in the lane's own memory.
    Scratch(u64),
    /// Past the end of a buffer: loads give zero, and stores are dropped.
    Nowhere,
}

/// Where a whole row's accesses go, if that is simple. They have been checked and counted.
pub enum Located {
    /// Each lane of `lanes` reaches `base + offset`, and the other active ones [`Target::Nowhere`].
    /// Every other lane has a harmless offset.
    Window {
        base: *mut u8,
        offsets: Row,
        lanes: u32,
    },
    /// All reach this dword of their scratch.
    Scratch(usize),
    Scattered,
}

/// An access by the active lanes of one half of a wave.
pub struct Request<'a> {
    pub op: &'a Op,
    pub exec: u32,
    pub bytes: u32,
    pub write: bool,
    pub low: Row,
}

impl<'a> Request<'a> {
    #[inline(always)]
    pub fn new(wave: &Wave, op: &'a Op, bytes: usize, write: bool) -> Request<'a> {
        Request {
            op,
            exec: wave.scalars.get(op.exec),
            bytes: bytes as u32,
            write,
            low: wave.source(op, 0),
        }
    }

    #[inline(always)]
    fn first(&self) -> usize {
        self.exec.trailing_zeros() as usize % LANES
    }

    #[inline(always)]
    pub fn volume(&self) -> u64 {
        (self.exec.count_ones() * self.bytes).into()
    }
}

pub trait Space {
    /// Whether each dword has a target of its own.
    const BY_DWORD: bool = false;
    const FLAT: bool = false;

    /// Runs before anything else, even with no lane active.
    #[inline(always)]
    fn begin(_: &Wave, _: &mut Shared, _: &Op) {}

    /// The fast path, for at least one lane. It leaves faults to the slow one.
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located;

    /// The target of `bytes` bytes, `skip` bytes into a lane's access.
    fn target(
        wave: &Wave,
        shared: &Shared,
        request: &Request,
        lane: usize,
        skip: u32,
        bytes: u32,
    ) -> Target;
}

/// The window of `region` in which `lanes` reach `origin` plus their 64-bit offsets, if all do.
#[inline(always)]
fn window(
    region: &Region,
    origin: u64,
    [low, high]: [&Row; 2],
    lanes: u32,
    bytes: u32,
) -> Option<Located> {
    const REACH: u64 = 1 << 29;
    let first = lanes.trailing_zeros() as usize % LANES;
    let address = origin.wrapping_add(u64::from(low[first]) | u64::from(high[first]) << 32);
    let start = region.base.max(address.saturating_sub(REACH));
    let len = (region.base + region.len).checked_sub(start)?.min(2 * REACH) as u32;
    let (last, bias) = (len.checked_sub(bytes)?, start.wrapping_sub(origin));
    let offsets = Row::from_fn(|lane| low[lane].wrapping_sub(bias as u32));
    let inside = simd::mask(
        #[inline(always)]
        |lane| {
            let upper = high[lane].wrapping_sub(u32::from(low[lane] < bias as u32));
            (offsets[lane] <= last) & (upper == (bias >> 32) as u32)
        },
    );
    let mut safe = Row::splat(offsets[first]);
    simd::write(&mut safe, &offsets, inside);
    (lanes & !inside == 0).then_some(Located::Window {
        base: region.rest(start).0,
        offsets: safe,
        lanes,
    })
}

#[inline(always)]
fn global_window(
    shared: &mut Shared,
    request: &Request,
    origin: u64,
    high: &Row,
    lanes: u32,
) -> Located {
    let first = lanes.trailing_zeros() as usize % LANES;
    let address = origin.wrapping_add(u64::from(request.low[first]) | u64::from(high[first]) << 32);
    if !shared.config.options.stale_caches
        && let Ok(region) = shared.regions.find(address, request.write)
        && let Some(window) = window(&region, origin, [&request.low, high], lanes, request.bytes)
    {
        shared.counts.global_bytes += u64::from(lanes.count_ones() * request.bytes);
        shared.stored |= request.write;
        return window;
    }
    Located::Scattered
}

/// The offsets of the lanes in LDS, if `span` bytes at each lie inside it.
#[inline(always)]
pub fn lds_offsets(shared: &Shared, request: &Request, immediate: u32, span: u32) -> Option<Row> {
    let last = shared.config.lds_bytes.checked_sub(span)?;
    let mut offsets = Row::from_fn(|lane| request.low[lane].wrapping_add(immediate));
    let outside = simd::mask(
        #[inline(always)]
        |lane| offsets[lane] > last,
    );
    if outside != 0 {
        offsets = simd::select(outside, &Row::default(), &offsets);
    }
    (outside & request.exec == 0).then_some(offsets)
}

pub struct Lds;

impl Space for Lds {
    #[inline(always)]
    fn locate(_: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let Some(offsets) = lds_offsets(shared, request, request.op.k[0] as u32, request.bytes)
        else {
            return Located::Scattered;
        };
        shared.counts.lds_bytes += request.volume();
        Located::Window { base: shared.lds.as_mut_ptr().cast(), offsets, lanes: request.exec }
    }

    #[inline(always)]
    fn target(_: &Wave, _: &Shared, request: &Request, lane: usize, _: u32, _: u32) -> Target {
        Target::Lds(request.low[lane].wrapping_add(request.op.k[0] as u32))
    }
}

pub struct Global;

impl Space for Global {
    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let origin = wave.scalars.pair(request.op.mask).wrapping_add(request.op.k[0]);
        global_window(shared, request, origin, &wave.source(request.op, 2), request.exec)
    }

    #[inline(always)]
    fn target(wave: &Wave, _: &Shared, request: &Request, lane: usize, _: u32, _: u32) -> Target {
        let origin = wave.scalars.pair(request.op.mask).wrapping_add(request.op.k[0]);
        let offset = u64::from(request.low[lane]) | u64::from(wave.lane(request.op, 2, lane)) << 32;
        Target::Global(origin.wrapping_add(offset))
    }
}

/// The offset in each lane's scratch that a wave's unswizzled base address stands for.
#[inline(always)]
fn scratch_origin(wave: &Wave, shared: &Shared, base: u64) -> u64 {
    let own = SCRATCH_BASE + u64::from(shared.config.scratch_wave_offset(wave.index));
    base.wrapping_sub(own) >> shared.config.wave_size.trailing_zeros()
}

/// The fast path for scratch: every lane has the first one's offset.
#[inline(always)]
fn scratch_row<S: Space>(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
    let first = request.first();
    let same = simd::mask(
        #[inline(always)]
        |lane| request.low[lane] == request.low[first],
    );
    if let Target::Scratch(offset) = S::target(wave, shared, request, first, 0, request.bytes)
        && request.exec & !same == 0
        && (offset | u64::from(request.bytes)) % 4 == 0
        && touch_scratch(wave, shared, request.op.half, offset, request.bytes).is_ok()
    {
        shared.counts.scratch_bytes += request.volume();
        return Located::Scratch(offset as usize / 4);
    }
    Located::Scattered
}

pub struct Scratch;

impl Space for Scratch {
    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        scratch_row::<Self>(wave, shared, request)
    }

    #[inline(always)]
    fn target(
        wave: &Wave,
        shared: &Shared,
        request: &Request,
        lane: usize,
        _: u32,
        _: u32,
    ) -> Target {
        let uniform = wave.uniform(request.op, 3).wrapping_add(request.op.k[0] as u32);
        let origin = scratch_origin(wave, shared, wave.scalars.pair(hidden::FLAT_SCRATCH));
        Target::Scratch(origin + u64::from(request.low[lane].wrapping_add(uniform)))
    }
}

pub struct Flat;

impl Space for Flat {
    const FLAT: bool = true;

    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let high = wave.source(request.op, 2);
        let same = simd::mask(
            #[inline(always)]
            |lane| high[lane] == high[request.first()],
        );
        match Self::target(wave, shared, request, request.first(), 0, request.bytes) {
            _ if request.exec & !same != 0 => Located::Scattered,
            Target::Lds(_) => Lds::locate(wave, shared, request),
            Target::Scratch(_) => scratch_row::<Self>(wave, shared, request),
            _ => Global::locate(wave, shared, request),
        }
    }

    /// The aperture is chosen before the offset is added.
    #[inline(always)]
    fn target(
        wave: &Wave,
        shared: &Shared,
        request: &Request,
        lane: usize,
        skip: u32,
        bytes: u32,
    ) -> Target {
        let aperture = u64::from(wave.lane(request.op, 2, lane)) << 32;
        if aperture == shared.config.shared_aperture {
            Lds::target(wave, shared, request, lane, skip, bytes)
        } else if aperture == shared.config.private_aperture {
            Scratch::target(wave, shared, request, lane, skip, bytes)
        } else {
            Global::target(wave, shared, request, lane, skip, bytes)
        }
    }
}

/// A buffer's descriptor.
pub struct Buffer {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// The bytes that a swizzled buffer keeps together, or 0.
    element: u64,
    options: u32,
}

impl Buffer {
    const RAW: u32 = 3;

    #[inline(always)]
    pub fn new(wave: &Wave, shared: &Shared, op: &Op) -> Buffer {
        let (first, second) = (wave.scalars.pair(op.mask), wave.scalars.pair(op.mask + 2));
        let elements = match shared.config.generation {
            Generation::Rdna2 => [0, 0, 4, 4],
            Generation::Rdna3 => [0, 4, 0, 16],
        };
        Buffer {
            base: first & ((1 << 48) - 1),
            stride: first >> 48 & 0x3fff,
            records: second & u64::from(u32::MAX),
            element: elements[(first >> 62) as usize],
            options: (second >> 32) as u32,
        }
    }

    fn adds_lane(&self) -> bool {
        self.options >> 23 & 1 != 0
    }

    fn bounds(&self) -> u32 {
        self.options >> 28 & 3
    }

    fn is_scratch(&self) -> bool {
        self.base >= SCRATCH_BASE && self.element == 4 && self.adds_lane()
    }
}

impl Space for Buffer {
    const BY_DWORD: bool = true;

    #[inline(always)]
    fn begin(wave: &Wave, shared: &mut Shared, op: &Op) {
        if op.half == 0 && Buffer::new(wave, shared, op).is_scratch() {
            shared.counts[Class::Global] -= 1;
            shared.counts[Class::Scratch] += 1;
        }
    }

    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let (op, buffer) = (request.op, Buffer::new(wave, shared, request.op));
        if buffer.is_scratch() {
            return scratch_row::<Self>(wave, shared, request);
        }
        let skipped = u64::from(wave.uniform(op, 3)) + op.k[0];
        let size = buffer.records.saturating_sub(skipped) as u32;
        let lanes = request.exec
            & simd::mask(
                #[inline(always)]
                |lane| request.low[lane] < size,
            );
        let cut = simd::mask(
            #[inline(always)]
            |lane| size.wrapping_sub(request.low[lane]) < request.bytes,
        );
        if buffer.stride | buffer.element != 0
            || buffer.bounds() != Buffer::RAW
            || lanes == 0
            || lanes & cut != 0
        {
            return Located::Scattered;
        }
        global_window(shared, request, buffer.base + skipped, &Row::default(), lanes)
    }

    #[inline(always)]
    fn target(
        wave: &Wave,
        shared: &Shared,
        request: &Request,
        lane: usize,
        skip: u32,
        bytes: u32,
    ) -> Target {
        let (op, buffer) = (request.op, Buffer::new(wave, shared, request.op));
        let scalar = u64::from(wave.uniform(op, 3));
        let offset = u64::from(request.low[lane]) + op.k[0] + u64::from(skip);
        if buffer.is_scratch() {
            return Target::Scratch(
                scratch_origin(wave, shared, buffer.base + scalar) + u64::from(offset as u32),
            );
        }
        let own = if buffer.adds_lane() { lane + LANES * usize::from(op.half) } else { 0 };
        let index = u64::from(wave.lane(op, 2, lane)) + own as u64;
        let Buffer { stride, records, element, .. } = buffer;
        let end = offset + u64::from(bytes);
        let outside = match buffer.bounds() {
            1 => index >= records,
            2 => records == 0,
            Buffer::RAW if element == 0 || stride == 0 => scalar + end > records,
            _ => index >= records || end > stride,
        };
        let together = 8 << (buffer.options >> 21 & 3);
        let position = match offset.checked_div(element) {
            None => index * stride + offset,
            Some(elements) => {
                (index / together * stride + elements * element) * together
                    + index % together * element
                    + offset % element
            }
        };
        if outside { Target::Nowhere } else { Target::Global(buffer.base + scalar + position) }
    }
}

/// Checks a range of scratch, and fills it with junk if it is new.
#[inline(always)]
fn touch_scratch(wave: &mut Wave, shared: &Shared, half: u8, offset: u64, bytes: u32) -> Step {
    let (size, end) = (shared.config.scratch_bytes, offset + u64::from(bytes));
    if end > size.next_multiple_of(4).into() {
        return Err(FaultKind::ScratchOutOfRange { offset, size }.into());
    }
    let (rows, needed) = (&mut wave.scratch[usize::from(half)], end.div_ceil(4) as usize);
    if rows.len() < needed {
        rows.resize(needed, shared.junk);
    }
    Ok(())
}

/// Where `bytes` bytes of LDS lie in this process.
#[inline(always)]
pub fn lds_pointer(shared: &mut Shared, offset: u32, bytes: usize) -> Checked<*mut u8> {
    let size = shared.config.lds_bytes;
    if offset as usize + bytes > size as usize {
        return Err(FaultKind::LdsOutOfRange { offset, size }.into());
    }
    shared.counts.lds_bytes += bytes as u64;
    Ok(shared.lds.as_mut_ptr().cast::<u8>().wrapping_add(offset as usize))
}

/// The rows that hold a range of scratch, and the bit at which it begins in a lane of them.
#[inline(always)]
fn scratch_rows<'a>(
    wave: &'a mut Wave,
    shared: &mut Shared,
    op: &Op,
    offset: u64,
    bytes: usize,
) -> Checked<(&'a mut [Row], usize)> {
    touch_scratch(wave, shared, op.half, offset, bytes as u32)?;
    shared.counts.scratch_bytes += bytes as u64;
    let offset = offset as usize;
    Ok((
        &mut wave.scratch[usize::from(op.half)][offset / 4..(offset + bytes).div_ceil(4)],
        offset % 4 * 8,
    ))
}

impl Target {
    #[inline(always)]
    pub fn read(
        self,
        wave: &mut Wave,
        shared: &mut Shared,
        op: &Op,
        lane: usize,
        bytes: usize,
    ) -> Checked<u128> {
        match self {
            Target::Global(address) => {
                shared.counts.global_bytes += bytes as u64;
                ordering::load(wave, shared, op, address, bytes)
            }
            Target::Lds(offset) => {
                let from = lds_pointer(shared, offset, bytes)?;
                // SAFETY: the bytes were checked to lie in LDS.
                Ok(unsafe { read_element(from, bytes) })
            }
            Target::Scratch(offset) => {
                let (rows, shift) = scratch_rows(wave, shared, op, offset, bytes)?;
                let rest = simd::element(&rows[1..], lane) << (32 - shift);
                Ok((u128::from(rows[0][lane] >> shift) | rest) & u128::MAX >> (128 - 8 * bytes))
            }
            Target::Nowhere => Ok(0),
        }
    }

    #[inline(always)]
    pub fn write(
        self,
        wave: &mut Wave,
        shared: &mut Shared,
        op: &Op,
        lane: usize,
        bytes: usize,
        value: u128,
    ) -> Step {
        match self {
            Target::Global(address) => {
                shared.counts.global_bytes += bytes as u64;
                ordering::store(wave, shared, address, bytes, value)?;
            }
            Target::Lds(offset) => {
                let to = lds_pointer(shared, offset, bytes)?;
                // SAFETY: the bytes were checked to lie in LDS.
                unsafe { write_element(to, bytes, value) };
            }
            Target::Scratch(offset) => {
                let (rows, shift) = scratch_rows(wave, shared, op, offset, bytes)?;
                for (index, row) in rows.iter_mut().enumerate() {
                    let dword = |bits: u128| if index == 0 { bits << shift } else { bits >> (32 * index - shift) } as u32;
                    let mask = dword(u128::MAX >> (128 - 8 * bytes));
                    row[lane] = row[lane] & !mask | dword(value) & mask;
                }
            }
            Target::Nowhere => {}
        }
        Ok(())
    }

    /// The bit of [`Wave::reached`] for a flat load from here.
    pub fn counter(self) -> u8 {
        1 << u8::from(matches!(self, Target::Lds(_)))
    }
}
