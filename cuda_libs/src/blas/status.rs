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
        pub enum Status { $($variant = $code),* }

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
        if error == driver::OUT_OF_MEMORY { Self::AllocFailed } else { Self::ExecutionFailed }
    }
}

/// Runs the body of an entry point.
pub fn call(body: impl FnOnce() -> Result) -> Status {
    guarded(Status::InternalError, || body().err().unwrap_or(Status::Success))
}

/// Refuses an argument unless `valid`.
pub fn check(valid: bool) -> Result {
    if valid { Ok(()) } else { Err(Status::InvalidValue) }
}

/// Refuses what NVIDIA's library may do but ours does not, and says so.
pub fn unsupported(what: impl std::fmt::Display) -> Status {
    log::once(format!("cuBLAS: {what} is not supported; docs/libraries.md lists what is"));
    Status::NotSupported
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
