//! `cublasStatus_t`, which cuBLAS and cuBLASLt share.

use std::ffi::{CStr, c_char};

use guest::log;

use crate::driver;
use crate::edge::guarded;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u32)]
        #[allow(dead_code, reason = "some are only ever described")]
        pub enum Status {
            $($variant = $code,)*
            /// Ours alone: see [`lacking`]. [`call`] never lets it out.
            Lacking,
        }

        fn describe(code: u32) -> [&'static CStr; 2] {
            match code {
                $($code => [$name, $meaning],)*
                _ => [c"<unknown>"; 2],
            }
        }
    };
}

statuses! {
    Success = 0, c"CUBLAS_STATUS_SUCCESS", c"success";
    NotInitialized = 1, c"CUBLAS_STATUS_NOT_INITIALIZED", c"the library was not initialized";
    AllocFailed = 3, c"CUBLAS_STATUS_ALLOC_FAILED", c"the resource allocation failed";
    InvalidValue = 7, c"CUBLAS_STATUS_INVALID_VALUE", c"a parameter has an invalid value";
    ArchMismatch = 8, c"CUBLAS_STATUS_ARCH_MISMATCH", c"the device lacks a feature that the function needs";
    MappingError = 11, c"CUBLAS_STATUS_MAPPING_ERROR", c"an access to GPU memory failed";
    ExecutionFailed = 13, c"CUBLAS_STATUS_EXECUTION_FAILED", c"the function failed to launch on the GPU";
    InternalError = 14, c"CUBLAS_STATUS_INTERNAL_ERROR", c"an internal operation failed";
    NotSupported = 15, c"CUBLAS_STATUS_NOT_SUPPORTED", c"the requested functionality is not supported";
    LicenseError = 16, c"CUBLAS_STATUS_LICENSE_ERROR", c"a license check failed";
}

pub type Result<T = ()> = std::result::Result<T, Status>;

impl From<driver::Error> for Status {
    fn from(error: driver::Error) -> Self {
        match error {
            driver::OUT_OF_MEMORY => Self::AllocFailed,
            // Our kernel could not be compiled, and the driver has said why. NVIDIA's need not be.
            driver::OPERATING_SYSTEM => Self::Lacking,
            _ => Self::ExecutionFailed,
        }
    }
}

/// Runs the body of an entry point. A failure that NVIDIA's library would not have had is sticky.
pub fn call(body: impl FnOnce() -> Result) -> Status {
    let status = guarded(Status::InternalError, || body().err().unwrap_or(Status::Success));
    let (status, cause) = match status {
        Status::Lacking => (Status::NotSupported, None),
        // NVIDIA's routines work in memory that their handle already has.
        Status::AllocFailed => (status, Some("a routine found no device memory to work in")),
        Status::InternalError => (status, Some("a routine met a bug in Cuprite (please report it)")),
        _ => return status,
    };
    guarded((), || {
        cause.inspect(|cause| log::once(format!("cuBLAS: {cause}{}", driver::STICKY)));
        driver::refuse();
    });
    status
}

/// The outcome of asking whether a routine would work. Programs fall back after that.
pub fn only_asked<T>(outcome: Result<T>) -> Result<T> {
    outcome.map_err(|status| if status == Status::Lacking { Status::NotSupported } else { status })
}

/// Refuses an argument unless `valid`.
pub fn check(valid: bool) -> Result {
    if valid { Ok(()) } else { Err(Status::InvalidValue) }
}

/// Refuses what NVIDIA's library also refuses at compute capability 8.6, and says so.
pub fn unsupported(what: impl std::fmt::Display) -> Status {
    log::once(format!("cuBLAS: {what} is not supported; docs/reference/libraries.md lists what is"));
    Status::NotSupported
}

/// Refuses what NVIDIA's library does and ours does not, and says so. In a routine that is sticky.
pub fn lacking(what: impl std::fmt::Display) -> Status {
    log::once(format!(
        "cuBLAS: {what} is not supported, and a routine that needs it makes all later GPU work fail; \
         docs/reference/libraries.md lists what is supported"
    ));
    Status::Lacking
}

/// A missing value, such as a null pointer or an unknown enumerator, is an invalid argument.
pub trait Required<T> {
    fn required(self) -> Result<T>;
}

impl<T> Required<T> for Option<T> {
    fn required(self) -> Result<T> {
        self.ok_or(Status::InvalidValue)
    }
}

pub extern "C" fn status_name(code: u32) -> *const c_char {
    describe(code)[0].as_ptr()
}

pub extern "C" fn status_string(code: u32) -> *const c_char {
    describe(code)[1].as_ptr()
}
