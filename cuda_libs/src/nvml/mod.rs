//! NVML: devices in CUDA's numbering, and their readings from the amdgpu driver.

mod inventory;

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use guest::descriptors::Shortage;
use guest::log;

use self::inventory::Gpu;
use crate::driver;
use crate::edge::{Function, Pointer, guarded, return_named};

type Status = u32;
type Result<T = ()> = std::result::Result<T, Status>;

const UNINITIALIZED: Status = 1;
const INVALID_ARGUMENT: Status = 2;
pub const NOT_SUPPORTED: Status = 3;
const NOT_FOUND: Status = 6;
const INSUFFICIENT_SIZE: Status = 7;
const DRIVER_NOT_LOADED: Status = 9;
const OPERATING_SYSTEM: Status = 17;
const VERSION_MISMATCH: Status = 25;
const UNKNOWN: Status = 999;

/// The release of NVIDIA's driver whose NVML ours follows. Programs compare it with a minimum.
const RELEASE: &str = "595.0";

/// How many `nvmlInit` calls no `nvmlShutdown` has matched.
static USERS: AtomicU32 = AtomicU32::new(0);
/// How many devices the last `nvmlInit` found. PyTorch calls it before each count, and a script may
/// set `CUDA_VISIBLE_DEVICES` between two.
static LISTED: AtomicUsize = AtomicUsize::new(0);

pub fn find(name: &str, _major: u32) -> Option<Function> {
    return_named! { name.strip_prefix("nvml")?;
        "Init" | "Init_v2" | "InitWithFlags" => init,
        "Shutdown" => shutdown,
        "ErrorString" => error_string,
        "SystemGetDriverVersion" => driver_version,
        "SystemGetNVMLVersion" => own_version,
        "SystemGetCudaDriverVersion" | "SystemGetCudaDriverVersion_v2" => cuda_version,
        "DeviceGetCount" | "DeviceGetCount_v2" => count,
        "DeviceGetHandleByIndex" | "DeviceGetHandleByIndex_v2" => by_index,
        "DeviceGetHandleByPciBusId" | "DeviceGetHandleByPciBusId_v2" => by_pci,
        "DeviceGetHandleByUUID" => by_uuid,
        "DeviceGetIndex" => index,
        "DeviceGetName" => device_name,
        "DeviceGetUUID" => uuid,
        "DeviceGetPciInfo" | "DeviceGetPciInfo_v2" => pci::<false>,
        "DeviceGetPciInfo_v3" => pci::<true>,
        "DeviceGetCudaComputeCapability" => capability,
        "DeviceGetMemoryInfo" => memory,
        "DeviceGetMemoryInfo_v2" => memory_v2,
        "DeviceGetUtilizationRates" => utilisation,
        "DeviceGetTemperature" => temperature,
        "DeviceGetPowerUsage" => power,
        "DeviceGetPowerManagementLimit" | "DeviceGetEnforcedPowerLimit" => power_limit,
        "DeviceGetClockInfo" => clock,
        "DeviceGetComputeRunningProcesses" => processes::<2>,
        "DeviceGetComputeRunningProcesses_v2" | "DeviceGetComputeRunningProcesses_v3" => processes::<3>,
        // NVIDIA's consumer cards have none of these either, so there is nothing to tell the user.
        "DeviceGetMigMode" | "DeviceGetGpuFabricInfo" | "DeviceGetGpuFabricInfoV" | "DeviceGetNvLinkState"
            | "DeviceGetNvLinkRemoteDeviceType" | "DeviceGetNvLinkRemotePciInfo_v2"
            => crate::constant::<NOT_SUPPORTED>,
    }
    None
}

