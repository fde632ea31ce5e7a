//! The threads that wait for compilations which no launch waits for.
//!
//! A job touches neither HIP nor the program's memory, so nothing has to wait for it: not the
//! unloading of a module, not the end of a context, and not exit.

use std::collections::VecDeque;

use crate::base::lock::{Mutex, rank};
use crate::base::process;

type Job = Box<dyn FnOnce() + Send>;

/// Jobs that run one at a time, on a thread that lasts only while there are any.
pub struct Background(Mutex<rank::Background, Jobs>);

struct Jobs {
    waiting: VecDeque<Job>,
    has_thread: bool,
}

impl Background {
    pub const fn new() -> Self {
        Self(Mutex::new(Jobs { waiting: VecDeque::new(), has_thread: false }))
    }

    /// If no thread can be started, the job waits for the next one's.
    pub fn add(&'static self, job: impl FnOnce() + Send + 'static) {
        let mut jobs = self.0.lock();
        jobs.waiting.push_back(Box::new(job));
        if !jobs.has_thread {
            jobs.has_thread = process::spawn("cuprite-compile", || self.work()).is_ok();
        }
    }

    fn work(&self) {
        while let Some(job) = self.next() {
            job();
        }
    }

    fn next(&self) -> Option<Job> {
        let mut jobs = self.0.lock();
        let job = jobs.waiting.pop_front().filter(|_| process::check().is_ok());
        jobs.has_thread = job.is_some();
        job
    }
}
