//! Answers the fronts.
//!
//! Programs link to a small front library for each SONAME (see `front.S`). On the first call of a
//! name, the front asks [`cuprite_resolve`] for the function. One implementation thus serves CUDA 12
//! and 13, and a process that calls no library never loads this code.

use std::ffi::{CStr, c_char, c_void};

use guest::descriptors::Shortage;
use guest::log;
use nvidia_tools::search::Found;

use super::driver::STICKY;

/// The address of an `extern "C"` function.
type Function = *const c_void;

/// One name of a library.
pub struct Export {
    pub name: &'static str,
    /// The one major version that it is for, unless it is for all.
    pub only_in: Option<u32>,
    pub body: Body,
}

/// A stub returns the right kind of nothing for the function that it stands for.
pub enum Body {
    Written(Function),
    /// The function `name` of NVIDIA's library, which `library` loads.
    Original {
        name: &'static str,
        library: fn(major: u32) -> Option<&'static Found>,
        stub: Function,
    },
    Missing {
        stub: Function,
        is_routine: bool,
    },
}

// `LIBRARIES`: each SONAME, with its major version and its exports.
include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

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
    Resolved { function: c_edge::guarded(&name, unknown as Function, || find(&soname, &name)), lasting }
}

fn find(soname: &str, name: &str) -> Function {
    if soname.starts_with("libnccl")
        && let Some(function) = crate::nccl::engine::meant_by_hip_program(name)
    {
        return function;
    }
    let missing = |stub: Function, consequence: &str| {
        log::once(format!(
            "{name} of {soname} is not supported{consequence}; docs/reference/libraries.md lists what is supported"
        ));
        stub
    };
    let found = LIBRARIES.iter().find(|library| library.0 == soname).and_then(|&(_, major, exports)| {
        let is_wanted = |export: &&Export| export.name == name && export.only_in.is_none_or(|only| only == major);
        Some((major, exports.iter().find(is_wanted)?))
    });
    let Some((major, export)) = found else { return missing(unknown as Function, "") };
    match export.body {
        Body::Written(function) => function,
        Body::Missing { stub, is_routine } => missing(stub, if is_routine { STICKY } else { "" }),
        Body::Original { name, library, stub } => {
            let Some(library) = library(major) else { return stub };
            // SAFETY: the address is only handed on, to a caller that knows the signature.
            unsafe { library.function(name) }.unwrap_or_else(|| missing(stub, ""))
        }
    }
}

/// For a name that only a front of another release of Cuprite has.
extern "C" fn unknown() -> u32 {
    u32::MAX
}
