//! The stream that a handle names, which for stream 0 depends on the symbol that was called.

use std::sync::Arc;

use super::prelude::*;
use crate::context;
use crate::work::{CUstream, Stream};

/// The handles that always name the default streams.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

/// What stream 0 means to the entry point that was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultStream {
    Legacy,
    PerThread,
}

impl DefaultStream {
    /// The stream that a handle names, if it can do work.
    #[inline(always)]
    pub fn resolve(self, handle: CUstream) -> Result<Arc<Stream>> {
        match (handle.bits(), self) {
            (0, Self::Legacy) | (LEGACY, _) => {
                context::with_current(|context| context.streams.legacy())
            }
            (0, Self::PerThread) | (PER_THREAD, _) => {
                context::per_thread_stream(&context::current()?)
            }
            _ => handle.get().and_then(|stream| stream.tenant.check().map(|()| stream)),
        }
    }
}
