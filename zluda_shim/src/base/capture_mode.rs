//! The rule by which a capture forbids *unsafe* calls: those that its graph would not repeat, such
//! as allocating. Whether a call offends a capture depends on the capture's mode and the thread's.
//!
//! Such calls are found in every layer, so the rule is here. The captures are in the graph layer.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::cuda::*;
use super::error::{Error, Result, ensure, valid};
use super::lock::{Mutex, rank};

thread_local! {
    static MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

/// Sets this thread's mode, and gives the one before.
pub fn exchange(mode: CUstreamCaptureMode) -> Result<CUstreamCaptureMode> {
    check(mode).map(|()| MODE.replace(mode))
}

pub fn check(mode: CUstreamCaptureMode) -> Result {
    valid(mode <= CU_STREAM_CAPTURE_MODE_RELAXED)
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// The terms on which one capture was begun, and whether a call has broken them.
pub struct Terms {
    mode: CUstreamCaptureMode,
    thread: libc::pthread_t,
    broken: AtomicBool,
}

impl Terms {
    pub fn are_broken(&self) -> bool {
        self.broken.load(Ordering::Acquire)
    }

    /// Invalidates the capture.
    pub fn break_off(&self) {
        self.broken.store(true, Ordering::Release);
    }

    pub fn let_this_thread_end_it(&self) -> bool {
        self.mode == CU_STREAM_CAPTURE_MODE_RELAXED || self.thread == this_thread()
    }

    fn forbid_unsafe_calls_here(&self) -> bool {
        let modes = [MODE.get(), self.mode];
        modes == [CU_STREAM_CAPTURE_MODE_GLOBAL; 2]
            || (self.thread == this_thread() && !modes.contains(&CU_STREAM_CAPTURE_MODE_RELAXED))
    }
}

/// The terms of all captures in progress.
pub struct CaptureModes {
    /// Follows `all`, so that calls take no lock while nothing is capturing.
    any: AtomicBool,
    all: Mutex<rank::CaptureModes, Vec<Arc<Terms>>>,
}

impl CaptureModes {
    pub const fn new() -> Self {
        Self { any: AtomicBool::new(false), all: Mutex::new(Vec::new()) }
    }

    /// Whether any stream is capturing.
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    /// Notes a capture that this thread begins.
    pub fn begin(&self, mode: CUstreamCaptureMode) -> Arc<Terms> {
        let terms = Arc::new(Terms { mode, thread: this_thread(), broken: AtomicBool::new(false) });
        let mut all = self.all.lock();
        all.push(terms.clone());
        self.any.store(true, Ordering::Release);
        terms
    }

    pub fn end(&self, terms: &Arc<Terms>) {
        let mut all = self.all.lock();
        all.retain(|other| !Arc::ptr_eq(other, terms));
        self.any.store(!all.is_empty(), Ordering::Release);
    }

    /// The program is about to make an unsafe call. Fails if that invalidates any capture.
    #[inline]
    pub fn unsafe_call(&self) -> Result {
        if self.any() { self.offend() } else { Ok(()) }
    }

    #[cold]
    fn offend(&self) -> Result {
        let all = self.all.lock();
        let offended = all.iter().filter(|terms| terms.forbid_unsafe_calls_here());
        ensure(
            offended.map(|terms| terms.break_off()).count() == 0,
            Error::StreamCaptureUnsupported,
        )
    }
}
