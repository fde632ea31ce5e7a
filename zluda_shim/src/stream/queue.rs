//! Runs operations in order: those for the GPU on a HIP stream, the others on a thread of ours.
//!
//! HIP is given only work that can start without the host. Whatever follows a host function waits
//! in the queue's *backlog*, which a thread works through and then leaves. HIP's streams share
//! hardware queues and one callback thread, so a blocked one would stall others that CUDA says
//! are independent.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};

use super::PRIORITIES;
use super::marker::{Marker, Timeline};
use super::recent::RecentKernels;
use crate::device::{self, Device};
use crate::error::{Error, Result};
use crate::module::CUfunction;
use crate::{fault, gpu, log, wait};

/// A launch blocks inside HIP when its ring or its argument pool is full, and would stay there
/// after a fault. So the host never gets more than `WINDOWS` times `WINDOW` operations ahead.
const WINDOW: usize = 256;
const WINDOWS: usize = 3;

enum Operation {
    /// With its share of a window.
    Gpu(usize, Box<dyn FnOnce(&gpu::Stream) -> Result + Send>),
    /// Is told whether all before it succeeded.
    Host(Box<dyn FnOnce(Result) -> Result + Send>),
    Wait(Arc<Marker>),
    Mark(Arc<Marker>),
}

pub struct Queue {
    device: &'static Device,
    /// How many operations were submitted. It changes only under `state`.
    submitted: AtomicU64,
    timeline: Arc<Timeline>,
    state: Mutex<State>,
    /// Written only under `state`.
    kernels: RecentKernels,
}

