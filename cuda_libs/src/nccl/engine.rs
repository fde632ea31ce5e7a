//! The process's RCCL, or the reason why it has none.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_bindings::rccl::{self, ADVICE, Installed, Rccl};
use once_cell::sync::OnceCell;

use super::status::{Error, Result};
use crate::edge::driver;

static INSTALLED: OnceCell<Installed> = OnceCell::new();
static LOADED: OnceCell<Rccl> = OnceCell::new();
/// Whether we have begun to load it.
static IS_OURS: AtomicBool = AtomicBool::new(false);

pub fn loaded() -> Option<&'static Rccl> {
    LOADED.get()
}

/// RCCL, if it can run on a device. Otherwise, why not.
pub fn find(device: i32) -> std::result::Result<&'static Rccl, String> {
    let (architectures, hip) = driver::device_target(device).map_err(|error| error.to_string())?;
    let installed = INSTALLED.get_or_try_init(|| Installed::beside(&hip))?;
    installed.serves(&architectures)?;
    LOADED.get_or_try_init(|| {
        IS_OURS.store(true, Ordering::Release);
        let rccl = installed.load()?;
        tracing::info!("NCCL: uses {} (NCCL {})", installed.file.display(), rccl.version());
        Ok(rccl)
    })
}

/// As [`find`], for a communicator that cannot do without.
pub fn require(device: i32) -> Result<&'static Rccl> {
    find(device).map_err(|reason| unavailable(&reason))
}

pub fn unavailable(reason: &str) -> Error {
    Error::SYSTEM.told(format_args!("NCCL needs AMD's RCCL for more than one rank, but {reason}; {ADVICE}"))
}

/// A HIP program that links RCCL finds our names first when the driver is preloaded. Its streams
/// are not CUDA's, so it gets the function that it meant.
pub fn meant_by_hip_program(name: &str) -> Option<*const c_void> {
    let is_cuda = IS_OURS.load(Ordering::Acquire) || cuda_client::has_started();
    if is_cuda { None } else { rccl::function_of_loaded(name) }
}
