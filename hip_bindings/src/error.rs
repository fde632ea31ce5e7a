//! What can go wrong, in starting HIP and in calling it.

use std::path::PathBuf;

use crate::{Version, sys};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A HIP call that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{call} failed: {name}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The HIP function.
    pub call: &'static str,
    /// HIP's name for the error, or our own words.
    pub name: &'static str,
}

/// The failures that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidValue,
    OutOfMemory,
    NotReady,
    NotFound,
    /// This HIP, kernel driver or GPU lacks the feature.
    NotSupported,
    /// The code object is malformed or made for another GPU.
    InvalidImage,
    OutOfResources,
    /// A kernel touched a bad address.
    IllegalAddress,
    /// A kernel trapped.
    LaunchFailure,
    /// HIP is no longer called: see [`crate::Hip::close`].
    Closed,
    /// Any other, with HIP's code.
    Other(u32),
}

impl ErrorKind {
    pub(crate) fn of(code: sys::hipError_t) -> Self {
        match code {
            sys::hipErrorInvalidValue | sys::hipErrorInvalidConfiguration => Self::InvalidValue,
            sys::hipErrorOutOfMemory => Self::OutOfMemory,
            sys::hipErrorNotReady => Self::NotReady,
            sys::hipErrorNotFound => Self::NotFound,
            sys::hipErrorNotSupported => Self::NotSupported,
            // Up to 6.0, a code object for another GPU gives the last of these.
            sys::hipErrorInvalidImage
            | sys::hipErrorNoBinaryForGpu
            | sys::hipErrorSharedObjectInitFailed => Self::InvalidImage,
            sys::hipErrorLaunchOutOfResources => Self::OutOfResources,
            sys::hipErrorIllegalAddress => Self::IllegalAddress,
            sys::hipErrorLaunchFailure => Self::LaunchFailure,
            other => Self::Other(other),
        }
    }
}

/// Turns the result of a query into whether the work is complete.
pub(crate) fn completed(query: Result<()>) -> Result<bool> {
    match query {
        Ok(()) => Ok(true),
        Err(error) if error.kind == ErrorKind::NotReady => Ok(false),
        Err(error) => Err(error),
    }
}

/// Why HIP could not be started. Each message is one line, and says what to do.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "AMD's HIP runtime (libamdhip64.so.7, .6 or .5) is not in {searched}; \
         install ROCm 5.7 or later, or set CUPRITE_HIP to the prefix that holds it"
    )]
    NotFound { searched: String },
    #[error(
        "cannot load {}: {reason}; repair that ROCm, or set CUPRITE_HIP to another's prefix",
        path.display()
    )]
    Unloadable { path: PathBuf, reason: String },
    #[error("{} is HIP {version}; install ROCm 5.7 or later", path.display())]
    TooOld { path: PathBuf, version: Version },
    #[error("no AMD GPU is available: {reason}; `cuprite doctor` says more")]
    NoDevice { reason: &'static str, path: PathBuf, version: Version },
    #[error("HIP did not start: {0}; run with AMD_LOG_LEVEL=3 to see why")]
    Failed(#[from] Error),
}
