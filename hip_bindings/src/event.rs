//! Events: points in a stream that can be polled, waited for and timed.

use crate::error::completed;
use crate::runtime::log_failure;
use crate::{Device, Result, sys};

#[derive(Debug)]
pub struct Event {
    device: Device,
    pub(crate) raw: sys::hipEvent_t,
}

// SAFETY: HIP locks an event in each call that uses it.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Device {
    /// An event for this GPU's streams. Only a `timed` one can be given to [`Event::since`].
    pub fn create_event(self, timed: bool) -> Result<Event> {
        let flags = if timed { 0 } else { sys::hipEventDisableTiming };
        let mut raw = std::ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(self.select()?, hipEventCreateWithFlags(&mut raw, flags)) }?;
        Ok(Event { device: self, raw })
    }
}

impl Event {
    /// Whether the work before the latest record is complete. It never blocks.
    pub fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is live.
        completed(unsafe { call!(self.device.hip, hipEventQuery(self.raw)) })
    }

    /// Milliseconds from `start` to this event. Both must be complete.
    pub fn since(&self, start: &Event) -> Result<f32> {
        let mut elapsed = 0.0;
        // SAFETY: it writes one float, and both events are live.
        unsafe {
            call!(self.device.select()?, hipEventElapsedTime(&mut elapsed, start.raw, self.raw))
        }?;
        Ok(elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live and is destroyed once.
        log_failure(unsafe { call!(self.device.hip, hipEventDestroy(self.raw)) });
    }
}
