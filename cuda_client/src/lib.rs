//! Calls the CUDA driver API, for the `cuprite` command and the replacement libraries.
//!
//! The driver is the one that [`start`] loads, or else the process's `libcuda.so.1`. Only its public
//! API is used, so the command can also run on NVIDIA's. Device addresses are `u64`.

mod context;
mod device;
mod mapping;
mod memory;
mod module;
mod stream;
mod sys;

use std::ffi::NulError;

pub use context::{Context, has_started};
use cuda_types::{
    CUDA_ERROR_NOT_SUPPORTED, CUDA_ERROR_OUT_OF_MEMORY, CUresult, result_name_with_nul,
};
pub use device::{
    Device, current_device, describe, device_count, driver_version, ensure_context, export_table,
    multiprocessors, select, start, synchronize,
};
pub use mapping::{Imported, IpcHandle, Mapped};
pub use memory::{Buffer, Pinned, Rows, Scratch, free, read};
pub use module::{Kernel, Library, Module, Shape};
pub use stream::Stream;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A call did not return `CUDA_SUCCESS`.
    #[error("{call} returned {}", name_of(*code))]
    Call { call: &'static str, code: CUresult },
    /// The driver, or one of its functions, is not there.
    #[error(transparent)]
    Loading(#[from] libloading::Error),
    #[error(transparent)]
    Text(#[from] NulError),
}

impl Error {
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Call { code: CUDA_ERROR_OUT_OF_MEMORY, .. })
    }

    pub fn is_not_supported(&self) -> bool {
        matches!(self, Self::Call { code: CUDA_ERROR_NOT_SUPPORTED, .. })
    }
}

pub type Result<T = ()> = std::result::Result<T, Error>;

/// The outcome of a function of the driver that returned `code`.
#[inline]
pub fn checked(call: &'static str, code: CUresult) -> Result {
    if code == 0 { Ok(()) } else { Err(Error::Call { call, code }) }
}

fn name_of(code: CUresult) -> String {
    result_name_with_nul(code).map_or(code.to_string(), |name| name.replace('\0', ""))
}
