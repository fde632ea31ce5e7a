//! Work that a library gives to HIP itself, and that waits for other GPUs: a collective.
//!
//! It is a value, so a graph can hold it, and the library is called again at each launch.

use std::sync::Arc;

use cuda_types::private::HipJob;

use crate::base::error::{Error, Result};
use crate::base::fault;
use crate::device::queue::{Queue, RawStream};

/// Is released when no stream or graph has it any more.
pub struct Job(HipJob);

// SAFETY: `new`'s contract lets any thread call the job's functions.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    /// # Safety
    /// Any thread must be able to call its functions, as [`HipJob`] describes.
    pub unsafe fn new(job: HipJob) -> Self {
        Self(job)
    }

    pub(super) fn run(self: Arc<Self>, queue: &Queue) -> Result {
        // SAFETY: `new`'s contract.
        let number = Some(unsafe { (self.0.queued)(self.0.data) });
        let mut turn = Turn { job: self, number };
        queue.lend_later(move |stream| {
            if !turn.take(stream) {
                fault::raise(Error::LaunchFailed);
            }
            fault::check()
        })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: `new`'s contract.
        unsafe { (self.0.release)(self.0.data) }
    }
}

/// One place of a job in a queue. The library hears of its end, even if it is never reached.
struct Turn {
    job: Arc<Job>,
    /// `Some` until then.
    number: Option<u64>,
}

impl Turn {
    fn take(&mut self, stream: RawStream) -> bool {
        let HipJob { run, data, .. } = self.job.0;
        // SAFETY: `Job::new`'s contract.
        self.number.take().is_none_or(|number| unsafe { run(data, number, stream) })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.take(std::ptr::null_mut());
    }
}
