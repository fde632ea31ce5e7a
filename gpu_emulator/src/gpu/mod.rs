//! The GPU around the compute units: address spaces, queues and the dispatcher.

mod address_space;
mod aql;
mod code_object;
mod engine;
mod launch;
mod placement;
mod queue;
mod residency;
mod scheduler;
mod scratch;
mod sdma;
mod signal;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::address_space::{AddressSpace, Mapping, PageFault};
pub use self::engine::Engine;
use self::placement::Processors;
pub use self::queue::{QueueKind, Ring};
use crate::family::Model;
use crate::isa::CodeCache;
use crate::stats::{FarCaches, KernelStats};

/// Where flat addresses mean LDS.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Where flat addresses mean scratch.
pub const PRIVATE_APERTURE: u64 = 2 << 48;
/// The rate of the counter that stamps signals.
const CLOCK_HZ: u64 = 100_000_000;

/// How the GPU calls on its driver.
pub trait Interrupts: Send + Sync {
    fn signal(&self, event: u32);
    fn page_fault(&self, gpu: usize, fault: PageFault);
    fn reset(&self, gpu: usize);
}

pub struct Gpu {
    pub index: usize,
    pub model: &'static Model,
    pub space: AddressSpace,
    code: Mutex<LoadedCode>,
    processors: Processors,
    /// For the modelled time.
    far_caches: Mutex<FarCaches>,
}

/// What is known about the code in a GPU's memory, until the runtime next invalidates its caches.
#[derive(Default)]
struct LoadedCode {
    decoded: Arc<CodeCache>,
    /// By the address of the kernel descriptor.
    stats: FxHashMap<u64, Arc<KernelStats>>,
}

impl Gpu {
    fn new(index: usize, model: &'static Model) -> Gpu {
        Gpu {
            index,
            model,
            space: AddressSpace::default(),
            code: Mutex::default(),
            processors: Processors::new(model),
            far_caches: Mutex::new(FarCaches::new(model)),
        }
    }
}

fn time_on(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The system clock, as the driver reports it.
pub fn nanoseconds() -> u64 {
    time_on(libc::CLOCK_BOOTTIME).as_nanos() as u64
}

/// The GPU's counter at a system time.
pub fn ticks(nanoseconds: u64) -> u64 {
    nanoseconds / (1_000_000_000 / CLOCK_HZ)
}

fn clock() -> u64 {
    ticks(nanoseconds())
}
