//! cuBLAS's handle and its settings.

use super::operand::Scalar;
use super::status::{Required, Result, Status, call, check};
use super::types::Type;
use crate::driver::{self, Scratch, Stream};
use crate::edge::{Handles, Pointer};

// The settings, as the const parameter of `get` and `set`.
pub const POINTER_MODE: usize = 0;
pub const MATH_MODE: usize = 1;
pub const ATOMICS_MODE: usize = 2;
pub const SM_COUNT_TARGET: usize = 3;

/// Only the pointer mode changes what we do. The other settings permit less precision, atomics or
/// fewer multiprocessors, and we take up none of those offers.
#[derive(Clone, Copy, Default)]
pub struct Blas {
    pub stream: Stream,
    settings: [u32; 4],
    /// The address and the size of the memory that the program has lent for this stream.
    workspace: (u64, usize),
}

static HANDLES: Handles<Blas> = Handles::new();

impl Blas {
    /// Whether factors and results are in device memory.
    pub fn scalars_on_device(&self) -> bool {
        self.settings[POINTER_MODE] == 1
    }

    /// Device memory for one routine, and what must be kept until its work is queued. PyTorch lends
    /// some, and may hold all the rest.
    pub fn memory(&self, bytes: usize) -> Result<(u64, Option<Scratch>)> {
        let (address, size) = self.workspace;
        if bytes == 0 || (address != 0 && address.is_multiple_of(16) && size >= bytes) {
            return Ok((address, None));
        }
        let scratch = self.stream.scratch(bytes)?;
        Ok((scratch.address, Some(scratch)))
    }

    pub fn scalar(&self, pointer: Pointer<u8>, stored: Type, element: Type) -> Result<Scalar> {
        Scalar::new(pointer, self.scalars_on_device(), stored, element)
    }
}

/// Runs the body of an entry point that takes a handle.
pub fn with(handle: u64, body: impl FnOnce(&Blas) -> Result) -> Status {
    call(|| {
        let blas = HANDLES.get(handle).ok_or(Status::NotInitialized)?;
        driver::ensure_context().map_err(|_| Status::NotInitialized)?;
        body(&blas)
    })
}

fn update(handle: u64, change: impl FnOnce(&mut Blas) -> Result) -> Status {
    call(|| HANDLES.update(handle, change).ok_or(Status::NotInitialized)?)
}

pub extern "C" fn create(handle: Pointer<u64>) -> Status {
    call(|| {
        driver::ensure_context().map_err(|_| Status::NotInitialized)?;
        HANDLES.create(handle, Blas::default()).required()
    })
}

pub extern "C" fn destroy(handle: u64) -> Status {
    call(|| HANDLES.destroy(handle).map(drop).ok_or(Status::NotInitialized))
}

pub extern "C" fn set_stream(handle: u64, stream: Stream) -> Status {
    update(handle, |blas| {
        // As NVIDIA documents, this also takes the workspace back.
        (blas.stream, blas.workspace) = (stream, (0, 0));
        Ok(())
    })
}

pub extern "C" fn get_stream(handle: u64, stream: Pointer<Stream>) -> Status {
    update(handle, |blas| stream.write(blas.stream).required())
}

pub extern "C" fn set_workspace(handle: u64, address: u64, bytes: usize) -> Status {
    update(handle, |blas| {
        blas.workspace = (address, bytes);
        Ok(())
    })
}

pub extern "C" fn set<const SETTING: usize>(handle: u64, value: u32) -> Status {
    const MATH_MODE_BITS: u32 = 31;
    update(handle, |blas| {
        check(match SETTING {
            MATH_MODE => value & !MATH_MODE_BITS == 0,
            SM_COUNT_TARGET => i32::try_from(value).is_ok(),
            _ => value <= 1,
        })?;
        blas.settings[SETTING] = value;
        Ok(())
    })
}

pub extern "C" fn get<const SETTING: usize>(handle: u64, value: Pointer<u32>) -> Status {
    update(handle, |blas| value.write(blas.settings[SETTING]).required())
}
