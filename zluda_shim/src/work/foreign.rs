//! Work that another library gives to HIP itself, in its turn in one of our streams.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use cuda_types::private::HipTask;

use super::Stream;
use crate::base::error::{Error, Result};
use crate::base::fault;
use crate::base::lock::{Mutex, rank};
use crate::device::gpu;
use crate::device::queue::Queue;

/// A library's work, released exactly once.
pub struct Foreign {
    task: HipTask,
    release: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
}

// SAFETY: `new`'s contract lets any thread run the task.
unsafe impl Send for Foreign {}

impl Foreign {
    /// # Safety
    /// Any thread must be able to call `task` once, and then `release`, with `data`.
    pub unsafe fn new(
        task: HipTask,
        release: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
    ) -> Self {
        Self { task, release, data }
    }

    pub fn submit(self, stream: &Stream) -> Result {
        let queue = stream.ordered_queue()?;
        let slot = stream.set.scheduler.foreign_slots.of(queue);
        queue.on_gpu(move |stream| self.run(stream, slot))
    }

    fn run(self, stream: &gpu::Stream, slot: usize) -> Result {
        let stream = stream.lend_selected()?;
        // SAFETY: `new`'s contract.
        if !unsafe { (self.task)(stream.as_raw(), slot, self.data) } {
            fault::raise(Error::LaunchFailed);
        }
        fault::check()
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: `new`'s contract.
        unsafe { (self.release)(self.data) }
    }
}

/// Small numbers for queues, by which a library finds what it keeps for each.
pub(super) struct Slots(Mutex<rank::ForeignSlots, Vec<Weak<Queue>>>);

impl Slots {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// A queue lives until its work has finished, so its slot is free once it is gone.
    fn of(&self, queue: &Arc<Queue>) -> usize {
        let mut owners = self.0.lock();
        if let Some(slot) = owners.iter().position(|owner| owner.as_ptr() == Arc::as_ptr(queue)) {
            return slot;
        }
        let slot =
            owners.iter().position(|owner| owner.strong_count() == 0).unwrap_or(owners.len());
        if slot == owners.len() {
            owners.push(Weak::new());
        }
        owners[slot] = Arc::downgrade(queue);
        slot
    }
}
