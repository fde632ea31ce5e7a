//! The device layer: the GPUs in CUDA's numbering, their [`queue`]s, and waiting for those.
//!
//! It gives HIP addresses without knowing what they are, and knows a context only as a [`Tenant`].

mod attributes;
mod bus;
pub mod claim;
pub mod gpu;
mod limits;
pub mod messages;
pub mod queue;
pub mod scratch;
mod selection;
mod tenant;
mod uuid;
mod wait;
mod workload;

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use guest::log;
use hip_bindings::{Hip, Properties, ScratchRules};
use ptx_translate::target::Target;

pub use self::limits::Limit;
use self::messages::Mailboxes;
use self::queue::{Channels, Queue};
use self::scratch::Scratch;
pub use self::selection::Selection;
pub use self::tenant::{ContextId, Tenant};
pub use self::uuid::Uuid;
pub use self::wait::Pace;
pub use self::workload::Scope;
use self::workload::Workload;
use crate::base::error::{Error, Result, ensure};
use crate::base::lock::{Mutex, rank};

/// The compute capability that every device reports.
pub const COMPUTE_CAPABILITY: (u32, u32) = (8, 6);

/// CUDA's limits on a launch's blocks in each dimension, and on a block's threads.
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
/// The shared memory that CUDA lets a block have unless its kernel opts in to more.
pub const USUAL_SHARED: u32 = 48 << 10;

/// The state of the device layer.
pub struct Devices {
    all: OnceLock<Vec<Device>>,
    pub workload: Workload,
    pub mailboxes: Mailboxes,
    /// How many extra channels there are, on all GPUs.
    extra_channels: AtomicUsize,
}

pub struct Device {
    /// Its `CUdevice`.
    pub ordinal: i32,
    pub gpu: hip_bindings::Device,
    pub properties: Properties,
    /// What is known of its chip: the authority on waves, registers and shared memory.
    pub target: Target,
    pub uuid: Uuid,
    /// This one and the others.
    pub devices: &'static Devices,
    /// Whether there are no others.
    pub is_alone: bool,
    pub scratch: Scratch,
    bus: bus::Bus,
    has_had_stream: AtomicBool,
    /// Whether the context that was last made or changed here has asked for that.
    waits_block: AtomicBool,
    channels: Mutex<rank::Channels, Channels>,
    setup_queue: OnceLock<Arc<Queue>>,
}

impl Devices {
    pub const fn new() -> Self {
        Self {
            all: OnceLock::new(),
            workload: Workload::new(),
            mailboxes: Mailboxes::new(),
            extra_channels: AtomicUsize::new(0),
        }
    }

    /// The visible devices; none before `cuInit`.
    pub fn all(&self) -> &[Device] {
        self.all.get().map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, ordinal: i32) -> Result<&Device> {
        let index = usize::try_from(ordinal).ok();
        index.and_then(|index| self.all().get(index)).ok_or(Error::InvalidDevice)
    }

    /// Numbers the GPUs that we can use and that the user has not hidden.
    pub fn enumerate(&'static self, hip: Hip, selection: &Selection) -> Result {
        let gpus = hip.devices()?.into_iter().map(|gpu| Ok((gpu, gpu.properties()?)));
        let (mut usable, mut refused) = (Vec::new(), Vec::new());
        for (gpu, properties) in gpus.collect::<Result<Vec<_>>>()? {
            match Target::from_name(&properties.architecture) {
                Some(target) => usable.push((gpu, properties, target)),
                None => refused.push(properties),
            }
        }
        // An old integrated GPU beside a card that works is nothing to complain about.
        for gpu in refused.iter().filter(|gpu| usable.is_empty() || !gpu.integrated) {
            let (name, architecture) = (&gpu.name, &gpu.architecture);
            log::once(format_args!(
                "cannot use {name} ({architecture}): the translator does not know it; use a Radeon \
                 from the RX 400 to the RX 9000, or an Instinct up to the MI250"
            ));
        }
        ensure(!usable.is_empty(), Error::NoDevice)?;

        let chosen = selection.apply(&usable.iter().map(|(_, gpu, _)| gpu).collect::<Vec<_>>())?;
        let is_alone = chosen.len() == 1;
        let devices = (0..).zip(chosen).map(|(ordinal, index)| {
            let (gpu, properties, target) = usable[index].clone();
            let (name, architecture) = (&properties.name, &properties.architecture);
            tracing::info!("device {ordinal}: {name} ({architecture})");
            if !target.is_tested() {
                log::once(format_args!(
                    "{name} ({architecture}) is untested; `cuprite selftest` checks Cuprite on it"
                ));
            }
            Device {
                ordinal,
                gpu,
                target,
                uuid: Uuid::of(&properties),
                devices: self,
                is_alone,
                scratch: Scratch::new(ScratchRules::of(&properties)),
                bus: bus::Bus::of(properties.pci),
                has_had_stream: AtomicBool::new(false),
                waits_block: AtomicBool::new(false),
                channels: Mutex::default(),
                setup_queue: OnceLock::new(),
                properties,
            }
        });
        self.all.get_or_init(|| devices.collect());
        Ok(())
    }
}

impl Device {
    /// Whether this device's kernels can be given access to the peer's memory.
    pub fn can_access(&self, peer: &Device) -> Result<bool> {
        Ok(self.ordinal != peer.ordinal && self.gpu.can_access(peer.gpu)?)
    }

    /// The queue for the driver's own transfers, which their callers wait for. It has a hardware
    /// queue of its own, of the greatest priority, so no kernel of the program's is ahead of them.
    pub fn setup_queue(&'static self) -> &'static Arc<Queue> {
        self.setup_queue.get_or_init(|| Queue::for_setup(self))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal == other.ordinal
    }
}

/// One `T` for each device, for the state of the layers above.
pub struct PerDevice<T>(OnceLock<Vec<T>>);

impl<T: Default> PerDevice<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn of(&self, device: &Device) -> &T {
        let all = || device.devices.all().iter().map(|_| T::default()).collect();
        &self.0.get_or_init(all)[device.ordinal as usize]
    }
}
