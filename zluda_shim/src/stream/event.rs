//! Events. An event names the marker that its latest record left in a queue.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::{Marker, Queue};
use crate::context::Context;
use crate::error::{Error, Result, ensure, valid};
use crate::handle::{Handle, object};
use crate::ipc::{EventHandle, SharedEvent};
use crate::{capture, fault, wait};

pub type CUevent = Handle<Event>;
object!(Event, Event, InvalidHandle);

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub capture: capture::EventState,
    flags: u32,
    /// `None` if it was never recorded, or if there was nothing to wait for and no time to take.
    marker: Mutex<Option<Arc<Marker>>>,
    /// Takes the marker's place once other processes can record the event too.
    shared: OnceCell<Arc<SharedEvent>>,
}

impl Event {
    pub fn create(context: Arc<Context>, flags: u32) -> Result<Arc<Self>> {
        valid(flags & !(BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS) == 0)?;
        valid(flags & INTERPROCESS == 0 || flags & DISABLE_TIMING != 0)?;
        let (capture, marker, shared) = Default::default();
        Handle::create(|handle| Self { handle, context, capture, flags, marker, shared })
    }

    pub fn imported(context: Arc<Context>, shared: Arc<SharedEvent>) -> Result<Arc<Self>> {
        let event = Self::create(context, INTERPROCESS | DISABLE_TIMING)?;
        event.shared.get_or_init(|| shared);
        Ok(event)
    }

    pub fn export(&self) -> Result<EventHandle> {
        ensure(self.flags & INTERPROCESS != 0, Error::InvalidHandle)?;
        let share = || {
            let (shared, relay) = (SharedEvent::create()?, Queue::new(self.context.device));
            self.marker()?.map_or(Ok(()), |marker| relay.wait_for(marker))?;
            shared.record(&relay).map(|()| shared)
        };
        Ok(self.shared.get_or_try_init(share)?.handle)
    }

    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        match self.shared.get() {
            Some(shared) => shared.marker(self.context.device),
            None => Ok(self.marker.lock().clone()),
        }
    }

    #[inline]
    pub fn record(&self, queue: &Arc<Queue>) -> Result {
        self.capture.recorded();
        if let Some(shared) = self.shared.get() {
            return shared.record(queue);
        }
        let marker = if self.is_timed() { queue.timed_marker().map(Some) } else { queue.marker() };
        *self.marker.lock() = marker.map_err(|error| super::lost("an event's record", error))?;
        Ok(())
    }

    pub fn query(&self) -> Result {
        wait::poll(self.observe()?.map_or(Ok(true), |marker| marker.is_reached()))
    }

    pub fn synchronize(&self) -> Result {
        self.observe()?.map_or_else(|| wait::poll(Ok(true)), |marker| marker.wait())?;
        super::release_unused();
        Ok(())
    }

    /// Milliseconds from `start` to this event.
    pub fn since(&self, start: &Self) -> Result<f32> {
        let (first, second) = (start.observe()?, self.observe()?);
        let same_device = self.context.device.ordinal == start.context.device.ordinal;
        ensure(self.is_timed() && start.is_timed() && same_device, Error::InvalidHandle)?;
        let (first, second) = first.zip(second).ok_or(Error::InvalidHandle)?;
        wait::poll(Ok(first.is_reached()? && second.is_reached()?))?;
        if Arc::ptr_eq(&first, &second) { Ok(0.0) } else { second.since(&first) }
    }

    fn is_timed(&self) -> bool {
        self.flags & DISABLE_TIMING == 0
    }

    fn observe(&self) -> Result<Option<Arc<Marker>>> {
        fault::check()?;
        capture::event_observed(self)?;
        self.marker()
    }
}
