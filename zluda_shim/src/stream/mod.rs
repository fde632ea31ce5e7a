//! Streams, and the ordering between the legacy default stream and the blocking ones.
//!
//! Every stream, the default ones too, has a [`Queue`] of its own, and so a non-blocking HIP
//! stream. HIP's null stream would order work across contexts, so it is never used.

mod event;
mod marker;
mod queue;
mod recent;
mod work;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::event::{CUevent, Event};
pub use self::marker::Marker;
pub use self::queue::Queue;
pub use self::work::{Callback, Condition, HostFunction, MemoryOperation, Word, Work, lost};
use crate::context::{self, Context};
use crate::error::Result;
use crate::handle::{Handle, object};
use crate::launch::attribute;
use crate::{capture, pool, process, wait};

pub type CUstream = Handle<Stream>;
object!(Stream, Stream, InvalidHandle);

/// The handles that always name the default streams.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

/// From greatest to least. HIP's third level, below its default, has no counterpart in CUDA.
pub const PRIORITIES: RangeInclusive<i32> = -1..=0;

/// What stream 0 means to the entry point that was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultStream {
    Legacy,
    PerThread,
}

impl DefaultStream {
    /// The stream that a handle names, if it can do work.
    #[inline(always)]
    pub fn resolve(self, handle: CUstream) -> Result<Arc<Stream>> {
        match (handle.bits(), self) {
            (0, Self::Legacy) | (LEGACY, _) => context::with_current(Streams::legacy),
            (0, Self::PerThread) | (PER_THREAD, _) => {
                context::per_thread_stream(&context::current()?)
            }
            _ => handle.get().and_then(|stream| stream.context.check().map(|()| stream)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Legacy,
    PerThread,
    Blocking,
    NonBlocking,
}

pub struct Stream {
    pub handle: CUstream,
    pub id: u64,
    pub context: Arc<Context>,
    pub role: Role,
    pub queue: Arc<Queue>,
    /// Hints set by `cuStreamSetAttribute`.
    pub attributes: Mutex<FxHashMap<u32, attribute::Value>>,
    /// The legacy stream, if this one takes turns with it.
    legacy: Option<Arc<Stream>>,
    /// How many of the legacy stream's operations this one has waited for, and the reverse.
    seen_of_legacy: AtomicU64,
    seen_by_legacy: AtomicU64,
    destroyed: AtomicBool,
}

impl Stream {
    pub fn create(context: &Arc<Context>, role: Role, priority: i32) -> Result<Arc<Self>> {
        let queue = Queue::new(context.device);
        queue.set_priority(priority);
        let is_blocking = matches!(role, Role::Blocking | Role::PerThread);
        let legacy = is_blocking.then(|| Streams::legacy(context)).transpose()?;
        let stream = Handle::create(|handle| Self {
            handle,
            id: process::unique_id(),
            context: context.clone(),
            role,
            queue,
            attributes: Mutex::default(),
            legacy,
            seen_of_legacy: AtomicU64::new(0),
            seen_by_legacy: AtomicU64::new(0),
            destroyed: AtomicBool::new(false),
        })?;
        context.streams.has_blocking.fetch_or(is_blocking, Ordering::AcqRel);
        context.streams.all.write().push(stream.clone());
        let barriers = context.streams.barriers.lock().clone();
        barriers.into_iter().try_for_each(|marker| stream.queue.wait_for(marker))?;
        Ok(stream)
    }

    /// Makes the handle stale. Work that was submitted still runs.
    pub fn destroy(&self) -> Result {
        self.handle.remove()?;
        capture::stream_destroyed(self);
        self.destroyed.store(true, Ordering::Release);
        self.context.streams.forget_finished();
        Ok(())
    }

    /// Whether it takes turns with the legacy stream.
    pub fn is_blocking(&self) -> bool {
        self.legacy.is_some()
    }

    /// The queue, unless a capture may want the next work. The frequent calls use it to spare
    /// themselves the making and moving of a [`Work`]; a wait for an event must not.
    #[inline(always)]
    pub fn uncaptured_queue(&self) -> Result<Option<&Arc<Queue>>> {
        if capture::any() { Ok(None) } else { self.ordered_queue().map(Some) }
    }

    /// Captures or runs work for the program.
    pub fn submit(self: &Arc<Self>, work: Work) -> Result {
        match capture::intercept(self, work)? {
            // NVIDIA's driver takes any number of these without waiting.
            Some(work @ (Work::HostFunction(_) | Work::Callback(_))) => {
                work.run(self.caught_up_queue()?)
            }
            Some(work) => self.ordered_queue().and_then(|queue| work.run(queue)),
            None => Ok(()),
        }
    }

    /// As [`Self::submit`], with the timing of [`Self::replay`].
    pub fn submit_in_order(self: &Arc<Self>, work: Work) -> Result {
        capture::intercept(self, work)?.map_or(Ok(()), |work| self.replay(work))
    }

    /// Runs work that was recorded earlier, in a graph. The caller is not kept waiting, and
    /// pageable memory is touched only when the work's turn has come.
    pub fn replay(&self, work: Work) -> Result {
        let queue = self.caught_up_queue()?;
        match work {
            Work::Copy(copy) => copy.run_in_order(queue),
            work => work.run(queue),
        }
    }

    /// The queue, ready for the work of one of the program's calls.
    #[inline(always)]
    pub fn ordered_queue(&self) -> Result<&Arc<Queue>> {
        self.queue.pace().and_then(|()| self.caught_up_queue())
    }

    /// The queue, having made it wait for what CUDA implicitly orders before its next operation.
    #[inline(always)]
    fn caught_up_queue(&self) -> Result<&Arc<Queue>> {
        let may_be_behind = match self.role {
            Role::Legacy => self.context.streams.has_blocking.load(Ordering::Acquire),
            _ => self.legacy.as_ref().is_some_and(|legacy| legacy.is_ahead(&self.seen_of_legacy)),
        };
        if may_be_behind {
            self.catch_up()?;
        }
        Ok(&self.queue)
    }

    fn is_ahead(&self, seen: &AtomicU64) -> bool {
        self.queue.submitted() > seen.load(Ordering::Acquire)
    }

    #[inline(never)]
    fn catch_up(&self) -> Result {
        let follow = |other: &Self, seen: &AtomicU64| {
            let submitted = other.queue.submitted();
            if let Some(marker) = other.queue.marker()? {
                self.queue.wait_for(marker)?;
            }
            seen.fetch_max(submitted, Ordering::Release);
            Ok(())
        };
        if let Some(legacy) = &self.legacy {
            return follow(legacy, &self.seen_of_legacy);
        }
        let ahead = |other: &Self| other.is_blocking() && other.is_ahead(&other.seen_by_legacy);
        let others = self.context.streams.matching(ahead);
        others.iter().try_for_each(|other| follow(other, &other.seen_by_legacy))
    }

    pub fn query(&self) -> Result {
        capture::stream_observed(self)?;
        wait::poll(all_reached(&self.markers()?))
    }

    pub fn synchronize(&self) -> Result {
        capture::stream_observed(self)?;
        self.finish().map(|()| release_unused())
    }

    /// The wait that ends a synchronous call. Unlike the program's own, it disturbs no capture in
    /// another stream.
    pub fn finish(&self) -> Result {
        capture::refuse(self)?;
        let markers = self.markers()?;
        wait::until(|| all_reached(&markers))
    }

    /// What must be reached for the stream to count as idle.
    fn markers(&self) -> Result<Markers> {
        let mut markers = match self.role {
            Role::Legacy => markers_of(&self.context.streams.matching(Self::is_blocking))?,
            _ => Markers::new(),
        };
        markers.extend(self.queue.marker()?);
        Ok(markers)
    }
}

/// Gives back the memory and the hardware queues that nothing needs. The program has just waited
/// for the GPU.
pub fn release_unused() {
    pool::release_unused();
    queue::release_extra_channels();
}

type Markers = SmallVec<[Arc<Marker>; 4]>;

fn markers_of(streams: &[Arc<Stream>]) -> Result<Markers> {
    streams.iter().filter_map(|stream| stream.queue.marker().transpose()).collect()
}

pub fn all_reached(markers: &[Arc<Marker>]) -> Result<bool> {
    markers.iter().try_fold(true, |reached, marker| Ok(reached && marker.is_reached()?))
}

/// A context's streams. A destroyed one stays until its work has finished.
#[derive(Default)]
pub struct Streams {
    all: RwLock<Vec<Arc<Stream>>>,
    legacy: RwLock<Option<Arc<Stream>>>,
    /// Whether any has been a blocking one. Frameworks keep dozens of the other kind, which work in
    /// the legacy stream then need not look through.
    has_blocking: AtomicBool,
    /// What all work in the context waits for, that of streams yet to be made included.
    barriers: Mutex<Vec<Arc<Marker>>>,
}

impl Streams {
    pub fn legacy(context: &Arc<Context>) -> Result<Arc<Stream>> {
        if let Some(legacy) = &*context.streams.legacy.read() {
            return Ok(legacy.clone());
        }
        match &mut *context.streams.legacy.write() {
            Some(legacy) => Ok(legacy.clone()),
            none => Ok(none.insert(Stream::create(context, Role::Legacy, 0)?).clone()),
        }
    }

    pub fn all(&self) -> Vec<Arc<Stream>> {
        self.all.read().clone()
    }

    /// Markers after all the work that the streams hold now.
    pub fn markers(&self) -> Result<Markers> {
        markers_of(&self.matching(|_| true))
    }

    /// Holds all later work in the context back until a marker is reached.
    pub fn wait_for(&self, marker: &Arc<Marker>) -> Result {
        let mut barriers = self.barriers.lock();
        barriers.retain(|earlier| earlier.is_reached() == Ok(false));
        barriers.push(marker.clone());
        drop(barriers);
        self.all().iter().try_for_each(|stream| stream.queue.wait_for(marker.clone()))
    }

    pub fn finish(&self) -> Result {
        let markers = self.markers()?;
        wait::until(|| all_reached(&markers))?;
        self.forget_finished();
        Ok(())
    }

    pub fn clear(&self) {
        let legacy = self.legacy.write().take();
        let all = std::mem::take(&mut *self.all.write());
        for stream in &all {
            if stream.handle.remove().is_ok() {
                capture::stream_destroyed(stream);
            }
        }
        drop(legacy);
        self.barriers.lock().clear();
    }

    fn matching(&self, wanted: impl Fn(&Stream) -> bool) -> SmallVec<[Arc<Stream>; 4]> {
        self.all.read().iter().filter(|stream| wanted(stream)).cloned().collect()
    }

    fn forget_finished(&self) {
        for stream in self.matching(|stream| stream.destroyed.load(Ordering::Acquire)) {
            if stream.queue.is_idle() == Ok(true) {
                self.all.write().retain(|other| !Arc::ptr_eq(other, &stream));
            }
        }
    }
}
