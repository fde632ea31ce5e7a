//! All the pools of the process, and what is done to them together.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sharing::Sharing;
use super::{Block, CUmemoryPool, Pool};
use crate::base::error::{Result, valid};
use crate::base::handle::Table;
use crate::base::lock::{Mutex, Once, RwLock, rank};
use crate::device::queue::Marker;
use crate::device::{Device, Devices, gpu};
use crate::memory::Memory;

pub struct Pools {
    pub handles: Table<Pool>,
    /// Every pool that holds memory or may yet. A destroyed one stays until it holds none.
    pub(super) all: RwLock<rank::Pools, Vec<Arc<Pool>>>,
    /// The blocks that streams have allocated, by address.
    pub(super) blocks: Mutex<rank::Blocks, FxHashMap<u64, Block>>,
    /// The chunk of each imported block, by the block's address.
    pub(super) imported: Mutex<rank::ImportedBlocks, BTreeMap<u64, Arc<gpu::Memory>>>,
    of_devices: Once<rank::DevicePools, Vec<DevicePools>>,
}

impl Pools {
    pub const fn new() -> Self {
        Self {
            handles: Table::new(),
            all: RwLock::new(Vec::new()),
            blocks: Mutex::new(FxHashMap::with_hasher(FxBuildHasher)),
            imported: Mutex::new(BTreeMap::new()),
            of_devices: Once::new(),
        }
    }

    pub(super) fn take_block(&self, address: u64) -> Option<Block> {
        self.blocks.lock().remove(&address)
    }

    /// Applies each pool's release threshold. The program has just waited for the GPU.
    pub fn release_unused(&self, devices: &Devices) {
        let pools = self.all.read().clone();
        // HIP waits for the whole GPU when it frees, which the program has not asked for.
        let idle = LazyCell::new(|| devices.workload.gpu_is_idle() == Ok(true));
        for pool in pools {
            let mut state = pool.state.lock();
            state.forget_passed_fences();
            let threshold = if state.destroyed { 0 } else { state.release_threshold };
            let unused = state.take_unused(|_, reserved| reserved > threshold && *idle);
            let finished = state.destroyed && state.chunks.is_empty();
            drop(state);
            drop(unused);
            if finished {
                self.all.write().retain(|other| !Arc::ptr_eq(other, &pool));
            }
        }
    }

    /// The markers after which more of the pools' memory will be free.
    pub fn pending_frees(&self) -> Vec<Arc<Marker>> {
        let mut pending = Vec::new();
        for pool in self.all.read().iter() {
            pending.extend(pool.state.lock().free.fences().map(|fence| fence.marker.clone()));
        }
        pending
    }

    /// Takes from every pool the chunks that nothing uses.
    pub fn take_unused(&self) -> Vec<gpu::Memory> {
        let pools = self.all.read().clone();
        pools.iter().flat_map(|pool| pool.take_unused(0)).collect()
    }
}

/// The pools that every device has.
pub struct DevicePools {
    pub default: Arc<Pool>,
    /// Serves graphs' allocation nodes. The program never sees its handle.
    pub graphs: Arc<Pool>,
    current: Mutex<rank::CurrentPool, CUmemoryPool>,
}

impl DevicePools {
    pub fn of(memory: &'static Memory, device: &Device) -> Result<&'static Self> {
        let new = |device| {
            let (default, graphs) = (
                Pool::new(memory, device, Sharing::None, 0)?,
                Pool::new(memory, device, Sharing::None, 0)?,
            );
            graphs.state.lock().release_threshold = u64::MAX;
            memory.pools.handles.remove(graphs.handle)?;
            Ok(Self { default, graphs, current: Mutex::default() })
        };
        let all = || memory.devices.all().iter().map(new).collect::<Result<_>>();
        let all = memory.pools.of_devices.get_or_try_init(all)?;
        Ok(&all[device.ordinal as usize])
    }

    pub fn current(&self) -> Arc<Pool> {
        let current = *self.current.lock();
        self.default.memory.pools.handles.get(current).unwrap_or_else(|_| self.default.clone())
    }

    pub fn set_current(&self, pool: &Pool) -> Result {
        valid(pool.device == self.default.device && !pool.sharing.is_imported())?;
        *self.current.lock() = pool.handle;
        Ok(())
    }
}
