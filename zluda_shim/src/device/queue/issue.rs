//! The inside of a queue: deciding whether HIP can be given an operation now, and giving it.
//!
//! All of it runs under the queue's lock.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use guest::log;
use hip_bindings::Priority;

use super::backlog::Operation;
use super::channel::Channel;
use super::{Kind, Marker, PATIENCE, Queue, State};
use crate::base::error::{Error, Result};
use crate::base::fault;
use crate::base::lock::{MutexGuard, rank};
use crate::device::gpu;

/// A launch blocks inside HIP when its ring or its argument pool is full, and would stay there
/// after a fault. So HIP is never given more than `WINDOWS` times `WINDOW` operations ahead.
const WINDOW: usize = 256;
const WINDOWS: usize = 3;

impl Queue {
    /// Counts an operation. The caller holds `state`.
    #[inline]
    pub(super) fn next_position(&self) -> u64 {
        let position = self.submitted.load(Ordering::Relaxed) + 1;
        self.submitted.store(position, Ordering::Release);
        position
    }

    #[inline(always)]
    pub(super) fn may_be_stuck(&self, state: &State) -> bool {
        state.last_wait > self.timeline.progress()
    }

    pub(super) fn has_drained(&self, state: &mut State) -> Result<bool> {
        self.mark_issued(state)?.map_or(Ok(true), |marker| marker.is_reached())
    }

    /// Whether HIP can be given work now. A kernel that `insists` gets a channel in any case.
    #[inline(always)]
    pub(super) fn admits(
        &self,
        state: &mut State,
        kind: Kind,
        position: u64,
        insists: bool,
    ) -> Result<bool> {
        match kind {
            Kind::Plain => Ok(true),
            Kind::Polls => self.isolate(state, position, insists),
            Kind::Copy => Ok(!self.may_be_stuck(state) || self.has_drained(state)?),
        }
    }

    /// Moves to a channel, for an operation that may never end by itself. Says whether it could.
    #[inline(never)]
    fn isolate(&self, state: &mut State, position: u64, insists: bool) -> Result<bool> {
        if state.channel.is_none() {
            match Channel::take(self, insists) {
                Ok(Some(channel)) => {
                    let earlier = self.mark_issued(state)?;
                    let event = earlier.as_ref().and_then(|marker| marker.event_for(self.device));
                    (channel.stream().zip(event))
                        .map_or(Ok(()), |(stream, event)| stream.wait_for(event))?;
                    state.channel = Some(channel);
                }
                Ok(None) => return Ok(false),
                Err(error) => {
                    fault::check()?;
                    log::once(format_args!(
                        "the GPU has no hardware queue to spare ({error:?}); a kernel that waits \
                         for another stream's work may now wait for ever"
                    ));
                }
            }
        }
        state.last_wait = position;
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn return_idle_channel(&self, state: &mut State) {
        if self.timeline.progress() >= state.issued.max(state.last_wait) && state.loans == 0 {
            state.channel = None;
        }
    }

    /// Has the GPU wait for a marker, if it can. Otherwise the host has to.
    pub(super) fn issue_wait(
        &self,
        state: &mut State,
        marker: &Marker,
        position: u64,
    ) -> Result<bool> {
        let Some(event) = marker.event_for(self.device) else { return Ok(false) };
        if marker.may_be_stuck() && !self.isolate(state, position, false)? {
            return Ok(false);
        }
        self.issue(state, position, |stream| stream.wait_for(event)).map(|()| true)
    }

    #[cold]
    pub(super) fn hold_back<Issue: FnOnce(&gpu::Stream) -> Result + Send + 'static>(
        &self,
        state: &mut State,
        kind: Kind,
        position: u64,
        load: usize,
        make: impl FnOnce() -> Issue,
    ) -> Result {
        self.defer(state, Operation::Gpu(kind, load, Box::new(make())), position)
    }

