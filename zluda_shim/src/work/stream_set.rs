//! A context's part of the work layer: its streams, and what is done to them together.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::{Event, Role, Scheduler, Stream};
use crate::base::error::Result;
use crate::base::lock::{Mutex, RwLock, rank};
use crate::code::Environment;
use crate::device::Tenant;
use crate::device::queue::Marker;

/// A destroyed stream stays until its work has finished.
pub struct StreamSet {
    pub scheduler: &'static Scheduler,
    /// Where the streams' kernels run.
    pub environment: Arc<Environment>,
    /// The device layer's workload lists the queue of each.
    all: RwLock<rank::Streams, Vec<Arc<Stream>>>,
    legacy: RwLock<rank::LegacyStream, Option<Arc<Stream>>>,
    /// Whether any has been a blocking one. Frameworks keep dozens of the other kind, which work in
    /// the legacy stream then need not look through.
    has_blocking: AtomicBool,
    /// What all work in the context waits for, that of streams yet to be made included.
    barriers: Mutex<rank::Barriers, Vec<Arc<Marker>>>,
}

impl StreamSet {
    pub fn new(scheduler: &'static Scheduler, environment: Arc<Environment>) -> Self {
        let (all, legacy, has_blocking, barriers) = Default::default();
        Self { scheduler, environment, all, legacy, has_blocking, barriers }
    }

    pub fn tenant(&self) -> &Arc<Tenant> {
        &self.environment.tenant
    }

    pub fn legacy(self: &Arc<Self>) -> Result<Arc<Stream>> {
        if let Some(legacy) = &*self.legacy.read() {
            return Ok(legacy.clone());
        }
        match &mut *self.legacy.write() {
            Some(legacy) => Ok(legacy.clone()),
            none => Ok(none.insert(Stream::create(self, Role::Legacy, 0)?).clone()),
        }
    }

    /// Holds all later work in the context back until a marker is reached.
    pub fn wait_for(&self, marker: &Arc<Marker>) -> Result {
        let mut barriers = self.barriers.lock();
        barriers.retain(|earlier| earlier.is_reached() == Ok(false));
        barriers.push(marker.clone());
        drop(barriers);
        self.matching(|_| true).iter().try_for_each(|stream| stream.queue.wait_for(marker.clone()))
    }

    /// Records an event after all the work that the streams hold now.
    pub fn record(self: &Arc<Self>, event: &Event) -> Result {
        // A stream of its own, so that none of the program's has to wait for the others.
        let joined = Stream::create(self, Role::NonBlocking, 0)?;
        let mut markers = self.tenant().markers()?.into_iter();
        let recorded = markers.try_for_each(|marker| joined.queue.wait_for(marker));
        recorded.and_then(|()| event.record(&joined.queue)).and(joined.destroy())
    }

    /// The program's wait for the whole context.
    pub fn synchronize(&self) -> Result {
        self.tenant().finish()?;
        self.forget_finished();
        self.scheduler.release_unused();
        Ok(())
    }

    /// Makes the handles of the context's streams and events stale, and gives the streams.
    pub fn clear(&self) -> Vec<Arc<Stream>> {
        let Scheduler { events, memory, .. } = self.scheduler;
        let legacy = self.legacy.write().take();
        let all = std::mem::take(&mut *self.all.write());
        for stream in &all {
            memory.devices.workload.remove(&stream.queue);
            // One that was destroyed has no handle by now.
            let _ = stream.destroy();
        }
        drop(legacy);
        self.barriers.lock().clear();
        for event in events.all().filter(|event| event.tenant.id == self.tenant().id) {
            let _ = events.remove(event.handle);
        }
        all
    }

    pub(super) fn add(&self, stream: &Arc<Stream>) -> Result {
        self.has_blocking.fetch_or(stream.is_blocking(), Ordering::AcqRel);
        self.scheduler.memory.devices.workload.add(stream.tenant.id, &stream.queue);
        self.all.write().push(stream.clone());
        let barriers = self.barriers.lock().clone();
        barriers.into_iter().try_for_each(|marker| stream.queue.wait_for(marker))
    }

    #[inline(always)]
    pub(super) fn has_blocking(&self) -> bool {
        self.has_blocking.load(Ordering::Acquire)
    }

    pub(super) fn matching(&self, wanted: impl Fn(&Stream) -> bool) -> SmallVec<[Arc<Stream>; 4]> {
        self.all.read().iter().filter(|stream| wanted(stream)).cloned().collect()
    }

    pub(super) fn forget_finished(&self) {
        for stream in self.matching(Stream::is_destroyed) {
            if stream.queue.is_idle() == Ok(true) {
                self.all.write().retain(|other| !Arc::ptr_eq(other, &stream));
                self.scheduler.memory.devices.workload.remove(&stream.queue);
            }
        }
    }
}
