//! Advice about managed memory, and prefetching it.
//!
//! RDNA GPUs cannot fault pages in, so advice has nothing to steer: it is kept for the queries.
//! A prefetch does move the pages, where the kernel driver has shared virtual memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::provenance::{self, Allocation};
use crate::cuda::{CU_DEVICE_CPU, CU_DEVICE_INVALID};
use crate::device;
use crate::error::{Error, Result, valid};
use crate::stream::Queue;

const PAGE: u64 = 4096;

/// What is known of a page. A place is a device's ordinal, the CPU, or invalid for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Advice {
    pub read_mostly: bool,
    pub preferred: i32,
    pub prefetched: i32,
    /// The CPU in bit 0, and then the devices.
    accessed_by: u64,
}

const NO_ADVICE: Advice = Advice {
    read_mostly: false,
    preferred: CU_DEVICE_INVALID,
    prefetched: CU_DEVICE_INVALID,
    accessed_by: 0,
};

impl Advice {
    pub fn set_accessed_by(&mut self, place: i32, accessed: bool) {
        let bit = 1 << (place - CU_DEVICE_CPU);
        self.accessed_by = if accessed { self.accessed_by | bit } else { self.accessed_by & !bit };
    }

    pub fn accessed_by(&self) -> impl Iterator<Item = i32> {
        (0..64).filter(|bit| self.accessed_by >> bit & 1 != 0).map(|bit| bit + CU_DEVICE_CPU)
    }

    fn shared_with(self, other: Self) -> Self {
        let place = |ours, theirs| if ours == theirs { ours } else { CU_DEVICE_INVALID };
        Self {
            read_mostly: self.read_mostly && other.read_mostly,
            preferred: place(self.preferred, other.preferred),
            prefetched: place(self.prefetched, other.prefetched),
            accessed_by: self.accessed_by & other.accessed_by,
        }
    }
}

/// A step function: each entry holds from its address up to the next.
static STEPS: Mutex<BTreeMap<u64, Advice>> = Mutex::new(BTreeMap::new());

fn at(steps: &BTreeMap<u64, Advice>, address: u64) -> Advice {
    steps.range(..=address).next_back().map_or(NO_ADVICE, |(_, advice)| *advice)
}

/// The whole pages of a range, which must lie in managed memory.
pub fn pages(address: u64, size: usize) -> Result<Range<u64>> {
    let table = provenance::read();
    let found = table.find(address).ok_or(Error::InvalidValue)?;
    valid(size > 0 && found.kind.is_managed() && table.covers(address, size as u64))?;
    Ok(address - address % PAGE..(address + size as u64).next_multiple_of(PAGE))
}

pub fn check_place(place: i32) -> Result {
    if place == CU_DEVICE_CPU { Ok(()) } else { device::get(place).map(drop) }
}

pub fn advise(pages: Range<u64>, change: impl Fn(&mut Advice)) {
    let mut steps = STEPS.lock();
    for edge in [pages.start, pages.end] {
        let advice = at(&steps, edge);
        steps.insert(edge, advice);
    }
    steps.range_mut(pages).for_each(|(_, advice)| change(advice));
}

/// What holds for every page of a range.
pub fn advice(pages: Range<u64>) -> Advice {
    let steps = STEPS.lock();
    let first = at(&steps, pages.start);
    steps.range(pages).fold(first, |shared, (_, advice)| shared.shared_with(*advice))
}

pub fn prefetch(queue: &Arc<Queue>, address: u64, size: usize, place: i32) -> Result {
    let pages = pages(address, size)?;
    let to = (place != CU_DEVICE_CPU).then(|| device::get(place)).transpose()?;
    advise(pages, |advice| advice.prefetched = place);
    if queue.device().properties.shared_virtual_memory {
        // HIP blocks until the work before a prefetch has finished, so it is given none.
        let setup = Queue::for_setup(queue.device());
        queue.on_host(move |status| {
            status?;
            setup.on_gpu(move |stream| stream.prefetch(address, size, to))?;
            setup.finish()
        })?;
    }
    Ok(())
}

pub fn forget(allocation: &Allocation) {
    if allocation.kind.is_managed() {
        let end = (allocation.base + allocation.size).next_multiple_of(PAGE);
        let pages = allocation.base - allocation.base % PAGE..end;
        advise(pages.clone(), |advice| *advice = NO_ADVICE);
        let mut before = NO_ADVICE;
        STEPS.lock().retain(|_, advice| std::mem::replace(&mut before, *advice) != *advice);
    }
}
