//! The life of the process: before `cuInit`, running, exiting, or a forked child.
//!
//! The state is in atomics, since the handler of a fork may take no lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use hip_bindings::Hip;

use super::error::{Error, Result};

/// Zero while the driver can be used, and otherwise the code that every call returns.
static STATE: AtomicU32 = AtomicU32::new(Error::NotInitialized as u32);
static HIP: OnceLock<Hip> = OnceLock::new();

/// Whether the driver, and so HIP, can be used now.
#[inline]
pub fn check() -> Result {
    match STATE.load(Ordering::Acquire) {
        0 => Ok(()),
        code => Err(Error::from_code(code).unwrap_or(Error::Unknown)),
    }
}

/// Opens the driver for use, once HIP has started.
pub fn open(hip: Hip) {
    HIP.get_or_init(|| hip);
    STATE.store(0, Ordering::Release);
}

/// Makes every later call return `error`.
pub fn close(error: Error) {
    STATE.store(error as u32, Ordering::Release);
}

/// The runtime, once the driver has been opened.
pub fn hip() -> Result<Hip> {
    HIP.get().copied().ok_or(Error::NotInitialized)
}

/// Stops all further calls to HIP.
pub fn close_hip() {
    let _ = hip().map(Hip::close);
}

/// Starts a thread of the driver's.
pub fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> Result<thread::JoinHandle<T>> {
    // Host functions run on these threads, and expect the stack of an ordinary C thread.
    let builder = thread::Builder::new().name(name.into()).stack_size(8 << 20);
    builder.spawn(body).map_err(|_| Error::OperatingSystem)
}
