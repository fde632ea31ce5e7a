//! Lends a queue's HIP stream to a library whose kernels poll, and whose calls may block.
//!
//! The queue is not locked during a loan, since the library may be waiting for another thread of
//! the program's. It only keeps its channel. Work that other threads submit meanwhile is concurrent
//! with the library's call, so either order is right.

use std::ffi::c_void;

use super::backlog::Operation;
use super::{Kind, Queue, State};
use crate::base::error::Result;
use crate::base::lock::{MutexGuard, rank};

/// A `hipStream_t`.
pub type RawStream = *mut c_void;

impl Queue {
    /// The HIP stream, if it can be given a kernel that polls now. [`Self::end_loan`] must follow.
    pub fn lend(&self) -> Result<Option<RawStream>> {
        let state = &mut self.state.lock();
        if state.backlog.is_some() || !self.admits(state, Kind::Polls, self.submitted(), false)? {
            return Ok(None);
        }
        self.begin_loan(state).map(Some)
    }

    /// Counts what the borrower has put in the stream as one operation.
    pub fn end_loan(&self) -> Result {
        let mut state = self.state.lock();
        let position = self.next_position();
        match state.backlog {
            Some(_) => self.defer(&mut state, Operation::EndLoan, position),
            None => self.take_back(&mut state, position),
        }
    }

    /// Lends the HIP stream to `task` on another thread, once all before it has been given to HIP.
    pub fn lend_later(&self, task: impl FnOnce(RawStream) -> Result + Send + 'static) -> Result {
        let mut state = self.state.lock();
        self.defer(&mut state, Operation::Lend(Box::new(task)), self.next_position())
    }

    pub(super) fn begin_loan(&self, state: &mut State) -> Result<RawStream> {
        let stream = self.present_stream(state)?.lend()?.as_raw();
        state.loans += 1;
        Ok(stream)
    }

    pub(super) fn take_back(
        &self,
        state: &mut MutexGuard<rank::Queue, State>,
        position: u64,
    ) -> Result {
        state.loans -= 1;
        state.last_wait = position;
        self.issue_paced(state, position, 1, |_| Ok(()))
    }
}
