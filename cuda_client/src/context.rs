//! Working in a context other than the thread's current one.

use crate::sys::*;
use crate::{Result, ensure_context};

/// A `CUcontext`. The driver checks it at each use.
#[derive(Clone, Copy, PartialEq)]
pub struct Context(u64);

impl Context {
    /// The one that CUDA's runtime would work in.
    pub fn current() -> Result<Self> {
        let mut context = 0;
        ensure_context()?;
        // SAFETY: the only pointer is a reference.
        unsafe { cuCtxGetCurrent(&mut context) }.map(|()| Self(context))
    }

    pub fn primary(device: i32) -> Result<Self> {
        let mut context = 0;
        // SAFETY: the only pointer is a reference.
        unsafe { cuDevicePrimaryCtxRetain(&mut context, device) }.map(|()| Self(context))
    }

    /// Runs `work` with this context current.
    pub fn within<T, E: From<crate::Error>>(
        self,
        work: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        // SAFETY: no pointers.
        unsafe { cuCtxPushCurrent_v2(self.0) }?;
        let outcome = work();
        // SAFETY: the only pointer is a reference.
        unsafe { cuCtxPopCurrent_v2(&mut 0) }?;
        outcome
    }
}

/// Whether anything in the process has called `cuInit` with success.
pub fn has_started() -> bool {
    // SAFETY: the only pointer is a reference.
    unsafe { cuCtxGetCurrent(&mut 0) }.is_ok()
}