#[derive(Default)]
struct State {
    priority: i32,
    /// Made at first use, which also makes HIP compile its built-in kernels.
    stream: Option<gpu::Stream>,
    /// `Some` while a thread works through it. Each operation has its position.
    backlog: Option<VecDeque<(Operation, u64)>>,
    /// The position of the last operation given to HIP.
    issued: u64,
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
        Arc::new(Self {
            device,
            submitted: AtomicU64::new(0),
            timeline: Timeline::new(device),
            state: Mutex::default(),
            kernels: RecentKernels::default(),
        })
    }

    /// The device's queue for the driver's own transfers, which their callers wait for. HIP keeps
    /// separate hardware queues for each priority, so no kernel of the program's is ahead of them.
    pub fn for_setup(device: &'static Device) -> Arc<Self> {
        static ALL: OnceLock<Vec<Arc<Queue>>> = OnceLock::new();
        let new = |device| {
            let queue = Self::new(device);
            queue.state.lock().priority = PRIORITIES.end() + 1;
            queue
        };
        let all = || device::all().iter().map(new).collect();
        ALL.get_or_init(all)[device.ordinal as usize].clone()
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
        let mut state = self.state.lock();
        let position = self.next_position();
        match &mut state.backlog {
            None => self.issue_paced(&mut state, position, 1, issue),
            Some(backlog) => hold_back(backlog, position, 1, || issue),
        }
    }

    /// As [`Self::on_gpu`], for a launch whose arguments take `argument_bytes`. `issue` may borrow
    /// them; if the launch has to wait, `keep` makes one that owns them.
    #[inline(always)]
    pub fn launch<Kept: FnOnce(&gpu::Stream) -> Result + Send + 'static>(
        &self,
        function: CUfunction,
        argument_bytes: usize,
        _polls: bool,
        issue: impl FnOnce(&gpu::Stream) -> Result,
        keep: impl FnOnce() -> Kept,
    ) -> Result {
        let mut state = self.state.lock();
        let (position, load) = (self.next_position(), 1 + argument_bytes / 512);
        // Noted first, since the kernel can fault before HIP returns.
        self.kernels.note(function, position);
        match &mut state.backlog {
            None => self.issue_paced(&mut state, position, load, issue),
            Some(backlog) => hold_back(backlog, position, load, keep),
        }
    }

    /// Runs `task` on another thread once all before it has finished, or has failed.
    pub fn on_host(
        self: &Arc<Self>,
        task: impl FnOnce(Result) -> Result + Send + 'static,
    ) -> Result {
        self.defer(&mut self.state.lock(), Operation::Host(Box::new(task)))
    }

    /// As [`Self::on_host`], for a task that never blocks: an idle queue runs it at once.
    pub fn on_host_briefly(self: &Arc<Self>, task: impl FnOnce() + Send + 'static) -> Result {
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
    pub fn wait_for(self: &Arc<Self>, marker: Arc<Marker>) -> Result {
        if self.owns(&marker) || marker.is_reached()? {
            return Ok(());
        }
        let mut state = self.state.lock();
        match marker.event_for(self.device) {
            Some(event) if state.backlog.is_none() => {
                self.issue(&mut state, self.next_position(), |stream| stream.wait_for(event))
            }
            _ => self.defer(&mut state, Operation::Wait(marker)),
        }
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
        wait::until(|| marker.as_ref().map_or(Ok(true), |marker| marker.is_reached()))
    }

    /// Whether HIP has finished what it was given, whatever the backlog holds.
    pub fn gpu_is_idle(&self) -> Result<bool> {
        let marker = self.mark_issued(&mut self.state.lock())?;
        marker.map_or(Ok(true), |marker| marker.is_reached())
    }

    pub fn kernels_in_flight(&self) -> Vec<CUfunction> {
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
    fn issue_paced(
        &self,
        state: &mut MutexGuard<State>,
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
        let stream = match &mut state.stream {
            Some(stream) => stream,
            none => none.insert(gpu::Stream::new(self.device, state.priority)?),
        };
        state.issued = position;
        issue(stream)
    }

    #[cold]
    fn end_window(&self, state: &mut MutexGuard<State>) -> Result {
        state.load = 0;
        let marker = self.mark_issued(state)?;
        state.windows.extend(marker);
        if state.windows.len() >= WINDOWS
            && let Some(oldest) = state.windows.pop_front()
        {
            MutexGuard::unlocked(state, || oldest.wait())?;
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
        match &mut state.backlog {
            Some(backlog) => backlog.push_back((Operation::Mark(marker.clone()), position)),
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
        self.issue(state, marker.position, |stream| marker.record(stream))?;
        state.newest_issued = Some(marker.clone());
        Ok(())
    }

    fn defer(self: &Arc<Self>, state: &mut State, operation: Operation) -> Result {
        if state.backlog.is_none() {
            let queue = self.clone();
            wait::spawn("cuprite-stream", move || queue.work_through_backlog())?;
        }
        state.backlog.get_or_insert_default().push_back((operation, self.next_position()));
        Ok(())
    }

    fn work_through_backlog(&self) {
        let mut state = self.state.lock();
        while let Some((operation, position)) = state.backlog.as_mut().and_then(VecDeque::pop_front)
        {
            if let Err(error) = self.perform(&mut state, operation, position)
                && fault::check().is_ok()
            {
                // The call that submitted it has long returned.
                log::once(format_args!("work queued on a stream failed with {error:?}"));
                fault::raise(error);
            }
        }
        state.backlog = None;
    }

    fn perform(
        &self,
        state: &mut MutexGuard<State>,
        operation: Operation,
        position: u64,
    ) -> Result {
        match operation {
            Operation::Gpu(load, issue) => self.issue_paced(state, position, load, issue),
            Operation::Mark(marker) => self.issue_marker(state, &marker),
            Operation::Wait(marker) => {
                let ready = || Ok(marker.event_for(self.device).is_some() || marker.is_reached()?);
                MutexGuard::unlocked(state, || wait::until(ready))?;
                match marker.event_for(self.device) {
                    Some(event) => self.issue(state, position, |stream| stream.wait_for(event)),
                    None => Ok(()),
                }
            }
            Operation::Host(task) => {
                let earlier = self.mark_issued(state);
                MutexGuard::unlocked(state, || {
                    let status = earlier.and_then(|marker| marker.map_or(Ok(()), |m| m.wait()));
                    // Exit may already have destroyed what the task would use.
                    if status != Err(Error::Deinitialized) {
                        task(status.and_then(|()| fault::check()))?;
                    }
                    self.timeline.advance(position);
                    status
                })
            }
        }
    }
}

#[cold]
fn hold_back<Issue: FnOnce(&gpu::Stream) -> Result + Send + 'static>(
    backlog: &mut VecDeque<(Operation, u64)>,
    position: u64,
    load: usize,
    make: impl FnOnce() -> Issue,
) -> Result {
    backlog.push_back((Operation::Gpu(load, Box::new(make())), position));
    Ok(())
}
