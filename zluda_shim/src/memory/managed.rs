//! Advice about managed memory, and prefetching it.
//!
//! RDNA GPUs cannot fault pages in, so advice has nothing to steer: it is kept for the queries.
//! A prefetch does move the pages, where the kernel driver has shared virtual memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Memory;
use super::provenance::Allocation;
use crate::base::cuda::*;
use crate::base::error::{Error, Result, valid};
use crate::base::lock::{Mutex, rank};
use crate::device::queue::Queue;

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
    fn set_accessed_by(&mut self, place: i32, accessed: bool) {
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
pub struct AdviceMap(Mutex<rank::Advice, BTreeMap<u64, Advice>>);

impl AdviceMap {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn change(&self, pages: Range<u64>, change: impl Fn(&mut Advice)) {
        let mut steps = self.0.lock();
        for edge in [pages.start, pages.end] {
            let advice = at(&steps, edge);
            steps.insert(edge, advice);
        }
        steps.range_mut(pages).for_each(|(_, advice)| change(advice));
    }

    /// What holds for every page of a range.
    pub fn of(&self, pages: Range<u64>) -> Advice {
        let steps = self.0.lock();
        let first = at(&steps, pages.start);
        steps.range(pages).fold(first, |shared, (_, advice)| shared.shared_with(*advice))
    }

    pub(super) fn forget(&self, allocation: &Allocation) {
        if allocation.kind.is_managed() {
            let end = (allocation.base + allocation.size).next_multiple_of(PAGE);
            let pages = allocation.base - allocation.base % PAGE..end;
            self.change(pages.clone(), |advice| *advice = NO_ADVICE);
            let mut before = NO_ADVICE;
            self.0.lock().retain(|_, advice| std::mem::replace(&mut before, *advice) != *advice);
        }
    }
}

fn at(steps: &BTreeMap<u64, Advice>, address: u64) -> Advice {
    steps.range(..=address).next_back().map_or(NO_ADVICE, |(_, advice)| *advice)
}

/// The whole pages of a range, which must lie in managed memory.
pub fn pages(memory: &'static Memory, address: u64, size: usize) -> Result<Range<u64>> {
    let table = memory.provenance.read();
    let found = table.find(address).ok_or(Error::InvalidValue)?;
    valid(size > 0 && found.kind.is_managed() && table.covers(address, size as u64))?;
    Ok(address - address % PAGE..(address + size as u64).next_multiple_of(PAGE))
}

pub fn prefetch(
    memory: &'static Memory,
    queue: &Arc<Queue>,
    address: u64,
    size: usize,
    place: i32,
) -> Result {
    let pages = pages(memory, address, size)?;
    let to = (place != CU_DEVICE_CPU).then(|| memory.devices.get(place)).transpose()?;
    memory.advice.change(pages, |advice| advice.prefetched = place);
    if queue.device().properties.shared_virtual_memory {
        // HIP blocks until the work before a prefetch has finished, so it is given none.
        let setup = queue.device().setup_queue();
        queue.on_host(move |status| {
            status?;
            // SAFETY: `pages` found the range in managed memory, and freeing waits for the stream.
            setup.on_gpu(move |stream| unsafe { stream.prefetch(address, size, to) })?;
            setup.finish()
        })?;
    }
    Ok(())
}

/// Notes one `CUmem_advise`.
pub fn advise(
    memory: &'static Memory,
    address: u64,
    size: usize,
    advice: u32,
    place: i32,
) -> Result {
    let pages = pages(memory, address, size)?;
    valid((CU_MEM_ADVISE_SET_READ_MOSTLY..=CU_MEM_ADVISE_UNSET_ACCESSED_BY).contains(&advice))?;
    if names_a_place(advice) && place != CU_DEVICE_CPU {
        memory.devices.get(place)?;
    }
    memory.advice.change(pages, |known| match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY => known.read_mostly = true,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY => known.read_mostly = false,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION => known.preferred = place,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => known.preferred = CU_DEVICE_INVALID,
        _ => known.set_accessed_by(place, advice == CU_MEM_ADVISE_SET_ACCESSED_BY),
    });
    Ok(())
}

pub fn names_a_place(advice: u32) -> bool {
    matches!(
        advice,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION
            | CU_MEM_ADVISE_SET_ACCESSED_BY
            | CU_MEM_ADVISE_UNSET_ACCESSED_BY
    )
}
