//! What a wave sees of other agents' stores, and they of its own.
//!
//! Ordinarily everything is visible at once. With `stale-caches`, each group gets the worst that
//! the hardware allows:
//!
//! - It has caches of its own: a vector cache for each of its CUs and a scalar cache, with the
//!   shader array's behind them. A line stays until it is invalidated, bypassed or crowded out.
//! - Its stores linger until their wave waits for them, or their CU touches the same bytes.
//!   Left alone they arrive slowly, and the youngest first.

use std::sync::atomic::{Ordering, fence};

use rustc_hash::FxHashMap;

use super::{Checked, Regions};
use crate::isa::exec::simd::read_element;
use crate::isa::operations::{Action, Cache};
use crate::isa::wave::{Op, Shared, Step, Wave};

/// The bytes that go stale together. Correct code cannot tell it from a chip's own line size.
const LINE: u64 = 128;
/// The lines that the largest cache holds; all get that many.
const CAPACITY: usize = 2048;
/// The lanes' stores that can linger, and for how many of the group's turns.
const LINGERING: usize = 256;
const PATIENCE: u32 = 16;

type Line = [u8; LINE as usize];

/// Where [`Caches::lines`] has each cache, after those of the two CUs.
const SCALAR: usize = 2;
const ARRAY: usize = 3;

#[derive(Default)]
pub struct Caches {
    lines: [FxHashMap<u64, Line>; 4],
    /// Oldest first. No two of one CU overlap.
    lingering: Vec<Store>,
    /// Counts store instructions.
    serial: u32,
}

#[derive(Clone, Copy)]
struct Store {
    address: u64,
    bytes: usize,
    value: u128,
    cu: usize,
    wave: u32,
    serial: u32,
    turns: u32,
}

fn cu_of(wave: &Wave, shared: &Shared) -> usize {
    usize::from(shared.config.wgp_mode && wave.index % 2 == 1)
}

impl Caches {
    /// Empties the caches for a new group.
    pub fn reset(&mut self) {
        self.lines.iter_mut().for_each(FxHashMap::clear);
        self.lingering.clear();
    }

    pub fn begin_store(&mut self) {
        self.serial = self.serial.wrapping_add(1);
    }

    /// Whether every store has arrived.
    pub fn is_settled(&self) -> bool {
        self.lingering.is_empty()
    }

    /// Lets the youngest instruction's stores arrive, and those that have lingered long enough.
    pub fn end_turn(&mut self, regions: &mut Regions) -> Step {
        self.lingering.iter_mut().for_each(|store| store.turns += 1);
        let youngest = self.lingering.last().map(|store| store.serial);
        self.deliver(regions, |store| Some(store.serial) == youngest || store.turns >= PATIENCE)
    }

    fn deliver(&mut self, regions: &mut Regions, chosen: impl Fn(&Store) -> bool) -> Step {
        for store in self.lingering.extract_if(.., |store| chosen(store)) {
            regions.write(store.address, store.bytes, store.value)?;
            for (address, byte) in
                (store.address..).zip(store.value.to_le_bytes()).take(store.bytes)
            {
                for cache in [store.cu, ARRAY] {
                    if let Some(line) = self.lines[cache].get_mut(&(address / LINE)) {
                        line[(address % LINE) as usize] = byte;
                    }
                }
            }
        }
        Ok(())
    }

    fn deliver_overlapping(
        &mut self,
        regions: &mut Regions,
        cu: usize,
        address: u64,
        bytes: usize,
    ) -> Step {
        self.deliver(regions, |store| {
            let apart = store.address >= address.saturating_add(bytes as u64)
                || address >= store.address + store.bytes as u64;
            store.cu == cu && !apart
        })
    }

