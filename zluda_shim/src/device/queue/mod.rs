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
mod issue;
mod loan;
mod marker;
mod recent;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use self::backlog::{Backlog, Operation};
use self::channel::Channel;
pub use self::channel::Channels;
pub use self::loan::RawStream;
use self::marker::Timeline;
pub use self::marker::{Marker, Markers, all_reached};
pub use self::recent::KernelId;
use self::recent::RecentKernels;
use super::Device;
use super::gpu::{self, Direction};
use crate::base::error::Result;
use crate::base::lock::{Mutex, rank};

/// Most kernels that poll wait only for their own blocks. One that has not ended after this long
/// is taken to wait for work that is yet to run.
const PATIENCE: Duration = Duration::from_millis(100);
/// Those of the program's streams, from greatest to least.
pub const PRIORITIES: RangeInclusive<i32> = -1..=0;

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
    /// Whether it is the device's set-up queue, which no grid of the program's may hold up.
    sets_up: bool,
    /// Made at first use, which also makes HIP compile its built-in kernels.
    shared: Option<gpu::Stream>,
    /// Takes the place of `shared` until the queue is next found idle.
    channel: Option<Channel>,
    /// How many libraries have been lent the HIP stream, which must not change meanwhile.
    loans: usize,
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
        Self::with_state(device, State::default())
    }

    pub(super) fn for_setup(device: &'static Device) -> Arc<Self> {
        Self::with_state(device, State { sets_up: true, ..State::default() })
    }

    /// One that shares its hardware queue with no other.
    pub(super) fn exclusive(device: &'static Device) -> Result<Arc<Self>> {
        let queue = Self::new(device);
        queue.state.lock().shared = Some(gpu::Stream::exclusive(device)?);
        Ok(queue)
    }

    fn with_state(device: &'static Device, state: State) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            device,
            submitted: AtomicU64::new(0),
            has_backlog: AtomicBool::new(false),
            timeline: Timeline::new(device),
            state: Mutex::new(state),
            kernels: RecentKernels::default(),
        })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub(super) fn weak(&self) -> Weak<Self> {
        self.this.clone()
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

    /// Keeps a kernel that a host task runs among those in flight, for the report of a fault.
    pub fn note_kernel(&self, kernel: KernelId) -> Result {
        self.launch(kernel, 0, false, |_| Ok(()), || |_| Ok(()))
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
        self.device.devices.wait_at(self.device.pace(), || {
            marker.as_ref().map_or(Ok(true), |marker| marker.is_reached())
        })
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
}
