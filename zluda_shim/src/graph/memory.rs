//! The memory of allocation nodes.
//!
//! An allocation's address is fixed when its node is made. Most get a block of a pool then, and keep
//! it while a graph, an executable or the program holds it; launches change only who may free it.
//! That is cheap, but no two graphs can share a block. So once graphs would hold much of the GPU in
//! this way, an allocation gets a [`Window`] instead.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::window::Window;
use crate::cuda::CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::pool::{Block, DevicePools};
use crate::retire;
use crate::stream::Marker;
use crate::virtual_memory::GRANULE;

/// Graphs' blocks take up to one part in this many of a GPU's memory.
const SHARE_IN_BLOCKS: u64 = 16;

#[derive(Clone)]
enum Home {
    Block(Arc<Block>),
    Window(Arc<Window>),
}

impl Home {
    fn new(device: &'static Device, size: u64) -> Result<Self> {
        let (pool, total) = (&DevicePools::of(device)?.graphs, device.properties.total_memory);
        ensure(size <= total, Error::OutOfMemory)?;
        let in_use = pool.attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        let wants_window = size >= GRANULE / 2
            && in_use + size > total / SHARE_IN_BLOCKS
            && device.properties.virtual_memory_granularity.is_some();
        match wants_window.then(|| Window::new(device, size)) {
            Some(Ok(window)) => Ok(Self::Window(window)),
            _ => pool.block(size, None).map(Arc::new).map(Self::Block),
        }
    }
}

pub struct GraphAllocation {
    /// The id of the graph that allocates it.
    pub graph: u32,
    pub device: &'static Device,
    pub size: u64,
    /// Shared by the allocations of one graph that follow each other.
    home: Home,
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
        let home = after.map_or_else(|| Home::new(device, size), |freed| Ok(freed.home.clone()))?;
        if let Home::Window(window) = &home {
            window.grow(size)?;
        }
        let (freers, freed_at) = Default::default();
        let made = Arc::new(Self { graph, device, size, home, freers, freed_at });
        KNOWN.lock().insert(made.address(), Arc::downgrade(&made));
        Ok(made)
    }

    pub fn at(address: u64) -> Result<Arc<Self>> {
        KNOWN.lock().get(&address).and_then(Weak::upgrade).ok_or(Error::InvalidValue)
    }

    pub fn address(&self) -> u64 {
        match &self.home {
            Home::Block(block) => block.address(),
            Home::Window(window) => window.address(),
        }
    }

    pub(super) fn window(&self) -> Option<&Arc<Window>> {
        if let Home::Window(window) = &self.home { Some(window) } else { None }
    }

    /// The bytes that it takes up, which an earlier allocation may have made more than its size.
    pub(super) fn held(&self) -> u64 {
        match &self.home {
            Home::Block(block) => block.size(),
            Home::Window(window) => window.size(),
        }
    }

    /// A small allocation is kept out of a large window, all of which it would keep in use.
    pub(super) fn can_hold(&self, device: &Device, size: u64) -> bool {
        let sizes = match &self.home {
            Home::Block(block) => 1..=block.size(),
            Home::Window(window) => window.size() / 8..=window.capacity,
        };
        self.device == device && sizes.contains(&size)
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
        self.window().into_iter().for_each(|window| window.make_live());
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
    allocation.window().into_iter().for_each(|window| window.free(marker.clone()));
    retire::after(marker, allocation);
    Ok(())
}
