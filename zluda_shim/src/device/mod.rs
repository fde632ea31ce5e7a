//! The GPUs, in CUDA's numbering.

mod attributes;
mod bus;
mod selection;

use std::fmt;
use std::sync::OnceLock;

use hip_bindings::{Hip, Properties};
use ptx_translate::target::Target;
pub use selection::Selection;

use crate::error::{Error, Result, ensure};
use crate::log;

/// The compute capability that every device reports.
pub const COMPUTE_CAPABILITY: (u32, u32) = (8, 6);

#[derive(Debug)]
pub struct Device {
    /// Its `CUdevice`.
    pub ordinal: i32,
    pub gpu: hip_bindings::Device,
    pub properties: Properties,
    pub uuid: Uuid,
    bus: bus::Bus,
}

static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

/// The visible devices; none before `cuInit`.
pub fn all() -> &'static [Device] {
    DEVICES.get().map_or(&[], Vec::as_slice)
}

pub fn get(ordinal: i32) -> Result<&'static Device> {
    usize::try_from(ordinal).ok().and_then(|index| all().get(index)).ok_or(Error::InvalidDevice)
}

/// Numbers the GPUs that we can use and that the user has not hidden.
pub fn enumerate(hip: Hip, selection: &Selection) -> Result {
    let gpus = hip.devices()?.into_iter().map(|gpu| Ok((gpu, gpu.properties()?)));
    let (usable, refused): (Vec<_>, Vec<_>) =
        gpus.collect::<Result<Vec<_>>>()?.into_iter().partition(|gpu| refusal(&gpu.1).is_none());
    // An old integrated GPU beside a card that works is nothing to complain about.
    for (_, gpu) in refused.iter().filter(|(_, gpu)| usable.is_empty() || !gpu.integrated) {
        let (name, architecture, reason) = (&gpu.name, &gpu.architecture, refusal(gpu));
        log::once(format_args!(
            "cannot use {name} ({architecture}): {}; use an RDNA2 or RDNA3 GPU (Radeon RX 6000 or 7000)",
            reason.unwrap_or_default()
        ));
    }
    ensure(!usable.is_empty(), Error::NoDevice)?;

    let chosen = selection.apply(&usable.iter().map(|(_, gpu)| gpu).collect::<Vec<_>>())?;
    let devices = (0..).zip(chosen).map(|(ordinal, index)| {
        let (gpu, properties) = usable[index].clone();
        let (name, architecture) = (&properties.name, &properties.architecture);
        tracing::info!("device {ordinal}: {name} ({architecture})");
        if Target::from_name(architecture).is_some_and(|target| !target.is_tested()) {
            log::once(format_args!(
                "{name} ({architecture}) is untested; `cuprite selftest` checks Cuprite on it"
            ));
        }
        Device {
            ordinal,
            gpu,
            uuid: Uuid::of(&properties),
            bus: bus::Bus::of(properties.pci),
            properties,
        }
    });
    DEVICES.get_or_init(|| devices.collect());
    Ok(())
}

/// Why we cannot run kernels on a GPU, if we cannot.
fn refusal(gpu: &Properties) -> Option<&'static str> {
    if gpu.wave_size != 32 {
        return Some("its waves are 64 threads wide, which is not supported yet");
    }
    Target::from_name(&gpu.architecture).is_none().then_some("the translator does not know it")
}

impl Device {
    /// Whether this device's kernels can be given access to the peer's memory.
    pub fn can_access(&self, peer: &Device) -> Result<bool> {
        Ok(self.ordinal != peer.ordinal && self.gpu.can_access(peer.gpu)?)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal == other.ordinal
    }
}

/// A device's lasting name. It prints as `CUDA_VISIBLE_DEVICES` spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// The board's serial number or, as many Radeons have none, its place on the bus. The bytes
    /// that differ come first, since users shorten a UUID to its beginning.
    fn of(gpu: &Properties) -> Self {
        let serial =
            str::from_utf8(&gpu.uuid).ok().and_then(|text| u64::from_str_radix(text, 16).ok());
        let pci = gpu.pci;
        let place = u64::from(pci.bus << 24 | pci.device << 16 | pci.domain & 0xffff) << 32;
        let identity = serial.filter(|&serial| serial != 0).unwrap_or(place);
        Self(
            (u128::from(identity) << 64 | u128::from(u64::from_be_bytes(*b"\0amdgpu\0")))
                .to_be_bytes(),
        )
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("GPU")?;
        self.0.iter().enumerate().try_for_each(|(index, byte)| {
            write!(f, "{}{byte:02x}", if matches!(index, 0 | 4 | 6 | 8 | 10) { "-" } else { "" })
        })
    }
}
