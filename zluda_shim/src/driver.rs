//! Start-up: loads HIP and finds the GPUs.

use std::sync::OnceLock;

use guest::descriptors::{self, Shortage};
use hip_bindings::{Hip, OpenError};

use crate::error::{Error, Result};
use crate::{adjustments, device, log, process};

/// The CUDA version that we report: that of the newest functions in `symbols.txt`.
pub const VERSION: u32 = 13020;

/// Enough for HIP to load its libraries and open a few GPUs, and for our spare ones.
const DESCRIPTORS_TO_START: usize = 14 + descriptors::SPARE_COUNT;

/// Starts the driver on the first call; later calls repeat a failure, unless it was for want of
/// descriptors.
pub fn init() -> Result {
    static STARTED: OnceLock<Result> = OnceLock::new();
    if STARTED.get().is_none() {
        // Starting needs the dynamic loader's lock. A constructor that holds it may be about to call
        // us too, so we wait for it here, where we keep nobody else waiting.
        guest::objects::own();
        // HIP can be started only once, and would blame its installation or the GPU.
        if let Some(shortage) = Shortage::now(DESCRIPTORS_TO_START) {
            log::once(format_args!("cuInit failed: {shortage}"));
            return Err(Error::OperatingSystem);
        }
    }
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
    descriptors::keep_spare();
    process::start();
    Ok(())
}

/// The runtime, once [`init`] has succeeded.
pub fn hip() -> Result<Hip> {
    device::all().first().map(|device| device.gpu.hip()).ok_or(Error::NotInitialized)
}
