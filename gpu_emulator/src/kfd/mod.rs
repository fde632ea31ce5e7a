//! Linux's compute driver for AMD GPUs (KFD), as ROCr sees it.

mod abi;
mod arena;
mod events;
mod ioctl;
mod locks;
mod memory;
mod page_tables;
mod sharing;
mod svm;
mod sysfs;
mod topology;
mod usage;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::arena::Arena;
pub use self::arena::{PAGE, memory_file};
use self::events::Events;
use self::memory::Memory;
pub use self::memory::{Buffer, UNMAPPABLE};
pub use self::page_tables::Change;
pub use self::sharing::{METADATA_BYTES, Note, Share};
use self::sysfs::Sysfs;
pub use self::sysfs::{may_hold, usual_path};
use self::topology::FIRST_RENDER_MINOR;
use crate::config::{Config, Options};
use crate::family::Model;
use crate::gpu::{Engine, Gpu, Interrupts, PageFault};
use crate::stats::Stats;

/// A failure, as the kernel reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

pub const INVALID: Errno = Errno(libc::EINVAL);

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        Errno(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

/// All that the driver keeps for one process.
pub struct Driver {
    pub memory: &'static Memory,
    sysfs: Sysfs,
    options: Options,
    events: Arc<Events>,
    engine: &'static Engine,
    svm: svm::Attributes,
    queued: page_tables::Queued,
    /// What is locked in place of each render node; empty unless processes share their locks.
    stand_ins: Vec<File>,
    /// The arena offset of each GPU's doorbells.
    doorbells: Vec<u64>,
    /// The GPU of each render descriptor handed out.
    render_gpus: Mutex<FxHashMap<RawFd, usize>>,
}

/// The size and alignment of a GPU's doorbells.
const DOORBELL_BYTES: u64 = 8192;

impl Driver {
    /// Never dropped: the GPUs' threads run for as long as the process does.
    pub fn new(config: Config) -> io::Result<Driver> {
        let sysfs = Sysfs::new(&config);
        let Config { gpus, options, stats, locks } = config;
        let stand_ins = locks.map(|folder| locks::stand_ins(&folder, gpus.len())).transpose()?;
        let arena = Arena::new(options.isa.seed)?;
        let doorbells = gpus.iter().map(|_| {
            let offset = arena.reserve(2 * DOORBELL_BYTES).ok_or(io::ErrorKind::OutOfMemory)?;
            Ok(offset.next_multiple_of(DOORBELL_BYTES))
        });
        let doorbells = doorbells.collect::<io::Result<_>>()?;
        let events = Arc::new(Events::new());
        let engine = Engine::new(&gpus, &options, events.clone(), stats.map(Stats::new));
        Ok(Driver {
            memory: Box::leak(Box::new(Memory::new(arena, &gpus))),
            sysfs,
            options,
            events,
            engine: Box::leak(Box::new(engine)),
            svm: svm::Attributes::default(),
            queued: page_tables::Queued::default(),
            stand_ins: stand_ins.unwrap_or_default(),
            doorbells,
            render_gpus: Mutex::default(),
        })
    }

    /// Opens `/dev/kfd`.
    pub fn open(&self) -> Result<RawFd, Errno> {
        self.open_device(self.options.kfd_denied)
    }

    fn open_device(&self, is_denied: bool) -> Result<RawFd, Errno> {
        if !self.options.driver || !self.options.device_files {
            return Err(Errno(libc::ENOENT));
        }
        if is_denied { Err(Errno(libc::EACCES)) } else { Ok(self.memory.arena.duplicate()?) }
    }

    /// Opens `/dev/dri/renderD<minor>`.
    pub fn open_render(&self, minor: usize) -> Result<RawFd, Errno> {
        let gpu = minor.wrapping_sub(FIRST_RENDER_MINOR);
        self.gpu(gpu).map_err(|_| Errno(libc::ENOENT))?;
        let descriptor = self.open_device(self.options.render_denied)?;
        self.render_gpus.lock().insert(descriptor, gpu);
        Ok(descriptor)
    }

    pub fn render_gpu(&self, descriptor: RawFd) -> Result<usize, Errno> {
        self.render_gpus.lock().get(&descriptor).copied().ok_or(Errno(libc::EBADF))
    }

    /// A descriptor that stays open, and serves to map any buffer.
    pub fn descriptor(&self) -> RawFd {
        self.memory.arena.file().as_raw_fd()
    }

    /// Whether a descriptor is one of the GPU's device files.
    pub fn owns(&self, descriptor: RawFd) -> bool {
        self.memory.arena.is(descriptor)
    }

    pub fn gpu(&self, index: usize) -> Result<&'static Gpu, Errno> {
        self.engine.gpus.get(index).ok_or(INVALID)
    }

    pub fn model(&self, index: usize) -> Result<&'static Model, Errno> {
        Ok(self.gpu(index)?.model)
    }

    pub fn save_stats(&self) {
        self.engine.save_stats();
    }
}

impl Interrupts for Events {
    fn signal(&self, event: u32) {
        // An interrupt for an event that has gone is dropped.
        let _ = self.set(event);
    }

    fn page_fault(&self, gpu: usize, fault: PageFault) {
        let exception = abi::MemoryException {
            not_present: (!fault.read_only).into(),
            read_only: fault.read_only.into(),
            address: fault.address & !(PAGE - 1),
            gpu_id: topology::gpu_id(gpu),
            ..Default::default()
        };
        self.report(abi::EVENT_MEMORY, abi::EventPayload { exception });
    }

    fn reset(&self, gpu: usize) {
        let gpu_id = topology::gpu_id(gpu);
        let reset = abi::HardwareException { memory_lost: 1, gpu_id, ..Default::default() };
        self.report(abi::EVENT_HARDWARE, abi::EventPayload { reset });
    }
}
