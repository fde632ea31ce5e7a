//! Waiting for the GPU.
//!
//! After a fault HIP's blocking calls never return. So we wait by polling, and every wait ends
//! when the fault flag is raised or the process starts to exit.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use super::queue::all_reached;
use super::{Device, Devices, Scope};
use crate::base::error::{Error, Result};
use crate::base::{fault, process};

const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// A sleep lasts at least about this long, so shorter waits only yield.
const SHORT_SPIN: Duration = Duration::from_micros(100);

/// How a wait trades the CPU's time against noticing soon.
#[derive(Clone, Copy)]
pub struct Pace {
    spin: Duration,
    /// After that it sleeps for the time waited so far, divided by this.
    divisor: u32,
}

impl Pace {
    /// For the program's own waits. CUDA spins for ever, but from here on sleeping costs under 2%.
    pub const EAGER: Self = Self { spin: Duration::from_millis(4), divisor: 64 };
    /// For the driver's, and if the program has asked for waits that block.
    pub const THRIFTY: Self = Self { spin: SHORT_SPIN, divisor: 16 };
}

impl Device {
    /// That of the program's waits for this GPU's work.
    pub fn pace(&self) -> Pace {
        if self.waits_block.load(Ordering::Relaxed) { Pace::THRIFTY } else { Pace::EAGER }
    }

    pub fn set_waits_block(&self, blocks: bool) {
        self.waits_block.store(blocks, Ordering::Relaxed);
    }
}

impl Devices {
    /// Waits until `done`, then reports what kernels have printed or asserted.
    pub fn wait_until(&self, done: impl FnMut() -> Result<bool>) -> Result {
        self.wait_at(Pace::THRIFTY, done)
    }

    pub fn wait_at(&self, pace: Pace, mut done: impl FnMut() -> Result<bool>) -> Result {
        let (mut start, mut spin) = (None, pace.spin);
        loop {
            fault::check()?;
            if done()? {
                return self.serve_kernels();
            }
            let start = start.get_or_insert_with(Instant::now);
            let waited = start.elapsed();
            if waited < spin {
                thread::yield_now();
                // Another thread has had a use for this core, and it may be the one that we wait for.
                if start.elapsed() > waited + SHORT_SPIN {
                    spin = Duration::ZERO;
                }
            } else {
                // A thread that fails an assertion may leave the rest of its kernel waiting for it.
                self.serve_kernels()?;
                // Oversleeping then costs a small share of the time already spent.
                thread::sleep((waited / pace.divisor).min(LONGEST_SLEEP));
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
