//! The life of the process: before `cuInit`, running, exiting, or a forked child.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::{Error, Result};

/// Zero while the driver can be used, and otherwise the code that every call returns.
static STATE: AtomicU32 = AtomicU32::new(Error::NotInitialized as u32);

/// Whether the driver, and so HIP, can be used now.
#[inline]
pub fn check() -> Result {
    match STATE.load(Ordering::Acquire) {
        0 => Ok(()),
        code => Err(Error::from_code(code).unwrap_or(Error::Unknown)),
    }
}

/// Opens the driver for use. Called once, after HIP has started.
pub fn start() {
    STATE.store(0, Ordering::Release);
}
