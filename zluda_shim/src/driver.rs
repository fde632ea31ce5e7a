//! Start-up: loads HIP and finds the GPUs.

use std::sync::OnceLock;

use hip_bindings::{Hip, OpenError};

use crate::error::{Error, Result};
use crate::{adjustments, device, log, process};

/// The CUDA version that we report: that of the newest functions in `symbols.txt`.
pub const VERSION: u32 = 13020;

/// Starts the driver on the first call; later calls repeat a failure.
pub fn init() -> Result {
    static STARTED: OnceLock<Result> = OnceLock::new();
    (*STARTED.get_or_init(start))?;
    process::check()
}

fn start() -> Result {
    let selection = device::Selection::from_environment()?;
    if selection.hides_everything() {
        return Err(Error::NoDevice);
    }
    // Before HIP starts threads, since an adjustment may set a variable.
    adjustments::apply();
    let hip = Hip::open().map_err(|error| {
        log::once(&error);
        // Programs that can fall back to the CPU do so on this code.
        if matches!(error, OpenError::Failed(_)) { Error::NotInitialized } else { Error::NoDevice }
    })?;
    device::enumerate(hip, &selection)?;
    process::start();
    Ok(())
}

/// The runtime, once [`init`] has succeeded.
pub fn hip() -> Result<Hip> {
    device::all().first().map(|device| device.gpu.hip()).ok_or(Error::NotInitialized)
}
