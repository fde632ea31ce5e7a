//! Waiting for the GPU.
//!
//! After a fault HIP's blocking calls never return. So we wait by polling, and every wait ends
//! when the fault flag is raised or the process starts to exit.

use std::thread;
use std::time::{Duration, Instant};

use super::queue::all_reached;
use super::{Devices, Scope};
use crate::base::error::{Error, Result};
use crate::base::{fault, process};

/// A sleep lasts at least about this long, so shorter waits only yield.
const SPIN: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

impl Devices {
    /// Waits until `done`, then reports what kernels have printed or asserted.
    pub fn wait_until(&self, mut done: impl FnMut() -> Result<bool>) -> Result {
        let mut start = None;
        loop {
            fault::check()?;
            if done()? {
                return self.serve_kernels();
            }
            let waited = start.get_or_insert_with(Instant::now).elapsed();
            if waited < SPIN {
                thread::yield_now();
            } else {
                // A thread that fails an assertion may leave the rest of its kernel waiting for it.
                self.serve_kernels()?;
                // Oversleeping then costs a small share of the time already spent.
                thread::sleep((waited / 16).min(LONGEST_SLEEP));
            }
        }
    }

    /// As [`Self::wait_until`], for a wait that CUDA does not have. After `patience` it gives up,
    /// if any stream may be waiting for what the program does next.
    pub fn wait_unless_held_up(
        &self,
        patience: Duration,
        mut done: impl FnMut() -> Result<bool>,
    ) -> Result {
        let start = Instant::now();
        self.wait_until(|| {
            Ok(done()? || (start.elapsed() >= patience && self.workload.may_be_held_up()?))
        })
    }

    /// Waits for the work that the program's streams hold now.
    pub fn finish(&self, scope: Scope) -> Result {
        let markers = self.workload.markers(scope)?;
        self.wait_until(|| all_reached(&markers))
    }

    /// As [`Self::finish`], where NVIDIA's driver does not wait. Work that may be waiting for the
    /// caller is given a second, for the sake of programs that count on a wait all the same.
    pub fn let_finish(&self, scope: Scope) -> Result {
        let markers = self.workload.markers(scope)?;
        self.wait_unless_held_up(Duration::from_secs(1), || all_reached(&markers))
    }

    /// Answers a query: `NOT_READY` unless `done`.
    pub fn poll(&self, done: Result<bool>) -> Result {
        let done = done?;
        self.serve_kernels()?;
        if done { Ok(()) } else { Err(Error::NotReady) }
    }

    /// Drops an object for which HIP waits until the GPU is idle, on a thread that we can afford to
    /// lose. Seeing the GPU idle first would not do: another thread may launch a kernel that
    /// faults.
    pub fn drop_blocking(&self, object: impl Send + 'static) {
        if let Some(helper) = drop_elsewhere(object) {
            let _ = self.wait_until(|| Ok(helper.is_finished()));
        }
    }

    /// As [`Self::drop_blocking`], for a call.
    pub fn call_blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let helper = process::spawn("cuprite-call", call)?;
        self.wait_until(|| Ok(helper.is_finished()))?;
        helper.join().or(Err(Error::Unknown))
    }

    /// Reads what kernels have written, while the GPU can be used; gives the reason if it cannot.
    fn serve_kernels(&self) -> Result {
        fault::check().map(|()| self.mailboxes.drain()).and_then(|()| fault::check())
    }
}

/// As [`Devices::drop_blocking`], without waiting.
pub fn drop_elsewhere(object: impl Send + 'static) -> Option<thread::JoinHandle<()>> {
    fault::check().and_then(|()| process::spawn("cuprite-free", move || drop(object))).ok()
}
