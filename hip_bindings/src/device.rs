//! A GPU: its properties, limits and peers.

use std::ffi::c_char;
use std::fmt;

use crate::{ErrorKind, Hip, Result, Version, VirtualMemory, sys, topology};

/// One of HIP's GPUs.
#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub(crate) hip: Hip,
    index: i32,
    /// Whether HIP lists no other, so that this one is always current.
    is_alone: bool,
    /// [`Properties::gpu_id`], which each new stream needs.
    pub(crate) gpu_id: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}:{:02X}:{:02X}.0", self.domain, self.bus, self.device)
    }
}

/// What a GPU is and can do, the same on every HIP version.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    /// The marketing name.
    pub name: String,
    /// The processor, such as `gfx1100`, without feature suffixes.
    pub architecture: String,
    /// Sixteen hexadecimal digits where the board has a serial number; otherwise not unique.
    pub uuid: [u8; 16],
    pub pci: PciAddress,
    /// The kernel driver's name for it, if its description can be read.
    pub gpu_id: Option<u32>,
    pub integrated: bool,
    pub wave_size: u32,
    /// Work-group processors (pairs of compute units) on RDNA, compute units before it.
    pub multiprocessors: u32,
    pub total_memory: u64,
    pub l2_cache_bytes: u32,
    pub memory_bus_bits: u32,
    pub memory_clock_khz: u32,
    /// The highest clock of the compute units.
    pub clock_khz: u32,
    pub ecc: bool,
    /// Whether any atomic works on host memory. Some slots and virtual machines carry none.
    pub host_atomics: bool,
    /// Whether the kernel driver has shared virtual memory: managed memory then migrates, and
    /// registered memory keeps its address on the GPU.
    pub shared_virtual_memory: bool,
    pub virtual_memory: VirtualMemory,
}

/// The integrated GPUs, which HIP does not mark as such before 6.3.
pub(crate) const INTEGRATED: [&str; 11] = [
    "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1151",
    "gfx1152", "gfx1153",
];

/// Reads the fields that both layouts of HIP's property structure have.
macro_rules! common_properties {
    ($raw:ident) => {
        Properties {
            name: text(&$raw.name),
            architecture: text(&$raw.gcnArchName).split(':').take(1).collect(),
            pci: PciAddress {
                domain: $raw.pciDomainID as u32,
                bus: $raw.pciBusID as u32,
                device: $raw.pciDeviceID as u32,
            },
            integrated: $raw.integrated != 0,
            wave_size: $raw.warpSize as u32,
            multiprocessors: $raw.multiProcessorCount as u32,
            total_memory: $raw.totalGlobalMem as u64,
            l2_cache_bytes: $raw.l2CacheSize as u32,
            memory_bus_bits: $raw.memoryBusWidth as u32,
            memory_clock_khz: $raw.memoryClockRate as u32,
            clock_khz: $raw.clockRate as u32,
            ecc: $raw.ECCEnabled != 0,
            shared_virtual_memory: $raw.managedMemory != 0,
            ..Properties::default()
        }
    };
}

fn text(characters: &[c_char]) -> String {
    let bytes: Vec<u8> = characters.iter().map(|&c| c as u8).take_while(|&c| c != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Device {
    pub(crate) fn new(hip: Hip, index: i32, count: i32) -> Result<Self> {
        let device = Self { hip, index, is_alone: count == 1, gpu_id: None };
        Ok(Self { gpu_id: device.properties()?.gpu_id, ..device })
    }

    /// HIP's number for this GPU.
    pub fn index(self) -> i32 {
        self.index
    }

    /// The kernel driver's number for it.
    pub(crate) fn kfd_id(self) -> std::io::Result<u32> {
        Ok(self.gpu_id.ok_or(std::io::ErrorKind::NotFound)?)
    }

    pub fn hip(self) -> Hip {
        self.hip
    }

    /// Makes this HIP's current device in the calling thread. Only other users of HIP need it.
    #[inline]
    pub fn select(self) -> Result<Hip> {
        if !self.is_alone {
            // SAFETY: no pointers.
            unsafe { call!(self.hip, hipSetDevice(self.index)) }?;
        }
        Ok(self.hip)
    }

    pub fn properties(self) -> Result<Properties> {
        let mut properties = if self.hip.version() >= Version::new(6, 0) {
            let mut raw = sys::hipDeviceProp_tR0600::default();
            // SAFETY: `raw` has the layout that this function's name fixes.
            unsafe { call!(self.hip, hipGetDevicePropertiesR0600(&mut raw, self.index)) }?;
            common_properties!(raw)
        } else {
            let mut raw = sys::hipDeviceProp_tR0000::default();
            // SAFETY: `raw` has the layout of HIP 5.
            unsafe { call!(self.hip, hipGetDeviceProperties(&mut raw, self.index)) }?;
            common_properties!(raw)
        };
        let mut uuid = sys::hipUUID::default();
        // SAFETY: it writes the 16 bytes of `uuid`.
        unsafe { call!(self.hip, hipDeviceGetUuid(&mut uuid, self.index)) }?;
        properties.uuid = uuid.bytes.map(|byte| byte as u8);
        properties.integrated |= INTEGRATED.contains(&properties.architecture.as_str());
        let node = topology::gpu_at(properties.pci);
        properties.gpu_id = node.as_ref().map(|node| node.gpu_id);
        properties.host_atomics =
            properties.integrated || !node.is_some_and(|it| it.lacks_atomics());
        properties.virtual_memory = self.virtual_memory(properties.gpu_id);
        Ok(properties)
    }

    /// An attribute, or 0 if this HIP does not know it.
    fn attribute(self, attribute: sys::hipDeviceAttribute_t) -> u32 {
        let mut value = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(self.hip, hipDeviceGetAttribute(&mut value, attribute, self.index)) }
            .map_or(0, |()| value as u32)
    }

    pub(crate) fn has(self, attribute: sys::hipDeviceAttribute_t) -> bool {
        self.attribute(attribute) != 0
    }

    /// Free video memory in bytes, or `None` if the kernel driver is too old to say.
    pub fn free_memory(self) -> Result<Option<u64>> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes two sizes.
        match unsafe { call!(self.select()?, hipMemGetInfo(&mut free, &mut total)) } {
            // ROCr subtracts its reserve of scratch once more while that is in use, and can wrap.
            Ok(()) => Ok(Some(if free / 2 > total { 0 } else { free as u64 })),
            Err(error) if error.kind == ErrorKind::InvalidValue => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn can_access(self, peer: Device) -> Result<bool> {
        let mut can = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(self.hip, hipDeviceCanAccessPeer(&mut can, self.index, peer.index)) }?;
        Ok(can != 0)
    }

    /// Lets this GPU's kernels reach the peer's memory, for good. Doing so twice is no error.
    pub fn enable_access(self, peer: Device) -> Result<()> {
        const ALREADY: ErrorKind = ErrorKind::Other(sys::hipErrorPeerAccessAlreadyEnabled);
        // SAFETY: no pointers.
        match unsafe { call!(self.select()?, hipDeviceEnablePeerAccess(peer.index, 0)) } {
            Err(error) if error.kind == ALREADY => Ok(()),
            result => result,
        }
    }
}