    /// The line that holds an address, through caches from the nearest on, each perhaps bypassed.
    fn line(
        &mut self,
        regions: &mut Regions,
        path: &[(usize, bool)],
        address: u64,
    ) -> Checked<Line> {
        let number = address / LINE;
        let Some((&(cache, bypass), rest)) = path.split_first() else {
            let (region, mut line) = (regions.find(address, false)?, [0; LINE as usize]);
            for (piece, address) in line.chunks_mut(16).zip((number * LINE..).step_by(16)) {
                if region.holds(address) {
                    let (from, rest) = region.rest(address);
                    // SAFETY: the region holds those bytes.
                    let value = unsafe { read_element(from, rest.min(16) as usize) };
                    piece.copy_from_slice(&value.to_le_bytes());
                }
            }
            return Ok(line);
        };
        if bypass {
            self.lines[cache].remove(&number);
        } else if let Some(line) = self.lines[cache].get(&number) {
            return Ok(*line);
        }
        let line = self.line(regions, rest, address)?;
        if self.lines[cache].len() == CAPACITY {
            self.lines[cache].clear();
        }
        if !bypass {
            self.lines[cache].insert(number, line);
        }
        Ok(line)
    }
}

fn cached_load(
    shared: &mut Shared,
    op: &Op,
    nearest: usize,
    address: u64,
    bytes: usize,
) -> Checked<u128> {
    let bypass = shared.insts[usize::from(op.at)].bypass;
    let path = [(nearest, bypass.nearest), (ARRAY, bypass.array)];
    // A cache does not excuse an address that is not mapped.
    shared.regions.read(address, bytes)?;
    let (mut value, mut done) = ([0; 16], 0);
    while done < bytes {
        let at = address + done as u64;
        let line = shared.caches.line(&mut shared.regions, &path, at)?;
        let rest = &line[(at % LINE) as usize..];
        let count = rest.len().min(bytes - done);
        value[done..done + count].copy_from_slice(&rest[..count]);
        done += count;
    }
    Ok(u128::from_le_bytes(value))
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
    let cu = cu_of(wave, shared);
    shared.caches.deliver_overlapping(&mut shared.regions, cu, address, bytes)?;
    cached_load(shared, op, cu, address, bytes)
}

#[inline]
pub(super) fn store(
    wave: &Wave,
    shared: &mut Shared,
    address: u64,
    bytes: usize,
    value: u128,
) -> Step {
    shared.stored = true;
    let cu = cu_of(wave, shared);
    let Shared { caches, regions, .. } = shared;
    if !shared.config.options.stale_caches {
        return regions.write(address, bytes, value);
    }
    regions.find(address, true)?;
    regions.find(address + bytes as u64 - 1, true)?;
    caches.deliver_overlapping(regions, cu, address, bytes)?;
    if caches.lingering.len() == LINGERING {
        let oldest = caches.lingering[0].serial;
        caches.deliver(regions, |store| store.serial == oldest)?;
    }
    caches.lingering.push(Store {
        address,
        bytes,
        value,
        cu,
        wave: wave.index,
        serial: caches.serial,
        turns: 0,
    });
    Ok(())
}

/// An atomic works on memory itself, and drops the lines that it passes.
#[inline]
pub(super) fn before_atomic(wave: &Wave, shared: &mut Shared, address: u64, bytes: usize) -> Step {
    if shared.config.options.stale_caches {
        let cu = cu_of(wave, shared);
        shared.caches.deliver_overlapping(&mut shared.regions, cu, address, bytes)?;
        for cache in [cu, ARRAY] {
            shared.caches.lines[cache].remove(&(address / LINE));
        }
    }
    Ok(())
}

pub fn wait_for_stores(wave: &mut Wave, shared: &mut Shared, _: &Op) -> Step {
    if !shared.caches.is_settled() {
        shared.caches.deliver(&mut shared.regions, |store| store.wave == wave.index)?;
        shared.stored = true;
    }
    // The host's own store buffer would let later loads overtake.
    if std::mem::take(&mut shared.stored) {
        fence(Ordering::SeqCst);
    }
    Ok(())
}

pub fn invalidate(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let cache = match shared.insts[usize::from(op.at)].operation.action {
        Action::Invalidate(Cache::Level0) => cu_of(wave, shared),
        Action::Invalidate(Cache::Scalar) => SCALAR,
        _ => ARRAY,
    };
    shared.caches.lines[cache].clear();
    Ok(())
}
