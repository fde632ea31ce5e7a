//! Stream-ordered memory pools.
//!
//! A pool cuts blocks from *chunks*, which are ordinary allocations of HIP's. Allocating and
//! freeing put nothing in a stream: a freed block carries a fence, and until that is reached only
//! the stream that freed it can have it again.

mod free_list;
mod room;
pub mod sharing;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use dashmap::DashMap;
use once_cell::sync::OnceCell;
use parking_lot::{Mutex, RwLock};

use self::free_list::{FreeList, Span};
use self::room::{PATIENCE, SHORT_PATIENCE, after_pending_frees, if_short, sparing_idle};
pub use self::room::{making_room, release_unused};
use self::sharing::Sharing;
use crate::context::CUcontext;
use crate::cuda::*;
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, valid};
use crate::handle::{Handle, object};
use crate::memory::provenance::{self, Allocation, Kind, Source};
use crate::stream::{Marker, Stream};
use crate::{gpu, graph, memory, retire};

pub type CUmemoryPool = Handle<Pool>;
object!(Pool, Pool, InvalidValue);

const ALIGNMENT: u64 = 512;
const CHUNK_GRANULE: u64 = 2 << 20;
/// A block up to this size may be cut from a chunk of twice its size.
const MEDIUM: u64 = 32 << 20;

/// Every pool that holds memory or may yet. A destroyed one stays until it holds none.
static POOLS: RwLock<Vec<Arc<Pool>>> = RwLock::new(Vec::new());
/// The blocks that streams have allocated, by address.
static BLOCKS: LazyLock<DashMap<u64, Block>> = LazyLock::new(DashMap::new);

pub struct Pool {
    pub handle: CUmemoryPool,
    pub device: &'static Device,
    pub sharing: Sharing,
    /// The most that it may reserve; 0 for no limit.
    pub max_size: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    chunks: BTreeMap<u64, (gpu::Memory, u64)>,
    free: FreeList<Fence>,
    used: Gauge,
    reserved: Gauge,
    release_threshold: u64,
    /// The reuse policies that were turned off, one bit for each attribute.
    forbidden: u32,
    peers: Vec<i32>,
    destroyed: bool,
}

#[derive(Default)]
struct Gauge {
    current: u64,
    high: u64,
}

impl Gauge {
    fn add(&mut self, bytes: u64) {
        self.current += bytes;
        self.high = self.high.max(self.current);
    }
}

#[derive(Clone)]
struct Fence {
    stream: u64,
    position: u64,
    marker: Arc<Marker>,
}

impl Fence {
    /// The present end of a stream, unless it is known to be idle.
    fn after(stream: &Stream) -> Result<Option<Self>> {
        let queue = stream.ordered_queue()?;
        let position = queue.submitted();
        Ok(queue.marker()?.map(|marker| Self { stream: stream.id, position, marker }))
    }
}

impl free_list::Fence for Fence {
    fn covers(&self, other: &Self) -> bool {
        self.stream == other.stream && self.position >= other.position
    }
}

/// The pools that every device has.
pub struct DevicePools {
    pub default: Arc<Pool>,
    /// Serves graphs' allocation nodes. The program never sees its handle.
    pub graphs: Arc<Pool>,
    current: Mutex<CUmemoryPool>,
}

impl DevicePools {
    pub fn of(device: &Device) -> Result<&'static Self> {
        static ALL: OnceCell<Vec<DevicePools>> = OnceCell::new();
        let new = |device| {
            let (default, graphs) =
                (Pool::new(device, Sharing::None, 0)?, Pool::new(device, Sharing::None, 0)?);
            graphs.state.lock().release_threshold = u64::MAX;
            graphs.handle.remove()?;
            Ok(Self { default, graphs, current: Mutex::default() })
        };
        let all = ALL.get_or_try_init(|| device::all().iter().map(new).collect::<Result<_>>())?;
        Ok(&all[device.ordinal as usize])
    }

    pub fn current(&self) -> Arc<Pool> {
        self.current.lock().get().unwrap_or_else(|_| self.default.clone())
    }

    pub fn set_current(&self, pool: &Pool) -> Result {
        valid(pool.device == self.default.device && !pool.sharing.is_imported())?;
        *self.current.lock() = pool.handle;
        Ok(())
    }
}

