//! Events. An event names the marker that its latest record left in a queue.

use std::sync::Arc;

use super::shared_event::{EventHandle, SharedEvent};
use super::{Scheduler, StreamSet};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::fault::lost;
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, Once, rank};
use crate::device::queue::{Marker, Queue};
use crate::device::{Pace, Tenant};

pub type CUevent = Handle<Event>;
object!(Event, Event, InvalidHandle);

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

/// An event's latest record, as capture needs to know it.
#[derive(Clone, Copy, Default)]
pub enum Record {
    #[default]
    Never,
    Ordinary,
    /// With the capture's id, and its number for the place in the graph.
    Captured {
        capture: u64,
        point: usize,
    },
}

pub struct Event {
    pub handle: CUevent,
    pub tenant: Arc<Tenant>,
    pub latest: Mutex<rank::EventRecord, Record>,
    scheduler: &'static Scheduler,
    flags: u32,
    /// `None` if it was never recorded, or if there was nothing to wait for and no time to take.
    marker: Mutex<rank::EventMarker, Option<Arc<Marker>>>,
    /// Takes the marker's place once other processes can record the event too.
    shared: Once<rank::EventSharing, Arc<SharedEvent>>,
}

impl Event {
    pub fn create(set: &StreamSet, flags: u32) -> Result<Arc<Self>> {
        valid(flags & !(BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS) == 0)?;
        valid(flags & INTERPROCESS == 0 || flags & DISABLE_TIMING != 0)?;
        let (scheduler, tenant) = (set.scheduler, set.tenant().clone());
        let (latest, marker, shared) = Default::default();
        scheduler.events.create(|handle| Self {
            handle,
            tenant,
            latest,
            scheduler,
            flags,
            marker,
            shared,
        })
    }

    pub fn imported(set: &StreamSet, shared: Arc<SharedEvent>) -> Result<Arc<Self>> {
        let event = Self::create(set, INTERPROCESS | DISABLE_TIMING)?;
        event.shared.get_or_init(|| shared);
        Ok(event)
    }

    pub fn export(&self) -> Result<EventHandle> {
        ensure(self.flags & INTERPROCESS != 0, Error::InvalidHandle)?;
        let share = || {
            let (shared, relay) =
                (SharedEvent::create(&self.scheduler.event_file)?, Queue::new(self.tenant.device));
            self.marker()?.map_or(Ok(()), |marker| relay.wait_for(marker))?;
            shared.record(&relay).map(|()| shared)
        };
        Ok(self.shared.get_or_try_init(share)?.handle)
    }

    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        match self.shared.get() {
            Some(shared) => shared.marker(self.tenant.device),
            None => Ok(self.marker.lock().clone()),
        }
    }

    #[inline]
    pub fn record(&self, queue: &Arc<Queue>) -> Result {
        *self.latest.lock() = Record::Ordinary;
        if let Some(shared) = self.shared.get() {
            return shared.record(queue);
        }
        let marker = if self.is_timed() { queue.timed_marker().map(Some) } else { queue.marker() };
        *self.marker.lock() = marker.map_err(|error| lost("an event's record", error))?;
        Ok(())
    }

    pub fn query(&self) -> Result {
        self.tenant
            .device
            .devices
            .poll(self.marker()?.map_or(Ok(true), |marker| marker.is_reached()))
    }

    pub fn synchronize(&self) -> Result {
        let (device, marker) = (self.tenant.device, self.marker()?);
        let pace = if self.flags & BLOCKING_SYNC == 0 { device.pace() } else { Pace::THRIFTY };
        device.devices.wait_at(pace, || marker.as_ref().map_or(Ok(true), |it| it.is_reached()))?;
        self.scheduler.release_unused();
        Ok(())
    }

    /// Milliseconds from `start` to this event.
    pub fn since(&self, start: &Self) -> Result<f32> {
        let (first, second) = (start.marker()?, self.marker()?);
        let same_device = self.tenant.device.ordinal == start.tenant.device.ordinal;
        ensure(self.is_timed() && start.is_timed() && same_device, Error::InvalidHandle)?;
        let (first, second) = first.zip(second).ok_or(Error::InvalidHandle)?;
        self.tenant.device.devices.poll(Ok(first.is_reached()? && second.is_reached()?))?;
        if Arc::ptr_eq(&first, &second) { Ok(0.0) } else { second.since(&first) }
    }

    fn is_timed(&self) -> bool {
        self.flags & DISABLE_TIMING == 0
    }
}
