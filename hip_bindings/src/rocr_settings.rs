//! The environment as ROCr, the runtime beneath HIP, sees it.
//!
//! ROCr takes its settings only from variables. We answer its calls of `getenv` and leave the
//! environment alone, so that other threads and the program's children see what the user set.

use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use crate::{Sharing, loader, releases, scratch, sharing, topology};

/// Makes ROCr take a GPU for another, and we would then count on registers and instructions that it
/// lacks. With a suffix it applies to one GPU.
pub const GFX_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The second is ROCr's interface to the kernel driver, where that is not linked into it.
const LIBRARIES: [&str; 2] = [loader::ROCR, "libhsakmt.so"];

/// Whether copies must be made by kernels, and not by the copy engines.
static AVOIDS_SDMA: OnceLock<bool> = OnceLock::new();

unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller passes a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        name if name.starts_with(GFX_OVERRIDE.as_bytes()) => std::ptr::null(),
        b"HSA_ENABLE_IPC_MODE_LEGACY" if *sharing::OFFERED == Some(Sharing::ByDmaBuf) => {
            c"0".as_ptr()
        }
        b"HSA_ENABLE_SDMA" if AVOIDS_SDMA.get() == Some(&true) => c"0".as_ptr(),
        name if name == scratch::LIMIT_VARIABLE.as_bytes() => scratch::LIMIT.1.as_ptr(),
        // SAFETY: likewise.
        _ => unsafe { libc::getenv(name) },
    }
}

/// Asking HIP for its version would start it, so that is read from its file's name.
fn hangs_in_copies(hip: &Path) -> bool {
    let (release, architecture) = releases::HANGS_IN_COPIES;
    let is_release = |file: PathBuf| file.to_string_lossy().contains(&format!(".so.{release}."));
    hip.canonicalize().is_ok_and(is_release)
        && topology::gpus().into_iter().flatten().any(|gpu| gpu.architecture() == architecture)
}

/// To be called when HIP is loaded from this file, and has not started.
pub(crate) fn steer(hip: &Path) {
    AVOIDS_SDMA.get_or_init(|| hangs_in_copies(hip));
    // Later the process may have no descriptor left to ask with.
    LazyLock::force(&sharing::OFFERED);
    LazyLock::force(&scratch::LIMIT);
    // SAFETY: `getenv` has the import's type and does its job, and we are never unloaded.
    unsafe { loader::rebind(&LIBRARIES, &[c"getenv"], getenv as *const ()) }
}
