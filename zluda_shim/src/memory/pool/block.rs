//! What a pool hands out, and freeing in stream order.

use std::sync::Arc;

use super::free_list::Span;
use super::state::Fence;
use super::{Pool, sharing};
use crate::base::error::{Error, Result};
use crate::device::queue::Queue;
use crate::memory::provenance::{Allocation, Kind};
use crate::memory::{Memory, allocation, graph};

/// Memory from a pool, entered in the provenance table. Dropping it gives it back.
pub struct Block {
    pub(super) pool: Arc<Pool>,
    pub(super) span: Span<Fence>,
    pub(super) entry: Allocation,
}

impl Block {
    pub fn address(&self) -> u64 {
        self.span.address
    }

    pub fn size(&self) -> u64 {
        self.entry.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let _ = self.pool.memory.erase(&self.entry);
        self.pool.sharing.withdraw(self.address());
        let mut state = self.pool.state.lock();
        state.used.current -= self.entry.size;
        state.free.insert(self.span.clone());
    }
}

/// Counts memory that a pool does not hold as reserved and used in it.
pub struct Charge(pub(super) Arc<Pool>, pub(super) u64);

impl Drop for Charge {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.reserved.current -= self.1;
        state.used.current -= self.1;
    }
}

/// Frees memory once a queue's present work is done or, with `None`, at once.
pub fn free(memory: &'static Memory, address: u64, queue: Option<&Queue>) -> Result {
    let found = memory.provenance.find(address).filter(|found| found.base == address);
    let found = found.ok_or(Error::InvalidValue)?;
    let fence = queue.map(Fence::after).transpose()?.flatten();
    let marker = fence.as_ref().map(|fence| fence.marker.clone());
    if found.kind == Kind::Device {
        memory.retiring.after(marker, allocation::detach(memory, &found)?);
    } else if let Some(mut block) = memory.pools.take_block(address) {
        block.span.fence = fence;
    } else if let Some(imported) = sharing::detach(memory, &found) {
        memory.retiring.after(marker, imported);
    } else {
        graph::free(memory, address, marker)?;
    }
    Ok(())
}
