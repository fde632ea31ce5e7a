//! The fault flag. Once a kernel has failed or we have refused to run one, every call that needs
//! the GPU returns its error and HIP is not called again. As with NVIDIA's driver, not even a
//! reset clears it.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::{Error, Result};
use crate::memory::provenance;
use crate::{context, driver, log, process};

static FAULT: AtomicU32 = AtomicU32::new(0);

/// Whether the GPU can be used.
#[inline]
pub fn check() -> Result {
    process::check()?;
    match FAULT.load(Ordering::Acquire) {
        0 => Ok(()),
        code => Err(Error::from_code(code).unwrap_or(Error::Unknown)),
    }
}

/// Makes `error` sticky, unless an earlier one is.
pub fn raise(error: Error) {
    let _ = FAULT.compare_exchange(0, error as u32, Ordering::Release, Ordering::Relaxed);
    let _ = driver::hip().map(hip_bindings::Hip::close);
}

/// Refuses work that NVIDIA's driver would have done, and says why. Programs do not check calls
/// that never fail there, and would go on to read what was not written, so the error is sticky.
#[cold]
pub fn refuse(error: Error, reason: impl Display) -> Error {
    log::once(reason);
    raise(error);
    error
}

/// Explains and raises a GPU page fault. Runs on a thread of HIP's.
pub fn bad_access(address: u64) {
    // A thread that has failed an assertion can make others go astray: its error comes first.
    context::drain_services();
    if FAULT.load(Ordering::Acquire) != 0 {
        return;
    }
    let kernels = context::kernels_in_flight();
    let kernels = if kernels.is_empty() { "none".into() } else { kernels.join("; ") };
    log::once(format_args!(
        "illegal GPU memory access at {address:#x}, {}. Kernels in flight: {kernels}. \
         CUDA_LAUNCH_BLOCKING=1 stops at the launch that causes it",
        provenance::read().explain(address)
    ));
    raise(Error::IllegalAddress);
}
