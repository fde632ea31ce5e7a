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
mod missing;
mod nvml;
mod nvrtc;

use std::ffi::{CStr, c_char};

use guest::descriptors::Shortage;
use guest::log;

use crate::edge::Function;

/// Finds a function by its name and the major version of the library that was asked.
type Find = fn(name: &str, major: u32) -> Option<Function>;

struct Library {
    /// The SONAME, up to its major version.
    stem: &'static str,
    find: Find,
    /// Stands for every function that `find` does not know.
    not_supported: Stub,
    /// Takes its place for a routine, in a library that has routines: see [`missing`].
    refused: Option<Stub>,
}

type Stub = extern "C" fn() -> u32;

extern "C" fn constant<const STATUS: u32>() -> u32 {
    STATUS
}

extern "C" fn refused<const STATUS: u32>() -> u32 {
    edge::guarded((), driver::refuse);
    STATUS
}

const fn library<const STATUS: u32>(stem: &'static str, find: Find, computes: bool) -> Library {
    let refused = if computes { Some(refused::<STATUS> as Stub) } else { None };
    Library { stem, find, not_supported: constant::<STATUS>, refused }
}

const LIBRARIES: [Library; 5] = [
    library::<{ blas::NOT_SUPPORTED }>("libcublas.so.", blas::find, true),
    library::<{ blas::NOT_SUPPORTED }>("libcublasLt.so.", lt::find, true),
    library::<{ dnn::NOT_SUPPORTED }>("libcudnn.so.", dnn::find, true),
    library::<{ nvml::NOT_SUPPORTED }>("libnvidia-ml.so.", nvml::find, false),
    library::<{ nvrtc::INTERNAL_ERROR }>("libnvrtc.so.", nvrtc::find, false),
];

/// A front gets this in two registers.
#[repr(C)]
pub struct Resolved {
    /// Never null.
    function: Function,
    /// Whether the front may remember it. With no descriptor free, a file only seems to be missing.
    lasting: bool,
}

/// The function `name` of the library `soname`.
///
/// # Safety
/// Both arguments are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuprite_resolve(soname: *const c_char, name: *const c_char) -> Resolved {
    // SAFETY: the caller's contract.
    let [soname, name] = [soname, name].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    log::level(); // The first use starts the log.
    let lasting = Shortage::now(1).is_none();
    let mut stub: Stub = constant::<{ u32::MAX }>;
    let mut consequence = "";
    for library in &LIBRARIES {
        let Some(Ok(major)) = soname.strip_prefix(library.stem).map(str::parse) else { continue };
        if let Ok(Some(function)) = std::panic::catch_unwind(|| (library.find)(&name, major)) {
            return Resolved { function, lasting };
        }
        (stub, consequence) = match library.refused.filter(|_| missing::is_routine(&name)) {
            Some(refused) => (refused, driver::STICKY),
            None => (library.not_supported, ""),
        };
    }
    log::once(format!(
        "{name} of {soname} is not supported{consequence}; docs/reference/libraries.md lists what is supported"
    ));
    Resolved { function: stub as Function, lasting }
}
