//! Runs operations in order: those for the GPU on a HIP stream, the others on a thread of ours.
//!
//! HIP's streams share hardware queues, copy engines and one callback thread, so a blocked one
//! would stall others that CUDA says are independent. Therefore what they share is given only work
//! that ends by itself:
//!
//! - Whatever follows a host function waits in the queue's [`backlog`].
//! - A kernel that polls, and a wait for one, go to a [`channel`], as does all that follows them.
//! - A copy engine gets no copy that follows them: that too waits in the backlog.

mod backlog;
mod channel;
mod marker;
mod recent;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use guest::log;

use self::backlog::{Backlog, Operation};
use self::channel::Channel;
pub use self::channel::Channels;
use self::marker::Timeline;
pub use self::marker::{Marker, Markers, all_reached};
pub use self::recent::KernelId;
use self::recent::RecentKernels;
use super::Device;
use super::gpu::{self, Direction};
use crate::base::error::Result;
use crate::base::fault;
use crate::base::lock::{Mutex, MutexGuard, rank};

/// A launch blocks inside HIP when its ring or its argument pool is full, and would stay there
/// after a fault. So HIP is never given more than `WINDOWS` times `WINDOW` operations ahead.
const WINDOW: usize = 256;
const WINDOWS: usize = 3;
/// Most kernels that poll wait only for their own blocks. One that has not ended after this long
/// is taken to wait for work that is yet to run.
const PATIENCE: Duration = Duration::from_millis(100);
/// Those of the program's streams, from greatest to least.
pub const PRIORITIES: RangeInclusive<i32> = -1..=0;
/// HIP's third level, which no stream of the program's has.
const LOW_PRIORITY: i32 = *PRIORITIES.end() + 1;

/// What work for the GPU needs before HIP can be given it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Polls,
    /// It may go to a copy engine.
    Copy,
}

pub struct Queue {
    this: Weak<Self>,
    device: &'static Device,
    /// How many operations were submitted. It changes only under `state`.
    submitted: AtomicU64,
    /// Follows `state`, for those who would rather not lock it.
    has_backlog: AtomicBool,
    timeline: Arc<Timeline>,
    state: Mutex<rank::Queue, State>,
    /// Written only under `state`.
    kernels: RecentKernels,
}

#[derive(Default)]
struct State {
    priority: i32,
    /// Made at first use, which also makes HIP compile its built-in kernels.
    shared: Option<gpu::Stream>,
    /// Takes the place of `shared` until the queue is next found idle.
    channel: Option<Channel>,
    /// `Some` while a thread works through it.
    backlog: Option<Backlog>,
    /// The position of the last operation given to HIP, and of the last that may never end by itself.
    issued: u64,
    last_wait: u64,
    /// The newest marker, and the newest that was given to HIP.
    newest: Option<Arc<Marker>>,
    newest_issued: Option<Arc<Marker>>,
    load: usize,
    windows: VecDeque<Arc<Marker>>,
    /// The last window's marker that was passed, of which the next is made.
    passed: Option<Arc<Marker>>,
}

impl Queue {
    pub fn new(device: &'static Device) -> Arc<Self> {
        Self::with_priority(device, 0)
    }

    pub(super) fn for_setup(device: &'static Device) -> Arc<Self> {
        Self::with_priority(device, LOW_PRIORITY)
    }

