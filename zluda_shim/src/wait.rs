//! Waiting for the GPU.
//!
//! After a fault HIP's blocking calls never return. So we wait by polling, and every wait ends
//! when the fault flag is raised or the process starts to exit.

use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::{context, fault};

/// A sleep lasts at least about this long, so shorter waits only yield.
const SPIN: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// Waits until `done`, then reports what kernels have printed or asserted.
pub fn until(mut done: impl FnMut() -> Result<bool>) -> Result {
    let mut start = None;
    loop {
        fault::check()?;
        if done()? {
            return context::serve_kernels();
        }
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if waited < SPIN {
            thread::yield_now();
        } else {
            // A thread that fails an assertion may leave the others of its kernel waiting for it.
            context::serve_kernels()?;
            // Oversleeping then costs a small share of the time already spent.
            thread::sleep((waited / 16).min(LONGEST_SLEEP));
        }
    }
}

/// As [`until`], for a wait that CUDA does not have. After `patience` it gives up, if any stream may
/// be waiting for what the program does next.
pub fn unless_held_up(patience: Duration, mut done: impl FnMut() -> Result<bool>) -> Result {
    let start = Instant::now();
    until(|| Ok(done()? || (start.elapsed() >= patience && context::may_be_held_up()?)))
}

/// Answers a query: `NOT_READY` unless `done`.
pub fn poll(done: Result<bool>) -> Result {
    let done = done?;
    context::serve_kernels()?;
    if done { Ok(()) } else { Err(Error::NotReady) }
}

/// Drops an object for which HIP waits until the GPU is idle, on a thread that we can afford to
/// lose. Seeing the GPU idle first would not do: another thread may launch a kernel that faults.
pub fn drop_blocking(object: impl Send + 'static) {
    if let Some(helper) = drop_elsewhere(object) {
        let _ = until(|| Ok(helper.is_finished()));
    }
}

/// As [`drop_blocking`], for a call.
pub fn call_blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let helper = spawn("cuprite-call", call)?;
    until(|| Ok(helper.is_finished()))?;
    helper.join().or(Err(Error::Unknown))
}

/// As [`drop_blocking`], without waiting.
pub fn drop_elsewhere(object: impl Send + 'static) -> Option<thread::JoinHandle<()>> {
    fault::check().and_then(|()| spawn("cuprite-free", move || drop(object))).ok()
}

pub fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> Result<thread::JoinHandle<T>> {
    // Host functions run on these threads, and expect the stack of an ordinary C thread.
    let builder = thread::Builder::new().name(name.into()).stack_size(8 << 20);
    builder.spawn(body).map_err(|_| Error::OperatingSystem)
}
