//! Stream-ordered memory pools.
//!
//! A pool cuts blocks from *chunks*, which are ordinary allocations of HIP's. Allocating and
//! freeing put nothing in a stream: a freed block carries a fence, and until that is reached only
//! the stream that freed it can have it again.

mod block;
mod free_list;
mod registry;
pub mod sharing;
mod state;

use std::sync::Arc;
use std::time::Duration;

pub use self::block::{Block, Charge, free};
use self::free_list::Span;
pub use self::registry::{DevicePools, Pools};
use self::sharing::Sharing;
use self::state::{Fence, State};
use super::Memory;
use super::provenance::{Kind, Source};
use super::room::{PATIENCE, SHORT_PATIENCE, after_pending_frees, if_short, sparing_idle};
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, rank};
use crate::device::queue::Queue;
use crate::device::{ContextId, Device, gpu};

pub type CUmemoryPool = Handle<Pool>;
object!(Pool, Pool, InvalidValue);

const ALIGNMENT: u64 = 512;
const CHUNK_GRANULE: u64 = 2 << 20;
/// A block up to this size may be cut from a chunk of twice its size.
const MEDIUM: u64 = 32 << 20;

pub struct Pool {
    pub handle: CUmemoryPool,
    pub device: &'static Device,
    pub sharing: Sharing,
    /// The most that it may reserve; 0 for no limit.
    pub max_size: u64,
    memory: &'static Memory,
    state: Mutex<rank::Pool, State>,
}

impl Pool {
    pub fn new(
        memory: &'static Memory,
        device: &'static Device,
        sharing: Sharing,
        max_size: u64,
    ) -> Result<Arc<Self>> {
        let state = Mutex::default();
        let make = |handle| Self { handle, device, sharing, max_size, memory, state };
        let pool = memory.pools.handles.create(make)?;
        memory.pools.all.write().push(pool.clone());
        Ok(pool)
    }

    /// Makes the handle stale. Its blocks stay valid until they are freed.
    pub fn destroy(&self) -> Result {
        valid(self.handle != DevicePools::of(self.memory, self.device)?.default.handle)?;
        self.memory.pools.handles.remove(self.handle)?;
        self.state.lock().destroyed = true;
        self.memory.pools.release_unused(self.memory.devices);
        Ok(())
    }

    /// `cuMemAllocFromPoolAsync`, outside a capture.
    pub fn allocate(self: &Arc<Self>, size: u64, queue: &Queue) -> Result<u64> {
        let block = self.block(size, Some(queue))?;
        let address = block.address();
        self.memory.pools.blocks.lock().insert(address, block);
        Ok(address)
    }

    /// A block for the work that a stream is given from now on or, with `None`, for any work.
    pub fn block(self: &Arc<Self>, size: u64, queue: Option<&Queue>) -> Result<Block> {
        valid(size > 0 && !self.sharing.is_imported())?;
        ensure(size < 1 << 47, Error::OutOfMemory)?;
        let span = self.span(size.next_multiple_of(ALIGNMENT), queue)?;
        self.state.lock().used.add(size);
        let pool = self.memory.pools.handles.get(self.handle).map_or(0, |_| self.handle.bits());
        let kind =
            Kind::Pool { pool, handle_types: self.sharing.handle_types(), source: Source::Chunk };
        let (owner, device) = (ContextId::NONE, self.device.ordinal);
        let entry = self.memory.provenance.describe(kind, span.address, size, owner, device);
        let block = Block { pool: self.clone(), span: Span { fence: None, ..span }, entry };
        self.memory.enter(entry).map(|()| block)
    }

    fn span(&self, size: u64, queue: Option<&Queue>) -> Result<Span<Fence>> {
        if let Some(span) = self.state.lock().reuse(size, queue) {
            return Ok(span);
        }
        self.limit_hoard(size);
        let grow = || self.grow(size);
        let found = if_short(sparing_idle(self.memory, grow), || {
            self.span_after_waiting(size, queue, true)
        });
        let found = if_short(found, || after_pending_frees(self.memory, SHORT_PATIENCE, grow));
        let found = if_short(found, || self.span_after_waiting(size, queue, false));
        if_short(found, || after_pending_frees(self.memory, PATIENCE, grow))
    }

    /// Large chunks serve few sizes, so a program that keeps changing those would fill the GPU.
    fn limit_hoard(&self, size: u64) {
        let state = self.state.lock();
        let free = state.reserved.current - state.used.current;
        drop(state);
        if size > MEDIUM && free > self.device.properties.total_memory / 4 {
            self.memory.retiring.soon(self.take_unused(0));
        }
    }