    fn with_priority(device: &'static Device, priority: i32) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            device,
            submitted: AtomicU64::new(0),
            has_backlog: AtomicBool::new(false),
            timeline: Timeline::new(device),
            state: Mutex::new(State { priority, ..State::default() }),
            kernels: RecentKernels::default(),
        })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn priority(&self) -> i32 {
        self.state.lock().priority
    }

    /// A HIP stream keeps the priority that it has at its first use, so a later change is only noted.
    pub fn set_priority(&self, priority: i32) {
        self.state.lock().priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
    }

    /// How many operations were ever submitted.
    #[inline]
    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Gives work to the GPU. `issue` must not block.
    #[inline(always)]
    pub fn on_gpu(&self, issue: impl FnOnce(&gpu::Stream) -> Result + Send + 'static) -> Result {
        self.submit(Kind::Plain, issue)
    }

    /// As [`Self::on_gpu`], for a copy. HIP copies within one GPU with a kernel.
    #[inline(always)]
    pub fn copy(
        &self,
        direction: Direction,
        issue: impl FnOnce(&gpu::Stream) -> Result + Send + 'static,
    ) -> Result {
        let is_kernel = direction == Direction::DeviceToDevice && self.device.is_alone;
        self.submit(if is_kernel { Kind::Plain } else { Kind::Copy }, issue)
    }

    #[inline(always)]
    fn submit(
        &self,
        kind: Kind,
        issue: impl FnOnce(&gpu::Stream) -> Result + Send + 'static,
    ) -> Result {
        let mut state = self.state.lock();
        let position = self.next_position();
        if state.backlog.is_none() && self.admits(&mut state, kind, position, false)? {
            self.issue_paced(&mut state, position, 1, issue)
        } else {
            self.hold_back(&mut state, kind, position, 1, || issue)
        }
    }

    /// As [`Self::on_gpu`], for a launch whose arguments take `argument_bytes`. `issue` may borrow
    /// them; if the launch has to wait, `keep` makes one that owns them.
    #[inline(always)]
    pub fn launch<Kept: FnOnce(&gpu::Stream) -> Result + Send + 'static>(
        &self,
        kernel: KernelId,
        argument_bytes: usize,
        polls: bool,
        issue: impl FnOnce(&gpu::Stream) -> Result,
        keep: impl FnOnce() -> Kept,
    ) -> Result {
        let mut state = self.state.lock();
        let (position, load) = (self.next_position(), 1 + argument_bytes / 512);
        let kind = if polls { Kind::Polls } else { Kind::Plain };
        // Noted first, since the kernel can fault before HIP returns.
        self.kernels.note(kernel, position);
        if state.backlog.is_none() && self.admits(&mut state, kind, position, false)? {
            self.issue_paced(&mut state, position, load, issue)
        } else {
            self.hold_back(&mut state, kind, position, load, keep)
        }
    }

    /// Runs `task` on another thread once all before it has finished, or has failed.
    pub fn on_host(&self, task: impl FnOnce(Result) -> Result + Send + 'static) -> Result {
        let mut state = self.state.lock();
        self.defer(&mut state, Operation::Host(Box::new(task)), self.next_position())
    }

    /// As [`Self::on_host`], for a task that never blocks: an idle queue runs it at once.
    pub fn on_host_briefly(&self, task: impl FnOnce() + Send + 'static) -> Result {
        if self.is_idle()? {
            task();
            return Ok(());
        }
        self.on_host(|status| status.map(|()| task()))
    }

    pub fn owns(&self, marker: &Marker) -> bool {
        marker.is_on(&self.timeline)
    }

    /// Holds later operations back until a marker of any queue is reached.
    pub fn wait_for(&self, marker: Arc<Marker>) -> Result {
        if self.owns(&marker) || marker.is_reached()? {
            return Ok(());
        }
        let mut state = self.state.lock();
        let position = self.next_position();
        if state.backlog.is_none() && self.issue_wait(&mut state, &marker, position)? {
            return Ok(());
        }
        self.defer(&mut state, Operation::Wait(marker), position)
    }

    /// A marker after all that was submitted, or `None` if that is known to have finished.
    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        if self.timeline.progress() >= self.submitted() {
            return Ok(None);
        }
        self.mark(&mut self.state.lock(), false).map(Some)
    }

    /// A new marker that notes the time at which it is reached.
    #[inline(always)]
    pub fn timed_marker(&self) -> Result<Arc<Marker>> {
        self.mark(&mut self.state.lock(), true)
    }

    pub fn is_idle(&self) -> Result<bool> {
        self.marker()?.map_or(Ok(true), |marker| marker.is_reached())
    }

    /// Waits for all that was submitted before the call.
    pub fn finish(&self) -> Result {
        let marker = self.marker()?;
        self.device
            .devices
            .wait_until(|| marker.as_ref().map_or(Ok(true), |marker| marker.is_reached()))
    }

    /// Waits for the kernels that poll. A copy that will be waited for then needs no backlog.
    pub fn finish_polling(&self) -> Result {
        let is_stuck = self.may_be_stuck(&self.state.lock());
        if is_stuck { self.finish() } else { Ok(()) }
    }

    /// Whether HIP has finished what it was given, whatever the backlog holds.
    pub fn gpu_is_idle(&self) -> Result<bool> {
        self.has_drained(&mut self.state.lock())
    }

    /// Whether its work may be waiting for something that the program has yet to do.
    pub fn may_be_held_up(&self) -> Result<bool> {
        let state = &mut self.state.lock();
        Ok(state.backlog.is_some() || (self.may_be_stuck(state) && !self.has_drained(state)?))
    }

    pub fn kernels_in_flight(&self) -> Vec<KernelId> {
        self.kernels.after(self.timeline.progress())
    }

    /// Counts an operation. The caller holds `state`.
    #[inline]
    fn next_position(&self) -> u64 {
        let position = self.submitted.load(Ordering::Relaxed) + 1;
        self.submitted.store(position, Ordering::Release);
        position
    }

    #[inline(always)]
    fn may_be_stuck(&self, state: &State) -> bool {
        state.last_wait > self.timeline.progress()
    }

    fn has_drained(&self, state: &mut State) -> Result<bool> {
        self.mark_issued(state)?.map_or(Ok(true), |marker| marker.is_reached())
    }

    /// Whether HIP can be given work now. A kernel that `insists` gets a channel in any case.
    #[inline(always)]
    fn admits(&self, state: &mut State, kind: Kind, position: u64, insists: bool) -> Result<bool> {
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
    fn return_idle_channel(&self, state: &mut State) {
        if self.timeline.progress() >= state.issued.max(state.last_wait) {
            state.channel = None;
        }
    }

    /// Has the GPU wait for a marker, if it can. Otherwise the host has to.
    fn issue_wait(&self, state: &mut State, marker: &Marker, position: u64) -> Result<bool> {
        let Some(event) = marker.event_for(self.device) else { return Ok(false) };
        if marker.may_be_stuck() && !self.isolate(state, position, false)? {
            return Ok(false);
        }
        self.issue(state, position, |stream| stream.wait_for(event)).map(|()| true)
    }

    #[cold]
    fn hold_back<Issue: FnOnce(&gpu::Stream) -> Result + Send + 'static>(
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
    fn issue_paced(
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
        let stream = match state.channel.as_ref().and_then(Channel::stream) {
            Some(stream) => stream,
            None => self.shared_stream(state)?,
        };
        issue(stream)
    }

    #[inline(always)]
    fn shared_stream<'a>(&self, state: &'a mut State) -> Result<&'a gpu::Stream> {
        match &mut state.shared {
            Some(stream) => Ok(stream),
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
    fn mark(&self, state: &mut State, timed: bool) -> Result<Arc<Marker>> {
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
    fn mark_issued(&self, state: &mut State) -> Result<Option<Arc<Marker>>> {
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
    fn issue_marker(&self, state: &mut State, marker: &Arc<Marker>) -> Result {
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
