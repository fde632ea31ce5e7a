//! Streams, and the ordering between the legacy default stream and the blocking ones.
//!
//! Every stream, the default ones too, has a [`Queue`] of its own, and so a non-blocking HIP
//! stream. HIP's null stream would order work across contexts, so it is never used.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::launch::attribute::Value;
use super::{StreamSet, Work};
use crate::base::capture_mode::CaptureModes;
use crate::base::cuda::*;
use crate::base::error::Result;
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, rank};
use crate::device::Tenant;
use crate::device::queue::{Markers, Queue, all_reached};

pub type CUstream = Handle<Stream>;
object!(Stream, Stream, InvalidHandle);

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
    /// All the streams of its context.
    pub set: Arc<StreamSet>,
    /// The set's, which a launch then finds in one step.
    pub tenant: Arc<Tenant>,
    pub role: Role,
    pub queue: Arc<Queue>,
    /// Hints set by `cuStreamSetAttribute`.
    attributes: Mutex<rank::StreamAttributes, FxHashMap<u32, Value>>,
    /// The legacy stream, if this one takes turns with it.
    legacy: Option<Arc<Stream>>,
    /// How many of the legacy stream's operations this one has waited for, and the reverse.
    seen_of_legacy: AtomicU64,
    seen_by_legacy: AtomicU64,
    destroyed: AtomicBool,
}

impl Stream {
    pub fn create(set: &Arc<StreamSet>, role: Role, priority: i32) -> Result<Arc<Self>> {
        let (scheduler, tenant) = (set.scheduler, set.environment.tenant.clone());
        let queue = Queue::new(tenant.device);
        queue.set_priority(priority);
        let is_blocking = matches!(role, Role::Blocking | Role::PerThread);
        let legacy = is_blocking.then(|| set.legacy()).transpose()?;
        let stream = scheduler.streams.create(|handle| Self {
            handle,
            id: scheduler.stream_ids.next(),
            set: set.clone(),
            tenant,
            role,
            queue,
            attributes: Mutex::default(),
            legacy,
            seen_of_legacy: AtomicU64::new(0),
            seen_by_legacy: AtomicU64::new(0),
            destroyed: AtomicBool::new(false),
        })?;
        set.add(&stream).map(|()| stream)
    }

    /// Makes the handle stale. Work that was submitted still runs.
    pub fn destroy(&self) -> Result {
        self.set.scheduler.streams.remove(self.handle)?;
        self.destroyed.store(true, Ordering::Release);
        self.set.forget_finished();
        Ok(())
    }

    pub fn is_destroyed(&self) -> bool {
        self.destroyed.load(Ordering::Acquire)
    }

    /// All but the priority are hints, which are only kept.
    pub fn attribute(&self, id: u32) -> Value {
        let mut unset = Value::default();
        match id {
            CU_LAUNCH_ATTRIBUTE_PRIORITY => unset.0[0] = self.queue.priority() as u32,
            CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY => unset.0[0] = u32::MAX,
            _ => {}
        }
        self.attributes.lock().get(&id).copied().unwrap_or(unset)
    }

    pub fn set_attribute(&self, id: u32, value: Value) {
        if id == CU_LAUNCH_ATTRIBUTE_PRIORITY {
            self.queue.set_priority(value.0[0] as i32);
        } else {
            self.attributes.lock().insert(id, value);
        }
    }

    pub fn copy_attributes(&self, from: &Self) {
        let attributes = from.attributes.lock().clone();
        *self.attributes.lock() = attributes;
        self.queue.set_priority(from.queue.priority());
    }

    /// Whether it takes turns with the legacy stream.
    pub fn is_blocking(&self) -> bool {
        self.legacy.is_some()
    }

    /// The queue, unless a capture may want the next work. The frequent calls use it to spare
    /// themselves the making and moving of a [`Work`]; a wait for an event must not.
    #[inline(always)]
    pub fn uncaptured_queue(&self, captures: &CaptureModes) -> Result<Option<&Arc<Queue>>> {
        if captures.any() { Ok(None) } else { self.ordered_queue().map(Some) }
    }

    /// Runs the work of one of the program's calls.
    pub fn run(&self, work: Work) -> Result {
        let queue = match work {
            // NVIDIA's driver takes any number of these without waiting.
            Work::HostFunction(_) | Work::Callback(_) => self.caught_up_queue(),
            _ => self.ordered_queue(),
        };
        work.run(self.set.scheduler, queue?)
    }

    /// Runs work that was recorded earlier, in a graph. The caller is not kept waiting.
    pub fn replay(&self, work: Work) -> Result {
        work.replay(self.set.scheduler, self.caught_up_queue()?)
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
            Role::Legacy => self.set.has_blocking(),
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
        let others = self.set.matching(ahead);
        others.iter().try_for_each(|other| follow(other, &other.seen_by_legacy))
    }

    pub fn query(&self) -> Result {
        self.tenant.device.devices.poll(all_reached(&self.markers()?))
    }

    pub fn synchronize(&self) -> Result {
        self.finish().map(|()| self.set.scheduler.release_unused())
    }

    /// The wait that ends a synchronous call.
    pub fn finish(&self) -> Result {
        let markers = self.markers()?;
        let device = self.tenant.device;
        device.devices.wait_at(device.pace(), || all_reached(&markers))
    }

    /// What must be reached for the stream to count as idle.
    fn markers(&self) -> Result<Markers> {
        let mut markers = Markers::new();
        if self.role == Role::Legacy {
            for other in self.set.matching(Self::is_blocking) {
                markers.extend(other.queue.marker()?);
            }
        }
        markers.extend(self.queue.marker()?);
        Ok(markers)
    }
}