impl Pool {
    pub fn new(device: &'static Device, sharing: Sharing, max_size: u64) -> Result<Arc<Self>> {
        let state = Mutex::default();
        let pool = Handle::create(|handle| Self { handle, device, sharing, max_size, state })?;
        POOLS.write().push(pool.clone());
        Ok(pool)
    }

    /// Makes the handle stale. Its blocks stay valid until they are freed.
    pub fn destroy(&self) -> Result {
        valid(self.handle != DevicePools::of(self.device)?.default.handle)?;
        self.handle.remove()?;
        self.state.lock().destroyed = true;
        release_unused();
        Ok(())
    }

    /// `cuMemAllocFromPoolAsync`, outside a capture.
    pub fn allocate(self: &Arc<Self>, size: u64, stream: &Stream) -> Result<u64> {
        let block = self.block(size, Some(stream))?;
        let address = block.address();
        BLOCKS.insert(address, block);
        Ok(address)
    }

    /// A block for the work that a stream is given from now on or, with `None`, for any work.
    pub fn block(self: &Arc<Self>, size: u64, stream: Option<&Stream>) -> Result<Block> {
        valid(size > 0 && !self.sharing.is_imported())?;
        ensure(size < 1 << 47, Error::OutOfMemory)?;
        let span = self.span(size.next_multiple_of(ALIGNMENT), stream)?;
        self.state.lock().used.add(size);
        let pool = self.handle.get().map_or(0, |_| self.handle.bits());
        let kind =
            Kind::Pool { pool, handle_types: self.sharing.handle_types(), source: Source::Chunk };
        let entry = Allocation::new(kind, span.address, size, CUcontext::NULL, self.device.ordinal);
        let block = Block { pool: self.clone(), span: Span { fence: None, ..span }, entry };
        provenance::insert(entry).map(|()| block)
    }

    fn span(&self, size: u64, stream: Option<&Stream>) -> Result<Span<Fence>> {
        if let Some(span) = self.state.lock().reuse(size, stream) {
            return Ok(span);
        }
        self.limit_hoard(size);
        let grow = || self.grow(size);
        let found = if_short(sparing_idle(grow), || self.span_after_waiting(size, stream, true));
        let found = if_short(found, || after_pending_frees(SHORT_PATIENCE, grow));
        let found = if_short(found, || self.span_after_waiting(size, stream, false));
        if_short(found, || after_pending_frees(PATIENCE, grow))
    }

    /// Large chunks serve few sizes, so a program that keeps changing those would fill the GPU.
    fn limit_hoard(&self, size: u64) {
        let state = self.state.lock();
        let free = state.reserved.current - state.used.current;
        drop(state);
        if size > MEDIUM && free > self.device.properties.total_memory / 4 {
            retire::soon(self.take_unused(0));
        }
    }

    /// Takes a span for which the stream may have to wait until another has freed it.
    fn span_after_waiting(
        &self,
        size: u64,
        stream: Option<&Stream>,
        must_suit: bool,
    ) -> Result<Span<Fence>> {
        let mut state = self.state.lock();
        let may_wait = state.allows(CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES);
        let can_follow = |fence: &Fence| stream.is_some_and(|it| may_wait || it.id == fence.stream);
        let span = state.take(size, must_suit, |fence| fence.is_none_or(can_follow));
        drop(state);
        let span = span.ok_or(Error::OutOfMemory)?;
        if let Some((fence, stream)) = span.fence.as_ref().zip(stream) {
            stream.queue.wait_for(fence.marker.clone())?;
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
        let memory = gpu::Memory::device_if_free(self.device, chunk_size as usize)?;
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
        retire::now(self.take_unused(keep), Duration::ZERO)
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
            gpu::enable_peer_access(device, self.device)?;
        }
        let peers = &mut self.state.lock().peers;
        peers.retain(|&peer| peer != device.ordinal);
        peers.extend(open.then_some(device.ordinal));
        Ok(())
    }
}

