//! What a wave sees of other agents' stores, and they of its own.
//!
//! Each group gets the worst that the hardware allows: [caches](super::caches) that keep old data,
//! and stores that [linger](super::lingering). With `no-stale-caches`, everything is visible at
//! once.

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

use super::Checked;
use super::caches::{ARRAY, LINE, SCALAR, for_each_line, line_of};
use super::lingering::{Destination, Source};
use super::spaces::Request;
use crate::isa::exec::simd::{self, read_element};
use crate::isa::operations::Cache;
use crate::isa::wave::{Handler, Op, Row, Shared, Step, Wave};

fn source(wave: &Wave, shared: &Shared) -> Source {
    Source { wave: wave.index, cu: usize::from(shared.config.wgp_mode && wave.index % 2 == 1) }
}

/// A wave's elements in one region. To load or store them, the region must be made of whole lines.
pub struct Lines {
    pub origin: u64,
    /// Where the origin lies in this process.
    pub host: *mut u8,
    /// Lanes outside `lanes` repeat the offset of one inside.
    pub offsets: Row,
    pub lanes: u32,
}

impl Lines {
    /// The bytes from the lowest element to the highest, unless an element lies in two lines.
    #[inline(always)]
    fn span(&self, bytes: u32) -> Option<Range<u64>> {
        let (mut low, mut high, mut within) = (u32::MAX, 0, 0);
        for &offset in self.offsets.iter() {
            (low, high, within) = (low.min(offset), high.max(offset), within.max(offset % LINE));
        }
        let span = self.origin + u64::from(low)..self.origin + u64::from(high + bytes);
        (within + bytes <= LINE).then_some(span)
    }

    /// Loads the lines into the wave's caches, and gives the elements' places there.
    #[inline(always)]
    pub fn load(
        &self,
        wave: &Wave,
        shared: &mut Shared,
        request: &Request,
    ) -> Option<(*mut u8, Row)> {
        let (cu, span) = (source(wave, shared).cu, self.span(request.bytes)?);
        deliver_overlapping(shared, cu, &span);
        let bypass = shared.insts[usize::from(request.op.at)].bypass;
        shared.caches.make_room();
        let mut starts = Row::default();
        for_each_line(
            &self.offsets,
            u32::MAX,
            #[inline(always)]
            |line, lanes| {
                let start = shared.caches.read(
                    self.origin + u64::from(line),
                    cu,
                    bypass,
                    #[inline(always)]
                    |copy| {
                        // SAFETY: the region holds an element of this line, and so the whole line.
                        unsafe { simd::read_row(copy, self.host.add(line as usize), false) }
                    },
                );
                simd::write(&mut starts, &Row::splat(start), lanes);
            },
        );
        Some((shared.caches.base(), Row::from_fn(|lane| starts[lane] + self.offsets[lane] % LINE)))
    }

    /// Sends the wave's store on its way.
    #[inline(always)]
    pub fn store(&self, wave: &Wave, shared: &mut Shared, request: &Request) -> Option<()> {
        let (source, span) = (source(wave, shared), self.span(request.bytes)?);
        let values = wave.rows(request.op.src[1], request.bytes.div_ceil(4) as usize);
        let Shared { regions, caches, lingering, .. } = shared;
        lingering.begin_instruction();
        lingering.add(
            &mut Destination { regions, caches },
            source,
            span,
            #[inline(always)]
            |store| {
                (store.origin, store.offsets) = (self.origin, self.offsets);
                (store.lanes, store.bytes) = (self.lanes, request.bytes as usize);
                store.values[..values.len()].copy_from_slice(values);
            },
        );
        Some(())
    }
}

#[inline(always)]
fn deliver_overlapping(shared: &mut Shared, cu: usize, span: &Range<u64>) {
    let Shared { regions, caches, lingering, .. } = shared;
    lingering.deliver_overlapping(&mut Destination { regions, caches }, cu, span)
}

