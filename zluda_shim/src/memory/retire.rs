//! Frees what queued work may be using, without keeping the program waiting for ever.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::base::error::Result;
use crate::base::process;
use crate::device::queue::Marker;
use crate::device::{Devices, gpu};

pub struct Retiring {
    devices: &'static Devices,
    pending: AtomicUsize,
}

impl Retiring {
    pub(super) const fn new(devices: &'static Devices) -> Self {
        Self { devices, pending: AtomicUsize::new(0) }
    }

    /// Whether all that was handed over has been dropped.
    pub fn is_done(&self) -> bool {
        self.pending.load(Ordering::Acquire) == 0
    }

    /// Drops `value` once `marker` is reached, without making the caller wait for that.
    pub fn after(&'static self, marker: Option<Arc<Marker>>, value: impl Send + 'static) {
        if let Some(marker) = marker.filter(|marker| marker.is_reached() == Ok(false)) {
            let _ = self.elsewhere(Some(marker), value);
        }
    }

    /// Frees memory, for which HIP waits until the whole GPU is idle. So does the caller, as far as
    /// [`Devices::wait_unless_held_up`] does.
    pub fn now(&'static self, memory: Vec<gpu::Memory>, patience: Duration) -> Result {
        if memory.is_empty() {
            return Ok(());
        }
        let helper = self.elsewhere(None, memory)?;
        self.devices.wait_unless_held_up(patience, || Ok(helper.is_finished()))
    }

    /// As [`Self::now`], without waiting.
    pub fn soon(&'static self, memory: Vec<gpu::Memory>) {
        if !memory.is_empty() {
            let _ = self.elsewhere(None, memory);
        }
    }

    fn elsewhere(
        &'static self,
        marker: Option<Arc<Marker>>,
        value: impl Send + 'static,
    ) -> Result<JoinHandle<()>> {
        // If no thread can be started it leaks, which is safer than freeing it early.
        let value = ManuallyDrop::new(value);
        self.pending.fetch_add(1, Ordering::Relaxed);
        let helper = process::spawn("cuprite-retire", move || {
            if marker.is_none_or(|marker| marker.wait().is_ok()) {
                drop(ManuallyDrop::into_inner(value));
            }
            self.pending.fetch_sub(1, Ordering::Release);
        });
        helper.inspect_err(|_| _ = self.pending.fetch_sub(1, Ordering::Relaxed))
    }
}