/// Whether a block may be cut from a chunk, all of which it will keep from being given back.
fn suits(chunk_size: u64, size: u64) -> bool {
    chunk_size <= (size + size.min(MEDIUM).max(size / 8)).next_multiple_of(CHUNK_GRANULE)
}

fn is_policy(attribute: u32) -> bool {
    (CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES..CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        .contains(&attribute)
}

impl State {
    fn allows(&self, policy: u32) -> bool {
        self.forbidden & 1 << policy == 0
    }

    /// What the stream itself has freed comes first, since no other stream can use that yet.
    fn reuse(&mut self, size: u64, stream: Option<&Stream>) -> Option<Span<Fence>> {
        let is_own = |fence: Option<&Fence>| {
            fence.zip(stream).is_some_and(|(fence, stream)| fence.stream == stream.id)
        };
        let span = self
            .take(size, true, is_own)
            .or_else(|| self.take(size, true, |fence| fence.is_none()));
        if span.is_some() || !self.allows(CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC) {
            return span;
        }
        self.forget_passed_fences();
        self.take(size, true, |fence| fence.is_none() || is_own(fence))
    }

    fn take(
        &mut self,
        size: u64,
        must_suit: bool,
        wanted: impl Fn(Option<&Fence>) -> bool,
    ) -> Option<Span<Fence>> {
        let Self { free, chunks, .. } = self;
        free.take(size, |span| {
            wanted(span.fence.as_ref()) && (!must_suit || suits(chunks[&span.chunk].1, size))
        })
    }

    fn forget_passed_fences(&mut self) {
        self.free.refence(|fence| (fence.marker.is_reached() != Ok(true)).then_some(fence));
    }

    /// Removes unused chunks. `wanted` is told the bytes reserved without and with each.
    fn take_unused(&mut self, mut wanted: impl FnMut(u64, u64) -> bool) -> Vec<gpu::Memory> {
        let Self { chunks, free, reserved, .. } = self;
        let unused = chunks.extract_if(.., |&chunk, &mut (_, size)| {
            let goes =
                free.is_idle(chunk, size) && wanted(reserved.current - size, reserved.current);
            if goes {
                free.remove(chunk);
                reserved.current -= size;
            }
            goes
        });
        unused.map(|(_, (memory, _))| memory).collect()
    }
}

/// Memory from a pool, entered in the provenance table. Dropping it gives it back.
pub struct Block {
    pool: Arc<Pool>,
    span: Span<Fence>,
    entry: Allocation,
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
        let _ = provenance::remove(&self.entry);
        self.pool.sharing.withdraw(self.address());
        let mut state = self.pool.state.lock();
        state.used.current -= self.entry.size;
        state.free.insert(self.span.clone());
    }
}

/// Counts memory that a pool does not hold as reserved and used in it.
pub struct Charge(Arc<Pool>, u64);

impl Drop for Charge {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.reserved.current -= self.1;
        state.used.current -= self.1;
    }
}

/// Frees memory once a stream's present work is done or, with `None`, at once.
pub fn free(address: u64, stream: Option<&Stream>) -> Result {
    let found = provenance::find(address).filter(|found| found.base == address);
    let found = found.ok_or(Error::InvalidValue)?;
    let fence = stream.map(Fence::after).transpose()?.flatten();
    let marker = fence.as_ref().map(|fence| fence.marker.clone());
    if found.kind == Kind::Device {
        retire::after(marker, memory::detach(&found)?);
    } else if let Some((_, mut block)) = BLOCKS.remove(&address) {
        block.span.fence = fence;
    } else if let Some(imported) = sharing::detach(&found) {
        retire::after(marker, imported);
    } else {
        graph::memory::free(address, marker)?;
    }
    Ok(())
}
