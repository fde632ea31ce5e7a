//! The operations that HIP cannot be given yet, and the thread that works through them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use guest::log;

use super::{Kind, Marker, PATIENCE, Queue, RawStream, State};
use crate::base::error::{Error, Result};
use crate::base::lock::{MutexGuard, rank};
use crate::base::{fault, process};
use crate::device::gpu;

/// How many of the program's calls a backlog holds before the next one waits. NVIDIA's driver
/// holds 1,021.
const MOST_CALLS: usize = 4096;

pub(super) enum Operation {
    /// With its share of a window.
    Gpu(Kind, usize, Box<dyn FnOnce(&gpu::Stream) -> Result + Send>),
    /// Is told whether all before it succeeded.
    Host(Box<dyn FnOnce(Result) -> Result + Send>),
    /// Is lent the HIP stream, and may block.
    Lend(Box<dyn FnOnce(RawStream) -> Result + Send>),
    /// The end of a loan that began before the backlog did.
    EndLoan,
    Wait(Arc<Marker>),
    Mark(Arc<Marker>),
    /// The end of a window that has to pass before HIP is given more.
    Pause(Arc<Marker>),
    /// The start of one of the program's calls, which may make many operations.
    Call,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Each with its position.
    operations: VecDeque<(Operation, u64)>,
    calls: usize,
}

impl Queue {
    /// Counts a call of the program's, and waits if the backlog has its fill of them.
    #[inline(always)]
    pub fn pace(&self) -> Result {
        if self.has_backlog.load(Ordering::Relaxed) { self.count_call() } else { Ok(()) }
    }

    #[cold]
    fn count_call(&self) -> Result {
        let calls = || self.state.lock().backlog.as_ref().map_or(0, |backlog| backlog.calls);
        if calls() >= MOST_CALLS {
            self.device.devices.wait_until(|| Ok(calls() < MOST_CALLS))?;
        }
        if let Some(backlog) = &mut self.state.lock().backlog
            && !matches!(backlog.operations.back(), Some((Operation::Call, _)))
        {
            backlog.operations.push_back((Operation::Call, 0));
            backlog.calls += 1;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn defer(&self, state: &mut State, operation: Operation, position: u64) -> Result {
        if state.backlog.is_none() {
            // A GPU's first stream makes HIP call the dynamic loader. Our caller may hold the
            // loader's lock, and go on to wait for the thread.
            if !gpu::Stream::has_been_made(self.device) {
                self.shared_stream(state)?;
            }
            let queue = self.this.upgrade().ok_or(Error::Unknown)?;
            process::spawn("cuprite-stream", move || queue.work_through_backlog())?;
            self.has_backlog.store(true, Ordering::Relaxed);
        }
        state.backlog.get_or_insert_default().operations.push_back((operation, position));
        Ok(())
    }

    fn work_through_backlog(&self) {
        let mut state = self.state.lock();
        while let Some((operation, position)) =
            state.backlog.as_mut().and_then(|backlog| backlog.operations.pop_front())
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
        self.has_backlog.store(false, Ordering::Relaxed);
    }

    fn await_admission(
        &self,
        state: &mut MutexGuard<rank::Queue, State>,
        kind: Kind,
        position: u64,
    ) -> Result {
        if self.admits(state, kind, position, false)? {
            return Ok(());
        }
        let start = Instant::now();
        let admitted = || {
            let insists = start.elapsed() > PATIENCE;
            self.admits(&mut self.state.lock(), kind, position, insists)
        };
        MutexGuard::unlocked(state, || self.device.devices.wait_until(admitted))
    }

    fn perform(
        &self,
        state: &mut MutexGuard<rank::Queue, State>,
        operation: Operation,
        position: u64,
    ) -> Result {
        match operation {
            Operation::Gpu(kind, load, issue) => {
                self.await_admission(state, kind, position)?;
                self.issue_paced(state, position, load, issue)
            }
            Operation::Lend(task) => {
                self.await_admission(state, Kind::Polls, position)?;
                let stream = self.begin_loan(state)?;
                let outcome = MutexGuard::unlocked(state, || task(stream));
                outcome.and(self.take_back(state, position))
            }
            Operation::EndLoan => self.take_back(state, position),
            Operation::Mark(marker) => self.issue_marker(state, &marker),
            Operation::Wait(marker) => {
                let passed = || {
                    let given = || self.issue_wait(&mut self.state.lock(), &marker, position);
                    Ok(marker.is_reached()? || given()?)
                };
                MutexGuard::unlocked(state, || self.device.devices.wait_until(passed))
            }
            Operation::Pause(marker) => MutexGuard::unlocked(state, || marker.wait()),
            Operation::Call => {
                state.backlog.iter_mut().for_each(|backlog| backlog.calls -= 1);
                Ok(())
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
