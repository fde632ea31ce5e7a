//! How each encoding turns operands into addresses.
//!
//! An operation has the lane's address or offset in `src[0]`, the address's upper dword or a
//! buffer's index in `src[2]`, a scalar offset in `src[3]`, a scalar base or a descriptor in
//! `mask`, and the immediate offset in `k[0]`.

use super::caches::{LINE, line_of};
use super::ordering::Lines;
use super::target::{Target, touch_scratch};
use crate::isa::exec::simd;
use crate::isa::wave::{LANES, Op, Row, Shared, Wave, hidden};
use crate::isa::{Region, SCRATCH_BASE};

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
    /// A store to global memory, which is on its way already.
    Sent,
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
) -> Option<Lines> {
    const REACH: u64 = 1 << 29;
    let first = lanes.trailing_zeros() as usize % LANES;
    let address = origin.wrapping_add(u64::from(low[first]) | u64::from(high[first]) << 32);
    let start = region.base.max(line_of(address).saturating_sub(REACH));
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
    simd::write(&mut safe, &offsets, inside & lanes);
    let host = region.rest(start).0;
    (lanes & !inside == 0).then_some(Lines { origin: start, host, offsets: safe, lanes })
}

#[inline(always)]
pub fn global_window(
    wave: &Wave,
    shared: &mut Shared,
    request: &Request,
    origin: u64,
    high: &Row,
    lanes: u32,
) -> Located {
    let first = lanes.trailing_zeros() as usize % LANES;
    let address = origin.wrapping_add(u64::from(request.low[first]) | u64::from(high[first]) << 32);
    let Ok(region) = shared.regions.find(address, request.write) else { return Located::Scattered };
    let Some(lines) = window(&region, origin, [&request.low, high], lanes, request.bytes) else {
        return Located::Scattered;
    };
    if let Some(footprint) = &mut shared.footprint {
        let inst = &shared.insts[usize::from(request.op.at)];
        footprint.note_row((&region, lines.origin), (&lines.offsets, lanes), inst, request.write);
    }
    let located = match (shared.config.options.stale_caches, request.write) {
        (false, _) => Located::Window { base: lines.host, offsets: lines.offsets, lanes },
        _ if (region.base | region.len) % u64::from(LINE) != 0 => return Located::Scattered,
        (true, false) => match lines.load(wave, shared, request) {
            Some((base, offsets)) => Located::Window { base, offsets, lanes },
            None => return Located::Scattered,
        },
        (true, true) => match lines.store(wave, shared, request) {
            Some(()) => Located::Sent,
            None => return Located::Scattered,
        },
    };
    shared.counts.global_bytes += u64::from(lanes.count_ones() * request.bytes);
    shared.stored |= request.write;
    located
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

/// Hardware ignores an access past the end of LDS, and rocBLAS's kernels send their idle lanes here
/// for that reason. Any other such access is taken for a mistake.
const IDLE_LANES: std::ops::Range<u32> = 0xf0_0000..0xf1_0000;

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
        let offset = request.low[lane].wrapping_add(request.op.k[0] as u32);
        if IDLE_LANES.contains(&offset) { Target::Nowhere } else { Target::Lds(offset) }
    }
}

pub struct Global;

impl Space for Global {
    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let origin = wave.scalars.pair(request.op.mask).wrapping_add(request.op.k[0]);
        global_window(wave, shared, request, origin, &wave.source(request.op, 2), request.exec)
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
pub fn scratch_origin(wave: &Wave, shared: &Shared, base: u64) -> u64 {
    let own = SCRATCH_BASE + u64::from(shared.config.scratch_wave_offset(wave.index));
    base.wrapping_sub(own) >> shared.config.wave_size.trailing_zeros()
}

/// The fast path for scratch: every lane has the first one's offset.
#[inline(always)]
pub fn scratch_row<S: Space>(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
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
        let base = match wave.scalars.pair(hidden::FLAT_SCRATCH) {
            pair if shared.config.isa.memory.flat_scratch_is_offset => {
                SCRATCH_BASE + (pair >> 32 << 8)
            }
            address => address,
        };
        let origin = scratch_origin(wave, shared, base);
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
