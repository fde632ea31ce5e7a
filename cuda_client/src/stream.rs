//! Streams.

use cuda_types::CUDA_ERROR_NOT_READY;

use crate::sys::*;
use crate::{Error, Result};

/// A `CUstream`, which is also the runtime's `cudaStream_t`. The driver checks it at each use.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(transparent)]
pub struct Stream(pub usize);

impl Stream {
    pub const DEFAULT: Self = Self(0);

    /// Whether it names one of the current context's default streams: 0, the legacy one or the thread's.
    #[inline]
    pub fn is_default(self) -> bool {
        self.0 <= 2
    }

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

    /// Makes its later work wait for all that another stream of the current context holds now.
    pub fn follow(self, other: Self) -> Result {
        const WITHOUT_TIMING: u32 = 2;
        let mut event = 0;
        if self == other {
            return Ok(());
        }
        // SAFETY: the only pointer is a reference.
        unsafe {
            cuEventCreate(&mut event, WITHOUT_TIMING)?;
            let waits =
                cuEventRecord(event, other).and_then(|()| cuStreamWaitEvent(self, event, 0));
            waits.and(cuEventDestroy_v2(event))
        }
    }

    pub fn is_capturing(self) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the only pointer is a reference.
        unsafe { cuStreamIsCapturing(self, &mut status) }.map(|()| status != 0)
    }
}