/// Reads up to 16 bytes through the cache `nearest`.
fn cached_load(
    shared: &mut Shared,
    op: &Op,
    nearest: usize,
    address: u64,
    bytes: usize,
) -> Checked<u128> {
    let (start, bypass) = (line_of(address), shared.insts[usize::from(op.at)].bypass);
    // A cache does not excuse an address that is not mapped.
    let region = shared.regions.find(address, false)?;
    shared.caches.make_room();
    let copy = shared.caches.read(start, nearest, bypass, |copy| {
        for (piece, address) in copy.chunks_exact_mut(4).zip((start..).step_by(16)) {
            if region.holds(address) {
                let (from, rest) = region.rest(address);
                // SAFETY: the region holds those bytes.
                let value = unsafe { read_element(from, rest.min(16) as usize) };
                piece.copy_from_slice(&[0, 32, 64, 96].map(|shift| (value >> shift) as u32));
            }
        }
    });
    let within = (address - start) as usize;
    let here = bytes.min(LINE as usize - within).min(region.rest(address).1 as usize);
    // SAFETY: those bytes lie in the copy.
    let value = unsafe { read_element(shared.caches.base().add(copy as usize + within), here) };
    if here == bytes {
        return Ok(value);
    }
    Ok(value | cached_load(shared, op, nearest, address + here as u64, bytes - here)? << (8 * here))
}

#[inline]
pub(super) fn scalar_load(
    shared: &mut Shared,
    op: &Op,
    address: u64,
    bytes: usize,
) -> Checked<u128> {
    match shared.config.options.stale_caches {
        true => cached_load(shared, op, SCALAR, address, bytes),
        false => shared.regions.read(address, bytes),
    }
}

/// One lane's load.
#[inline]
pub(super) fn load(
    wave: &Wave,
    shared: &mut Shared,
    op: &Op,
    address: u64,
    bytes: usize,
) -> Checked<u128> {
    if !shared.config.options.stale_caches {
        return shared.regions.read(address, bytes);
    }
    let cu = source(wave, shared).cu;
    deliver_overlapping(shared, cu, &(address..address.saturating_add(bytes as u64)));
    cached_load(shared, op, cu, address, bytes)
}

/// One lane's store.
pub(super) fn store(
    wave: &Wave,
    shared: &mut Shared,
    address: u64,
    bytes: usize,
    value: u128,
) -> Step {
    shared.stored = true;
    if !shared.config.options.stale_caches {
        return shared.regions.write(address, bytes, value);
    }
    let rest = shared.regions.find(address, true)?.rest(address).1;
    let (source, origin) = (source(wave, shared), line_of(address));
    let within = (address - origin) as u32;
    if bytes as u64 > rest.min((LINE - within).into()) || !matches!(bytes, 1 | 2 | 4 | 8 | 12 | 16)
    {
        let byte = |index| store(wave, shared, address + index, 1, value >> (8 * index));
        return (0..bytes as u64).try_for_each(byte);
    }
    let Shared { regions, caches, lingering, .. } = shared;
    let span = address..address + bytes as u64;
    lingering.add(&mut Destination { regions, caches }, source, span, |store| {
        (store.origin, store.offsets[0], store.lanes, store.bytes) = (origin, within, 1, bytes);
        for (row, shift) in store.values.iter_mut().zip([0, 32, 64, 96]) {
            row[0] = (value >> shift) as u32;
        }
    });
    Ok(())
}

/// An atomic works on memory itself, and drops the lines that it passes.
#[inline]
pub(super) fn before_atomic(wave: &Wave, shared: &mut Shared, address: u64, bytes: usize) {
    if shared.config.options.stale_caches {
        let cu = source(wave, shared).cu;
        deliver_overlapping(shared, cu, &(address..address + bytes as u64));
        shared.caches.evict(line_of(address), cu);
    }
}

pub fn wait_for_stores(wave: &mut Wave, shared: &mut Shared, _: &Op) -> Step {
    if !shared.lingering.is_empty() {
        let source = source(wave, shared);
        let Shared { regions, caches, lingering, .. } = shared;
        lingering.deliver_from(&mut Destination { regions, caches }, source);
        shared.stored = true;
    }
    // The host's own store buffer would let later loads overtake.
    if std::mem::take(&mut shared.stored) {
        fence(Ordering::SeqCst);
    }
    Ok(())
}

pub fn invalidator(cache: Cache) -> Handler {
    match cache {
        Cache::Level0 => |wave, shared, _| invalidate(source(wave, shared).cu, shared),
        Cache::Level1 => |_, shared, _| invalidate(ARRAY, shared),
        Cache::Scalar => |_, shared, _| invalidate(SCALAR, shared),
    }
}

fn invalidate(cache: usize, shared: &mut Shared) -> Step {
    shared.caches.invalidate(cache);
    Ok(())
}