fn call(body: impl FnOnce(&'static [Gpu]) -> Result) -> Status {
    guarded(UNKNOWN, || {
        if USERS.load(Ordering::Acquire) == 0 {
            return UNINITIALIZED;
        }
        inventory::all().and_then(|gpus| body(&gpus[..LISTED.load(Ordering::Relaxed)])).err().unwrap_or(0)
    })
}

/// A device's handle is its number plus one.
fn with(handle: usize, body: impl FnOnce(&Gpu) -> Result) -> Status {
    call(|gpus| body(gpus.get(handle.wrapping_sub(1)).ok_or(INVALID_ARGUMENT)?))
}

/// As `with`, for a call that reads up to three files at once. One that cannot be opened would pass
/// for a sensor or a process that is not there.
fn reading(handle: usize, body: impl FnOnce(&Gpu) -> Result) -> Status {
    with(handle, |gpu| {
        let Some(shortage) = Shortage::now(3) else { return body(gpu) };
        log::once(format!("NVML cannot read the GPU's state: {shortage}"));
        Err(OPERATING_SYSTEM)
    })
}

fn give<T: Copy>(to: Pointer<T>, value: T) -> Result {
    to.write(value).ok_or(INVALID_ARGUMENT)
}

fn give_text(to: Pointer<u8>, capacity: u32, text: &str) -> Result {
    if !to.is_null() && text.len() >= capacity as usize {
        return Err(INSUFFICIENT_SIZE);
    }
    to.write_all(&[text.as_bytes(), &[0]].concat()).ok_or(INVALID_ARGUMENT)
}

/// Gives a sensor's reading in NVML's unit, which is `per_unit` of the driver's.
fn give_reading(to: Pointer<u32>, reading: Option<u64>, per_unit: u64) -> Result {
    give(to, (reading.ok_or(NOT_SUPPORTED)? / per_unit) as u32)
}

extern "C" fn init() -> Status {
    match guarded(Err(UNKNOWN), || inventory::all().map(inventory::listed)) {
        Ok(listed) => LISTED.store(listed, Ordering::Relaxed),
        Err(status) => return status,
    }
    USERS.fetch_add(1, Ordering::AcqRel);
    0
}

extern "C" fn shutdown() -> Status {
    USERS.fetch_update(Ordering::AcqRel, Ordering::Acquire, |users| users.checked_sub(1)).map_or(UNINITIALIZED, |_| 0)
}

extern "C" fn error_string(status: Status) -> *const c_char {
    let text: &CStr = match status {
        0 => c"Success",
        UNINITIALIZED => c"Uninitialized",
        INVALID_ARGUMENT => c"Invalid Argument",
        NOT_SUPPORTED => c"Not Supported",
        NOT_FOUND => c"Not Found",
        INSUFFICIENT_SIZE => c"Insufficient Size",
        DRIVER_NOT_LOADED => c"Driver Not Loaded",
        OPERATING_SYSTEM => c"The operating system has blocked the request",
        VERSION_MISMATCH => c"Argument Version Mismatch",
        _ => c"Unknown Error",
    };
    text.as_ptr()
}

extern "C" fn driver_version(text: Pointer<u8>, capacity: u32) -> Status {
    call(|_| give_text(text, capacity, RELEASE))
}

extern "C" fn own_version(text: Pointer<u8>, capacity: u32) -> Status {
    guarded(UNKNOWN, || give_text(text, capacity, &format!("13.{RELEASE}")).err().unwrap_or(0))
}

extern "C" fn cuda_version(version: Pointer<i32>) -> Status {
    let found = guarded(None, || driver::version().ok()).ok_or(DRIVER_NOT_LOADED);
    found.and_then(|found| give(version, found)).err().unwrap_or(0)
}

extern "C" fn count(count: Pointer<u32>) -> Status {
    call(|gpus| give(count, gpus.len() as u32))
}

extern "C" fn by_index(index: u32, handle: Pointer<usize>) -> Status {
    let found = index as usize + 1;
    with(found, |_| give(handle, found))
}

fn by_text(text: Pointer<u8>, handle: Pointer<usize>, matches: impl Fn(&Gpu, &str) -> bool) -> Status {
    call(|gpus| {
        let text: Vec<_> = text.read_all(usize::MAX).ok_or(INVALID_ARGUMENT)?.take_while(|&byte| byte != 0).collect();
        let found = gpus.iter().position(|gpu| matches(gpu, &String::from_utf8_lossy(&text)));
        give(handle, found.ok_or(NOT_FOUND)? + 1)
    })
}

extern "C" fn by_pci(address: Pointer<u8>, handle: Pointer<usize>) -> Status {
    by_text(address, handle, |gpu, address| inventory::parse_pci(address) == Some(gpu.pci))
}

extern "C" fn by_uuid(uuid: Pointer<u8>, handle: Pointer<usize>) -> Status {
    by_text(uuid, handle, |gpu, uuid| gpu.uuid.eq_ignore_ascii_case(uuid))
}

extern "C" fn index(handle: usize, index: Pointer<u32>) -> Status {
    with(handle, |_| give(index, handle as u32 - 1))
}

extern "C" fn device_name(handle: usize, text: Pointer<u8>, capacity: u32) -> Status {
    with(handle, |gpu| give_text(text, capacity, &gpu.name))
}

extern "C" fn uuid(handle: usize, text: Pointer<u8>, capacity: u32) -> Status {
    with(handle, |gpu| give_text(text, capacity, &gpu.uuid))
}

/// Fills `nvmlPciInfo_t`, which from its third version ends with the address in a longer form.
extern "C" fn pci<const LONG: bool>(handle: usize, info: Pointer<u8>) -> Status {
    reading(handle, |gpu| {
        let [domain, bus, device] = gpu.pci;
        let id = |files: [&str; 2]| files.iter().fold(0, |id, file| id << 16 | gpu.read(file).unwrap_or(0) as u32);
        let numbers = [domain, bus, device, id(["device", "vendor"]), id(["subsystem_device", "subsystem_vendor"])];
        let mut bytes = format!("{domain:04X}:{bus:02X}:{device:02X}.0").into_bytes();
        bytes.resize(16, 0);
        bytes.extend(numbers.iter().flat_map(|number| number.to_ne_bytes()));
        if LONG {
            bytes.extend(format!("{domain:08X}:{bus:02X}:{device:02X}.0\0").bytes());
        }
        info.write_all(&bytes).ok_or(INVALID_ARGUMENT)
    })
}

extern "C" fn capability(handle: usize, major: Pointer<u32>, minor: Pointer<u32>) -> Status {
    with(handle, |gpu| give(major, gpu.capability[0]).and(give(minor, gpu.capability[1])))
}

/// Total, free and used bytes.
fn memory_of(gpu: &Gpu) -> Result<[u64; 3]> {
    let used = gpu.read("mem_info_vram_used").ok_or(NOT_SUPPORTED)?.min(gpu.memory);
    Ok([gpu.memory, gpu.memory - used, used])
}

extern "C" fn memory(handle: usize, info: Pointer<[u64; 3]>) -> Status {
    reading(handle, |gpu| give(info, memory_of(gpu)?))
}

/// The structure starts with its size and version, and has reserved bytes after the total.
extern "C" fn memory_v2(handle: usize, info: Pointer<[u64; 5]>) -> Status {
    const VERSION: u32 = 2 << 24 | 40;
    reading(handle, |gpu| {
        let [version, ..] = info.read_all(1).and_then(|mut all| all.next()).ok_or(INVALID_ARGUMENT)?;
        if version as u32 != VERSION {
            return Err(VERSION_MISMATCH);
        }
        let [total, free, used] = memory_of(gpu)?;
        give(info, [version, total, 0, free, used])
    })
}

extern "C" fn utilisation(handle: usize, rates: Pointer<[u32; 2]>) -> Status {
    reading(handle, |gpu| {
        let busy = gpu.read("gpu_busy_percent").ok_or(NOT_SUPPORTED)?;
        // An integrated GPU has no memory controller of its own to report on.
        give(rates, [busy, gpu.read("mem_busy_percent").unwrap_or(0)].map(|percent| percent as u32))
    })
}

extern "C" fn temperature(handle: usize, sensor: u32, celsius: Pointer<u32>) -> Status {
    reading(handle, |gpu| {
        if sensor == 0 { give_reading(celsius, gpu.sensor("temp1_input"), 1000) } else { Err(INVALID_ARGUMENT) }
    })
}

extern "C" fn power(handle: usize, milliwatts: Pointer<u32>) -> Status {
    reading(handle, |gpu| {
        give_reading(milliwatts, gpu.sensor("power1_average").or_else(|| gpu.sensor("power1_input")), 1000)
    })
}

extern "C" fn power_limit(handle: usize, milliwatts: Pointer<u32>) -> Status {
    reading(handle, |gpu| give_reading(milliwatts, gpu.sensor("power1_cap"), 1000))
}

extern "C" fn clock(handle: usize, which: u32, megahertz: Pointer<u32>) -> Status {
    // Graphics, multiprocessors, memory and video.
    const FILES: [Option<&str>; 4] = [Some("freq1_input"), Some("freq1_input"), Some("freq2_input"), None];
    reading(handle, |gpu| {
        let file = FILES.get(which as usize).ok_or(INVALID_ARGUMENT)?;
        give_reading(megahertz, file.and_then(|file| gpu.sensor(file)), 1_000_000)
    })
}

/// A record is the first `WORDS` of: the process, its bytes, and the MIG instances that it has not.
extern "C" fn processes<const WORDS: usize>(handle: usize, count: Pointer<u32>, list: Pointer<u64>) -> Status {
    reading(handle, |gpu| {
        let room = count.read_all(1).and_then(|mut all| all.next()).ok_or(INVALID_ARGUMENT)?;
        let users = gpu.processes(inventory::KFD.as_ref());
        give(count, users.len() as u32)?;
        if users.len() > room as usize {
            return Err(INSUFFICIENT_SIZE);
        }
        let words: Vec<_> =
            users.iter().flat_map(|&(id, bytes)| [id, bytes, u64::MAX].into_iter().take(WORDS)).collect();
        if words.is_empty() { Ok(()) } else { list.write_all(&words).ok_or(INVALID_ARGUMENT) }
    })
}
