//! The memory of graphs' allocation nodes.
//!
//! An allocation's address is fixed when its node is made. Most get a block of a pool then, and keep
//! it while a graph, an executable or the program holds it; launches change only who may free it.
//! That is cheap, but no two graphs can share a block. So once graphs would hold much of the GPU in
//! this way, an allocation gets a [`Window`] instead.

pub mod window;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use self::window::Window;
use super::Memory;
use super::pool::{Block, DevicePools};
use super::virtual_memory::GRANULE;
use crate::base::cuda::CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::lock::{Mutex, rank};
use crate::device::Device;
use crate::device::queue::Marker;

/// Graphs' blocks take up to one part in this many of a GPU's memory.
const SHARE_IN_BLOCKS: u64 = 16;

#[derive(Clone)]
enum Home {
    Block(Arc<Block>),
    Window(Arc<Window>),
}

impl Home {
    fn new(memory: &'static Memory, device: &'static Device, size: u64) -> Result<Self> {
        let (pool, total) =
            (&DevicePools::of(memory, device)?.graphs, device.properties.total_memory);
        ensure(size <= total, Error::OutOfMemory)?;
        let in_use = pool.attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        let wants_window = size >= GRANULE / 2
            && in_use + size > total / SHARE_IN_BLOCKS
            && device.properties.virtual_memory == hip_bindings::VirtualMemory::Movable;
        match wants_window.then(|| Window::new(memory, device, size)) {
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
    memory: &'static Memory,
    /// Shared by the allocations of one graph that follow each other.
    home: Home,
    /// The graphs that have a node to free it.
    freers: Mutex<rank::GraphAllocation, Vec<u32>>,
    /// Its latest free outside its own graph, which the next launch must not overtake.
    freed_at: Mutex<rank::GraphAllocation, Option<Arc<Marker>>>,
}

/// By address.
pub(super) struct GraphAllocations {
    /// The latest allocation at each.
    known: Mutex<rank::GraphAllocations, BTreeMap<u64, Weak<GraphAllocation>>>,
    /// Those that a launch has left to the program to free.
    live: Mutex<rank::GraphAllocations, BTreeMap<u64, Arc<GraphAllocation>>>,
}

impl GraphAllocations {
    pub const fn new() -> Self {
        Self { known: Mutex::new(BTreeMap::new()), live: Mutex::new(BTreeMap::new()) }
    }
}

impl GraphAllocation {
    pub fn new(
        memory: &'static Memory,
        graph: u32,
        device: &'static Device,
        size: u64,
        after: Option<&Self>,
    ) -> Result<Arc<Self>> {
        let home = after
            .map_or_else(|| Home::new(memory, device, size), |freed| Ok(freed.home.clone()))?;
        if let Home::Window(window) = &home {
            window.grow(size)?;
        }
        let (freers, freed_at) = Default::default();
        let made = Arc::new(Self { graph, device, size, memory, home, freers, freed_at });
        memory.graph_allocations.known.lock().insert(made.address(), Arc::downgrade(&made));
        Ok(made)
    }

    pub fn at(memory: &'static Memory, address: u64) -> Result<Arc<Self>> {
        memory
            .graph_allocations
            .known
            .lock()
            .get(&address)
            .and_then(Weak::upgrade)
            .ok_or(Error::InvalidValue)
    }

    pub fn address(&self) -> u64 {
        match &self.home {
            Home::Block(block) => block.address(),
            Home::Window(window) => window.address(),
        }
    }

    pub fn window(&self) -> Option<&Arc<Window>> {
        if let Home::Window(window) = &self.home { Some(window) } else { None }
    }

    /// The bytes that it takes up, which an earlier allocation may have made more than its size.
    pub fn held(&self) -> u64 {
        match &self.home {
            Home::Block(block) => block.size(),
            Home::Window(window) => window.size(),
        }
    }

    /// A small allocation is kept out of a large window, all of which it would keep in use.
    pub fn can_hold(&self, device: &Device, size: u64) -> bool {
        let sizes = match &self.home {
            Home::Block(block) => 1..=block.size(),
            Home::Window(window) => window.size() / 8..=window.capacity,
        };
        self.device == device && sizes.contains(&size)
    }

    /// A graph frees it at most once, and if its own graph does then no other may.
    pub fn claim_free(&self, graph: u32) -> Result {
        let mut freers = self.freers.lock();
        valid(!freers.contains(&graph) && !freers.contains(&self.graph))?;
        valid(graph != self.graph || freers.is_empty())?;
        freers.push(graph);
        Ok(())
    }

    pub fn freed_at(&self) -> Option<Arc<Marker>> {
        self.freed_at.lock().clone()
    }

    pub fn is_live(&self) -> bool {
        self.memory.graph_allocations.live.lock().contains_key(&self.address())
    }

    pub fn make_live(self: &Arc<Self>) {
        self.window().into_iter().for_each(|window| window.make_live());
        let replaced =
            self.memory.graph_allocations.live.lock().insert(self.address(), self.clone());
        drop(replaced);
    }
}

impl Drop for GraphAllocation {
    fn drop(&mut self) {
        let mut known = self.memory.graph_allocations.known.lock();
        if known.get(&self.address()).is_some_and(|latest| latest.strong_count() == 0) {
            known.remove(&self.address());
        }
    }
}

/// Frees what a launch has left, once `marker` is reached.
pub fn free(memory: &'static Memory, address: u64, marker: Option<Arc<Marker>>) -> Result {
    let allocation =
        memory.graph_allocations.live.lock().remove(&address).ok_or(Error::InvalidValue)?;
    allocation.freed_at.lock().clone_from(&marker);
    allocation.window().into_iter().for_each(|window| window.free(marker.clone()));
    memory.retiring.after(marker, allocation);
    Ok(())
}
