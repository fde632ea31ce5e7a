//! Streams.

use cuda_types::CUDA_ERROR_NOT_READY;

use crate::sys::*;
use crate::{Error, Result};

/// A `CUstream`, which is also the runtime's `cudaStream_t`. The driver checks it at each use.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Stream(pub usize);

impl Stream {
    pub const DEFAULT: Self = Self(0);

    pub fn synchronize(self) -> Result {
        // SAFETY: no pointers.
        unsafe { cuStreamSynchronize(self) }
    }

    /// Whether all its work has ended.
    pub fn is_idle(self) -> Result<bool> {
        // SAFETY: no pointers.
        match unsafe { cuStreamQuery(self) } {
            Err(Error::Call { code: CUDA_ERROR_NOT_READY, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn is_capturing(self) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the only pointer is a reference.
        unsafe { cuStreamIsCapturing(self, &mut status) }.map(|()| status != 0)
    }
}
