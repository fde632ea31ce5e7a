//! Stands in for cuBLAS, cuBLASLt, cuDNN and NVML, and wraps NVRTC.
//!
//! Programs link to small front libraries, one for each file in `exports/` (see `front.S`). On the
//! first call of a name, the front asks [`cuprite_resolve`] for the function. One implementation
//! thus serves CUDA 12 and 13, and only the driver API and one private table lie beneath it.

mod blas;
mod dnn;
mod driver;
mod edge;
mod lt;
mod nvml;
mod nvrtc;

use std::ffi::{CStr, c_char};

use guest::log;

use crate::edge::Function;

/// Finds a function by its name and the major version of the library that was asked.
type Find = fn(name: &str, major: u32) -> Option<Function>;

struct Library {
    /// The SONAME, up to its major version.
    stem: &'static str,
    find: Find,
    /// Stands for every function that `find` does not know.
    not_supported: extern "C" fn() -> u32,
}

extern "C" fn constant<const STATUS: u32>() -> u32 {
    STATUS
}

const LIBRARIES: [Library; 5] = [
    Library { stem: "libcublas.so.", find: blas::find, not_supported: constant::<{ blas::NOT_SUPPORTED }> },
    Library { stem: "libcublasLt.so.", find: lt::find, not_supported: constant::<{ blas::NOT_SUPPORTED }> },
    Library { stem: "libcudnn.so.", find: dnn::find, not_supported: constant::<{ dnn::NOT_SUPPORTED }> },
    Library { stem: "libnvidia-ml.so.", find: nvml::find, not_supported: constant::<{ nvml::NOT_SUPPORTED }> },
    Library { stem: "libnvrtc.so.", find: nvrtc::find, not_supported: constant::<{ nvrtc::INTERNAL_ERROR }> },
];

/// The function `name` of the library `soname`; never null.
///
/// # Safety
/// Both arguments are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuprite_resolve(soname: *const c_char, name: *const c_char) -> Function {
    // SAFETY: the caller's contract.
    let [soname, name] = [soname, name].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    log::level(); // The first use starts the log.
    let mut missing: extern "C" fn() -> u32 = constant::<{ u32::MAX }>;
    for library in &LIBRARIES {
        let Some(Ok(major)) = soname.strip_prefix(library.stem).map(str::parse) else { continue };
        if let Ok(Some(function)) = std::panic::catch_unwind(|| (library.find)(&name, major)) {
            return function;
        }
        missing = library.not_supported;
    }
    log::once(format!("{name} of {soname} is not supported; docs/libraries.md lists what is"));
    missing as Function
}