    #[inline(always)]
    pub(super) fn issue_paced(
        &self,
        state: &mut MutexGuard<rank::Queue, State>,
        position: u64,
        load: usize,
        issue: impl FnOnce(&gpu::Stream) -> Result,
    ) -> Result {
        self.issue(state, position, issue)?;
        state.load += load;
        if state.load < WINDOW { Ok(()) } else { self.end_window(state) }
    }

    #[inline(always)]
    fn issue(
        &self,
        state: &mut State,
        position: u64,
        issue: impl FnOnce(&gpu::Stream) -> Result,
    ) -> Result {
        if state.channel.is_some() {
            self.return_idle_channel(state);
        }
        state.issued = position;
        issue(self.present_stream(state)?)
    }

    #[inline(always)]
    pub(super) fn present_stream<'a>(&self, state: &'a mut State) -> Result<&'a gpu::Stream> {
        match state.channel {
            Some(ref channel) => channel.stream().ok_or(Error::Unknown),
            None => self.shared_stream(state),
        }
    }

    #[inline(always)]
    pub(super) fn shared_stream<'a>(&self, state: &'a mut State) -> Result<&'a gpu::Stream> {
        match &mut state.shared {
            Some(stream) => Ok(stream),
            none if state.sets_up => {
                Ok(none.insert(gpu::Stream::private(self.device, Priority::Greatest)?))
            }
            none => Ok(none.insert(gpu::Stream::new(self.device, state.priority)?)),
        }
    }

    #[cold]
    fn end_window(&self, state: &mut MutexGuard<rank::Queue, State>) -> Result {
        state.load = 0;
        let marker = self.mark_issued(state)?;
        state.windows.extend(marker);
        if state.windows.len() >= WINDOWS
            && let Some(oldest) = state.windows.pop_front()
        {
            // The caller may be the one that the GPU is waiting for, unless it is our own thread.
            let (may_leave, start) = (state.backlog.is_none(), Instant::now());
            let leaves = || may_leave && oldest.may_be_stuck() && start.elapsed() > PATIENCE;
            MutexGuard::unlocked(state, || {
                self.device.devices.wait_until(|| Ok(oldest.is_reached()? || leaves()))
            })?;
            if !oldest.is_known_to_be_reached() {
                return self.defer(state, Operation::Pause(oldest), 0);
            }
            state.passed = Some(oldest);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn mark(&self, state: &mut State, timed: bool) -> Result<Arc<Marker>> {
        // Taking the time is an operation, which later waits must cover.
        let position = if timed { self.next_position() } else { self.submitted() };
        if let Some(newest) = state.newest.as_ref().filter(|newest| newest.position == position) {
            return Ok(newest.clone());
        }
        let marker = Marker::new(&self.timeline, position, timed, None);
        match state.backlog {
            Some(_) => self.defer(state, Operation::Mark(marker.clone()), position)?,
            None => self.issue_marker(state, &marker)?,
        }
        Ok(state.newest.insert(marker).clone())
    }

    /// A marker after all that HIP was given, or `None` if that is known to have finished.
    pub(super) fn mark_issued(&self, state: &mut State) -> Result<Option<Arc<Marker>>> {
        if self.timeline.progress() >= state.issued {
            return Ok(None);
        }
        if state.newest_issued.as_ref().is_none_or(|newest| newest.position < state.issued) {
            let marker = Marker::new(&self.timeline, state.issued, false, state.passed.take());
            self.issue_marker(state, &marker)?;
            return Ok(Some(marker));
        }
        Ok(state.newest_issued.clone())
    }

    #[inline(always)]
    pub(super) fn issue_marker(&self, state: &mut State, marker: &Arc<Marker>) -> Result {
        if !marker.timed && self.timeline.progress() >= state.issued {
            marker.reach();
            return Ok(());
        }
        let last_wait = state.last_wait;
        self.issue(state, marker.position, |stream| marker.record(stream, last_wait))?;
        state.newest_issued = Some(marker.clone());
        Ok(())
    }
}
