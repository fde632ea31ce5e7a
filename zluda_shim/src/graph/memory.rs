//! The memory of allocation nodes.
//!
//! An allocation's address is fixed when its node is made, so that is when it gets its memory,
//! which it keeps while a graph, an executable or the program holds it. Launches change only who
//! may free it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::device::Device;
use crate::error::{Error, Result, valid};
use crate::pool::{Block, DevicePools};
use crate::retire;
use crate::stream::Marker;

pub struct GraphAllocation {
    /// The id of the graph that allocates it.
    pub graph: u32,
    pub device: &'static Device,
    pub size: u64,
    /// Shared by the allocations of one graph that follow each other.
    block: Arc<Block>,
    /// The graphs that have a node to free it.
    freers: Mutex<Vec<u32>>,
    /// Its latest free outside its own graph, which the next launch must not overtake.
    freed_at: Mutex<Option<Arc<Marker>>>,
}

/// The latest allocation at each address.
static KNOWN: Mutex<BTreeMap<u64, Weak<GraphAllocation>>> = Mutex::new(BTreeMap::new());
/// Those that a launch has left to the program to free.
static LIVE: Mutex<BTreeMap<u64, Arc<GraphAllocation>>> = Mutex::new(BTreeMap::new());

impl GraphAllocation {
    pub(super) fn new(
        graph: u32,
        device: &'static Device,
        size: u64,
        after: Option<&Self>,
    ) -> Result<Arc<Self>> {
        let block = match after {
            Some(freed) => freed.block.clone(),
            None => Arc::new(DevicePools::of(device)?.graphs.block(size, None)?),
        };
        let (freers, freed_at) = Default::default();
        let made = Arc::new(Self { graph, device, size, block, freers, freed_at });
        KNOWN.lock().insert(made.address(), Arc::downgrade(&made));
        Ok(made)
    }

    pub fn at(address: u64) -> Result<Arc<Self>> {
        KNOWN.lock().get(&address).and_then(Weak::upgrade).ok_or(Error::InvalidValue)
    }

    pub fn address(&self) -> u64 {
        self.block.address()
    }

    pub(super) fn capacity(&self) -> u64 {
        self.block.size()
    }

    pub(super) fn can_hold(&self, device: &Device, size: u64) -> bool {
        self.device == device && (1..=self.capacity()).contains(&size)
    }

    /// A graph frees it at most once, and if its own graph does then no other may.
    pub(super) fn claim_free(&self, graph: u32) -> Result {
        let mut freers = self.freers.lock();
        valid(!freers.contains(&graph) && !freers.contains(&self.graph))?;
        valid(graph != self.graph || freers.is_empty())?;
        freers.push(graph);
        Ok(())
    }

    pub(super) fn freed_at(&self) -> Option<Arc<Marker>> {
        self.freed_at.lock().clone()
    }

    pub(super) fn is_live(&self) -> bool {
        LIVE.lock().contains_key(&self.address())
    }

    pub(super) fn make_live(self: &Arc<Self>) {
        let replaced = LIVE.lock().insert(self.address(), self.clone());
        drop(replaced);
    }
}

impl Drop for GraphAllocation {
    fn drop(&mut self) {
        let mut known = KNOWN.lock();
        if known.get(&self.address()).is_some_and(|latest| latest.strong_count() == 0) {
            known.remove(&self.address());
        }
    }
}

/// Frees what a launch has left, once `marker` is reached.
pub fn free(address: u64, marker: Option<Arc<Marker>>) -> Result {
    let allocation = LIVE.lock().remove(&address).ok_or(Error::InvalidValue)?;
    allocation.freed_at.lock().clone_from(&marker);
    retire::after(marker, allocation);
    Ok(())
}