    /// Takes a span for which the stream may have to wait until another has freed it.
    fn span_after_waiting(
        &self,
        size: u64,
        queue: Option<&Queue>,
        must_suit: bool,
    ) -> Result<Span<Fence>> {
        let mut state = self.state.lock();
        let may_wait = state.allows(CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES);
        let can_follow = |fence: &Fence| queue.is_some_and(|it| may_wait || fence.is_in(it));
        let span = state.take(size, must_suit, |fence| fence.is_none_or(can_follow));
        drop(state);
        let span = span.ok_or(Error::OutOfMemory)?;
        if let Some((fence, queue)) = span.fence.as_ref().zip(queue) {
            queue.wait_for(fence.marker.clone())?;
        }
        Ok(span)
    }

    fn grow(&self, size: u64) -> Result<Span<Fence>> {
        let chunk_size = size.next_multiple_of(CHUNK_GRANULE);
        let mut state = self.state.lock();
        let limit =
            self.max_size.checked_next_multiple_of(CHUNK_GRANULE).filter(|limit| *limit > 0);
        ensure(
            limit.is_none_or(|limit| state.reserved.current + chunk_size <= limit),
            Error::OutOfMemory,
        )?;
        let memory = gpu::Memory::device(self.device, chunk_size as usize)?;
        let chunk = memory.address();
        state.chunks.insert(chunk, (memory, chunk_size));
        state.reserved.add(chunk_size);
        if chunk_size > size {
            state.free.insert(Span {
                address: chunk + size,
                size: chunk_size - size,
                chunk,
                fence: None,
            });
        }
        Ok(Span { address: chunk, size, chunk, fence: None })
    }

    /// Gives unused chunks back, while at least `keep` bytes stay reserved.
    pub fn trim(&self, keep: u64) -> Result {
        self.memory.retiring.now(self.take_unused(keep), Duration::ZERO)
    }

    fn take_unused(&self, keep: u64) -> Vec<gpu::Memory> {
        let mut state = self.state.lock();
        state.forget_passed_fences();
        state.take_unused(|left, _| left >= keep)
    }

    pub fn charge(self: &Arc<Self>, bytes: u64) -> Charge {
        let mut state = self.state.lock();
        state.reserved.add(bytes);
        state.used.add(bytes);
        Charge(self.clone(), bytes)
    }

    /// One of the settings and counts of `CUmemPool_attribute`.
    pub fn attribute(&self, attribute: u32) -> Result<u64> {
        let state = self.state.lock();
        Ok(match attribute {
            _ if is_policy(attribute) => state.allows(attribute).into(),
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => state.release_threshold,
            CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT => state.reserved.current,
            CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH => state.reserved.high,
            CU_MEMPOOL_ATTR_USED_MEM_CURRENT => state.used.current,
            CU_MEMPOOL_ATTR_USED_MEM_HIGH => state.used.high,
            CU_MEMPOOL_ATTR_ALLOCATION_TYPE => CU_MEM_ALLOCATION_TYPE_PINNED.into(),
            CU_MEMPOOL_ATTR_EXPORT_HANDLE_TYPES => self.sharing.handle_types().into(),
            CU_MEMPOOL_ATTR_LOCATION_ID => self.device.ordinal as u64,
            CU_MEMPOOL_ATTR_LOCATION_TYPE => CU_MEM_LOCATION_TYPE_DEVICE.into(),
            CU_MEMPOOL_ATTR_MAX_POOL_SIZE => self.max_size,
            CU_MEMPOOL_ATTR_HW_DECOMPRESS_ENABLED => 0,
            _ => return Err(Error::InvalidValue),
        })
    }

    pub fn set_attribute(&self, attribute: u32, value: u64) -> Result {
        let state = &mut *self.state.lock();
        match (attribute, value) {
            (_, 0) if is_policy(attribute) => state.forbidden |= 1 << attribute,
            _ if is_policy(attribute) => state.forbidden &= !(1 << attribute),
            (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, _) => state.release_threshold = value,
            (CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0) => state.reserved.high = state.reserved.current,
            (CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0) => state.used.high = state.used.current,
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }

    pub fn is_open_to(&self, device: &Device) -> bool {
        device == self.device || self.state.lock().peers.contains(&device.ordinal)
    }

    /// HIP's mapping stays when access is withdrawn, since it covers all of the device's memory.
    pub fn set_access(&self, device: &Device, flags: u32) -> Result {
        let open = match flags {
            CU_MEM_ACCESS_FLAGS_PROT_NONE => false,
            CU_MEM_ACCESS_FLAGS_PROT_READ => return Err(Error::NotSupported),
            CU_MEM_ACCESS_FLAGS_PROT_READWRITE => true,
            _ => return Err(Error::InvalidValue),
        };
        if device == self.device {
            return ensure(open, Error::InvalidDevice);
        }
        if open {
            ensure(device.can_access(self.device)?, Error::InvalidDevice)?;
            device.enable_access(self.device)?;
        }
        let peers = &mut self.state.lock().peers;
        peers.retain(|&peer| peer != device.ordinal);
        peers.extend(open.then_some(device.ordinal));
        Ok(())
    }
}

fn is_policy(attribute: u32) -> bool {
    (CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES..CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        .contains(&attribute)
}
