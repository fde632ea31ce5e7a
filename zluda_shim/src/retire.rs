//! Frees what queued work may be using, without keeping the program waiting for ever.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::error::Result;
use crate::stream::Marker;
use crate::{gpu, wait};

static PENDING: AtomicUsize = AtomicUsize::new(0);

/// Whether all that was handed over has been dropped.
pub fn is_done() -> bool {
    PENDING.load(Ordering::Acquire) == 0
}

/// Drops `value` once `marker` is reached, without making the caller wait for that.
pub fn after(marker: Option<Arc<Marker>>, value: impl Send + 'static) {
    if let Some(marker) = marker.filter(|marker| marker.is_reached() == Ok(false)) {
        let _ = elsewhere(Some(marker), value);
    }
}

/// Frees memory, for which HIP waits until the whole GPU is idle. So does the caller, as far as
/// [`wait::unless_held_up`] does.
pub fn now(memory: Vec<gpu::Memory>, patience: Duration) -> Result {
    if memory.is_empty() {
        return Ok(());
    }
    let helper = elsewhere(None, memory)?;
    wait::unless_held_up(patience, || Ok(helper.is_finished()))
}

/// As [`now`], without waiting.
pub fn soon(memory: Vec<gpu::Memory>) {
    if !memory.is_empty() {
        let _ = elsewhere(None, memory);
    }
}

fn elsewhere(marker: Option<Arc<Marker>>, value: impl Send + 'static) -> Result<JoinHandle<()>> {
    // If no thread can be started it leaks, which is safer than freeing it early.
    let value = ManuallyDrop::new(value);
    PENDING.fetch_add(1, Ordering::Relaxed);
    let helper = wait::spawn("cuprite-retire", move || {
        if marker.is_none_or(|marker| marker.wait().is_ok()) {
            drop(ManuallyDrop::into_inner(value));
        }
        PENDING.fetch_sub(1, Ordering::Release);
    });
    helper.inspect_err(|_| _ = PENDING.fetch_sub(1, Ordering::Relaxed))
}
