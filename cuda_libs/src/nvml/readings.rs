//! The answers that come from the amdgpu driver's files.

use guest::descriptors::Shortage;
use guest::log;

use super::device::gpu;
use super::inventory::{self, Gpu};
use super::types::*;

/// The GPU, for a call that reads up to three files at once. One that cannot be opened would pass
/// for a sensor or a process that is not there.
fn readable(device: nvmlDevice_t) -> Result<&'static Gpu> {
    let gpu = gpu(device)?;
    let Some(shortage) = Shortage::now(3) else { return Ok(gpu) };
    log::once(format!("NVML cannot read the GPU's state: {shortage}"));
    Err(Error::OperatingSystem)
}

/// Gives a sensor's reading in NVML's unit, which is `per_unit` of the driver's.
fn write_reading(out: Out<u32>, reading: Option<u64>, per_unit: u64) -> Result {
    out.write((reading.ok_or(Error::NotSupported)? / per_unit) as u32)
}

fn pci_info(gpu: &Gpu) -> nvmlPciInfo_t {
    fn padded<const N: usize>(text: String) -> [u8; N] {
        std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
    }
    let [domain, bus, device] = gpu.pci;
    let id = |files: [&str; 2]| files.iter().fold(0, |id, file| id << 16 | gpu.read(file).unwrap_or(0) as u32);
    let short = ShortPciInfo {
        address: padded(format!("{domain:04X}:{bus:02X}:{device:02X}.0")),
        place: gpu.pci,
        device_id: id(["device", "vendor"]),
        subsystem_id: id(["subsystem_device", "subsystem_vendor"]),
    };
    nvmlPciInfo_t { short, long_address: padded(format!("{domain:08X}:{bus:02X}:{device:02X}.0")) }
}

pub fn pci(device: nvmlDevice_t, out: Out<nvmlPciInfo_t>) -> Result {
    out.write(pci_info(readable(device)?))
}

pub fn short_pci(device: nvmlDevice_t, out: Out<nvmlPciInfo_t>) -> Result {
    out.cast().write(pci_info(readable(device)?).short)
}

fn memory_of(gpu: &Gpu) -> Result<nvmlMemory_t> {
    let used = gpu.read("mem_info_vram_used").ok_or(Error::NotSupported)?.min(gpu.memory);
    Ok(nvmlMemory_t { total: gpu.memory, free: gpu.memory - used, used })
}

pub fn memory(device: nvmlDevice_t, out: Out<nvmlMemory_t>) -> Result {
    out.write(memory_of(readable(device)?)?)
}

pub fn memory_v2(device: nvmlDevice_t, out: Out<nvmlMemory_v2_t>) -> Result {
    let (gpu, version) = (readable(device)?, out.cast::<u32>().read()?);
    if version != 2 << 24 | size_of::<nvmlMemory_v2_t>() as u32 {
        return Err(Error::VersionMismatch);
    }
    let nvmlMemory_t { total, free, used } = memory_of(gpu)?;
    out.write(nvmlMemory_v2_t { version, total, reserved: 0, free, used })
}

pub fn utilisation(device: nvmlDevice_t, out: Out<nvmlUtilization_t>) -> Result {
    let gpu = readable(device)?;
    let busy = gpu.read("gpu_busy_percent").ok_or(Error::NotSupported)?;
    // An integrated GPU has no memory controller of its own to report on.
    out.write(nvmlUtilization_t { gpu: busy as u32, memory: gpu.read("mem_busy_percent").unwrap_or(0) as u32 })
}

pub fn temperature(device: nvmlDevice_t, sensor: nvmlTemperatureSensors_t, celsius: Out<u32>) -> Result {
    let (gpu, Sensor::Gpu) = (readable(device)?, sensor.get().ok_or(Error::InvalidArgument)?);
    write_reading(celsius, gpu.sensor("temp1_input"), 1000)
}

pub fn power(device: nvmlDevice_t, milliwatts: Out<u32>) -> Result {
    let gpu = readable(device)?;
    write_reading(milliwatts, gpu.sensor("power1_average").or_else(|| gpu.sensor("power1_input")), 1000)
}

pub fn power_limit(device: nvmlDevice_t, milliwatts: Out<u32>) -> Result {
    write_reading(milliwatts, readable(device)?.sensor("power1_cap"), 1000)
}

pub fn clock(device: nvmlDevice_t, which: nvmlClockType_t, megahertz: Out<u32>) -> Result {
    let gpu = readable(device)?;
    let hertz = match which.get().ok_or(Error::InvalidArgument)? {
        Clock::Graphics | Clock::Multiprocessors => gpu.sensor("freq1_input"),
        Clock::Memory => gpu.sensor("freq2_input"),
        Clock::Video => None,
    };
    write_reading(megahertz, hertz, 1_000_000)
}

/// `count` has the room in `list` before the call.
pub fn processes<P: From<nvmlProcessInfo_v1_t>>(device: nvmlDevice_t, count: Out<u32>, list: Out<P>) -> Result {
    let (gpu, room) = (readable(device)?, count.read()?);
    let users = gpu.processes(inventory::KFD.as_ref());
    count.write(users.len() as u32)?;
    if users.len() > room as usize {
        return Err(Error::InsufficientSize);
    }
    list.write_all(users.into_iter().map(|(id, bytes)| nvmlProcessInfo_v1_t { id: id as u32, bytes }.into()))
}
