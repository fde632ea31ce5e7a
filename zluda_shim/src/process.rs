//! The life of the process: before `cuInit`, running, exiting, or a forked child.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hip_bindings::Hip;

use crate::error::{Error, Result};
use crate::module::image::COMPILER;
use crate::{context, driver, fault, gpu, graph, virtual_memory};

/// Zero while the driver can be used, and otherwise the code that every call returns.
static STATE: AtomicU32 = AtomicU32::new(Error::NotInitialized as u32);

/// How long exit waits for kernels, and then for other threads' calls, which would otherwise run on
/// while HIP frees their memory.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// Whether the driver, and so HIP, can be used now.
#[inline]
pub fn check() -> Result {
    match STATE.load(Ordering::Acquire) {
        0 => Ok(()),
        code => Err(Error::from_code(code).unwrap_or(Error::Unknown)),
    }
}

/// Opens the driver for use. Called once, after HIP has started.
pub fn start() {
    gpu::watch_for_faults();
    // The compiler finds its worker by our path, which may be relative to the present directory.
    LazyLock::force(&COMPILER);
    // SAFETY: both handlers are functions of this library, which is never unloaded. Exit handlers
    // run last first, so ours runs before those that HIP has registered.
    unsafe {
        libc::atexit(exiting);
        libc::pthread_atfork(None, None, Some(forked));
    }
    STATE.store(0, Ordering::Release);
}

/// A number that no other context, stream or allocation of this process has had.
pub fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The runtime and static destructors go on calling us after HIP has shut down. From here on they
/// get `DEINITIALIZED`, and nothing is freed.
extern "C" fn exiting() {
    if check().is_err() {
        return;
    }
    let is_sound = fault::check().is_ok();
    STATE.store(Error::Deinitialized as u32, Ordering::Release);
    let _ = std::panic::catch_unwind(|| {
        if is_sound {
            give_time(|| context::gpu_is_idle(None) == Ok(false));
            context::drain_services();
            if context::gpu_is_idle(None) == Ok(true) {
                virtual_memory::unmap_at_exit();
                graph::window::unmap_at_exit();
            }
        }
        if let Ok(hip) = driver::hip() {
            hip.close();
            // After a fault, whoever is in HIP stays there.
            give_time(|| is_sound && hip.is_in_use());
        }
    });
}

fn give_time(is_busy: impl Fn() -> bool) {
    let deadline = Instant::now() + EXIT_GRACE;
    while is_busy() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// The child has neither HIP's threads nor the GPU's queues.
extern "C" fn forked() {
    STATE.store(Error::NotInitialized as u32, Ordering::Release);
    let _ = driver::hip().map(Hip::close);
}
