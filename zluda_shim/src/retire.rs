//! Keeps a value alive until queued work that uses it has finished.

use std::sync::Arc;

use crate::stream::Marker;
use crate::wait;

/// Drops `value` once `marker` is reached, without making the caller wait for that.
pub fn after(marker: Option<Arc<Marker>>, value: impl Send + 'static) {
    let Some(marker) = marker.filter(|marker| marker.is_reached() == Ok(false)) else { return };
    // If no thread can be started it leaks, which is safer than freeing it early.
    let value = std::mem::ManuallyDrop::new(value);
    let _ = wait::spawn("cuprite-retire", move || {
        if marker.wait().is_ok() {
            drop(std::mem::ManuallyDrop::into_inner(value));
        }
    });
}
