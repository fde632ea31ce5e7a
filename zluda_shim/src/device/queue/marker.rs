//! Markers: points in a queue, each reached when all before it has finished.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::base::lock::{Mutex, rank};
use crate::device::{Device, gpu};

/// How many of HIP's events, of each kind, a queue keeps for its next markers.
const SPARE_EVENTS: usize = 32;

/// What a queue shares with its markers, which may outlive it.
pub(super) struct Timeline {
    device: &'static Device,
    progress: AtomicU64,
    /// Those that take no time, and those that do.
    spare_events: [Mutex<rank::SpareEvents, Vec<gpu::Event>>; 2],
}

impl Timeline {
    pub fn new(device: &'static Device) -> Arc<Self> {
        Arc::new(Self { device, progress: AtomicU64::new(0), spare_events: Default::default() })
    }

    /// How many operations are known to have finished.
    #[inline]
    pub fn progress(&self) -> u64 {
        self.progress.load(Ordering::Acquire)
    }

    pub fn advance(&self, position: u64) {
        self.progress.fetch_max(position, Ordering::Release);
    }
}

pub struct Marker {
    /// How many operations precede it.
    pub(super) position: u64,
    pub(super) timed: bool,
    timeline: Arc<Timeline>,
    /// Empty while the marker is in a backlog, and for good if the GPU had nothing left to do.
    event: OnceLock<gpu::Event>,
    /// The position of the last operation before the event that may never end by itself.
    last_wait: AtomicU64,
    reached: AtomicBool,
}

impl Marker {
    /// Is made of `old`, an earlier marker of the timeline, if nobody else holds that any more.
    #[inline(always)]
    pub(super) fn new(
        timeline: &Arc<Timeline>,
        position: u64,
        timed: bool,
        old: Option<Arc<Self>>,
    ) -> Arc<Self> {
        if let Some(mut old) = old
            && let Some(marker) = Arc::get_mut(&mut old)
        {
            marker.release_event();
            (marker.position, marker.timed, marker.reached) = (position, timed, false.into());
            return old;
        }
        let (timeline, (event, last_wait, reached)) = (timeline.clone(), Default::default());
        Arc::new(Self { position, timed, timeline, event, last_wait, reached })
    }

    /// As [`Self::is_reached`], without asking HIP.
    pub fn is_known_to_be_reached(&self) -> bool {
        // HIP gives an event's time only once it has seen that very event complete.
        let is_passed = !self.timed && self.timeline.progress() >= self.position;
        is_passed || self.reached.load(Ordering::Acquire)
    }

    pub fn is_reached(&self) -> Result<bool> {
        if self.is_known_to_be_reached() {
            return Ok(true);
        }
        let device = self.timeline.device;
        let reached = self.event.get().map_or(Ok(false), |event| event.is_complete(device))?;
        if reached {
            self.reach();
        }
        Ok(reached)
    }

    /// As [`Self::wait`], where the program is waiting too.
    pub fn wait_for_program(&self) -> Result {
        let device = self.timeline.device;
        device.devices.wait_at(device.pace(), || self.is_reached())
    }

    pub fn wait(&self) -> Result {
        self.timeline.device.devices.wait_until(|| self.is_reached())
    }

    /// Milliseconds from `start`. Both must be timed, and reached.
    pub fn since(&self, start: &Self) -> Result<f32> {
        let (start, end) = start.event.get().zip(self.event.get()).ok_or(Error::InvalidHandle)?;
        end.since(start, self.timeline.device)
    }

    /// Whether its event may be behind a kernel that polls.
    pub(super) fn may_be_stuck(&self) -> bool {
        self.last_wait.load(Ordering::Acquire) > self.timeline.progress()
    }

    pub fn shares_queue_with(&self, other: &Self) -> bool {
        self.is_on(&other.timeline)
    }

    pub(super) fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }

    /// The event that a stream of `device` can wait for, once there is one. HIP waits for another
    /// device's by blocking the caller, so those we wait for ourselves.
    pub(super) fn event_for(&self, device: &Device) -> Option<&gpu::Event> {
        self.event.get().filter(|_| self.timeline.device == device)
    }

    /// Puts the marker at the present end of its queue's HIP stream.
    #[inline]
    pub(super) fn record(&self, stream: &gpu::Stream, last_wait: u64) -> Result {
        let spare = self.spare_events().lock().pop();
        let event = spare.map_or_else(|| gpu::Event::new(self.timeline.device, self.timed), Ok)?;
        stream.record(&event)?;
        self.last_wait.store(last_wait.min(self.position), Ordering::Release);
        self.event.get_or_init(|| event);
        Ok(())
    }

    pub(super) fn reach(&self) {
        self.timeline.advance(self.position);
        self.reached.store(true, Ordering::Release);
    }

    fn spare_events(&self) -> &Mutex<rank::SpareEvents, Vec<gpu::Event>> {
        &self.timeline.spare_events[usize::from(self.timed)]
    }

    /// Recording an event again does not affect the waits that HIP has already been given.
    #[inline]
    fn release_event(&mut self) {
        if let Some(event) = self.event.take() {
            let mut spare = self.spare_events().lock();
            if spare.len() < SPARE_EVENTS {
                spare.push(event);
            }
        }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.release_event();
    }
}

pub type Markers = SmallVec<[Arc<Marker>; 4]>;

pub fn all_reached(markers: &[Arc<Marker>]) -> Result<bool> {
    markers.iter().try_fold(true, |reached, marker| Ok(reached && marker.is_reached()?))
}
