//! `cuprite gpus`: the devices as a CUDA program sees them. NVML reads this output.

use std::ffi::{CStr, c_void};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libloading::Library;

use crate::tree::Tree;

const CAPABILITY_ATTRIBUTES: [usize; 2] = [75, 76];

/// Prints one line a device: number, UUID, PCI address, bytes of memory, compute capability and
/// name, with tabs between.
pub fn run() -> Result<ExitCode> {
    // SAFETY: our own driver, whose loading runs nothing.
    let driver = unsafe { Library::new(Tree::locate()?.driver()) }?;
    // Calls a function whose first argument receives at most 256 bytes, and whose others are integers.
    let ask = |name: &str, [first, second]: [usize; 2]| {
        type Query = unsafe extern "C" fn(*mut c_void, usize, usize) -> u32;
        let mut answer = [0u64; 32];
        // SAFETY: each name below is such a function; C ignores surplus arguments.
        let status =
            unsafe { driver.get::<Query>(name)?(answer.as_mut_ptr().cast(), first, second) };
        ensure!(status == 0, "{name} failed with CUDA error {status}");
        Ok(answer)
    };
    // SAFETY: the documented signature.
    if unsafe { driver.get::<unsafe extern "C" fn(u32) -> u32>("cuInit")?(0) } != 0 {
        // The driver has said why.
        return Ok(ExitCode::FAILURE);
    }

    for device in 0..ask("cuDeviceGetCount", [0; 2])?[0] as usize {
        let text = |name| -> Result<String> {
            let bytes = ask(name, [256, device])?.map(u64::to_ne_bytes);
            Ok(CStr::from_bytes_until_nul(bytes.as_flattened())?.to_string_lossy().into())
        };
        let uuid = ask("cuDeviceGetUuid_v2", [device, 0])?.map(u64::to_be);
        let uuid = format!("{:016x}{:016x}", uuid[0], uuid[1]);
        let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &uuid[group]).join("-");
        let memory = ask("cuDeviceTotalMem_v2", [device, 0])?[0];
        let [major, minor] =
            CAPABILITY_ATTRIBUTES.map(|attribute| ask("cuDeviceGetAttribute", [attribute, device]));
        let (pci, name) = (text("cuDeviceGetPCIBusId")?, text("cuDeviceGetName")?);
        println!("{device}\tGPU-{uuid}\t{pci}\t{memory}\t{}.{}\t{name}", major?[0], minor?[0]);
    }
    Ok(ExitCode::SUCCESS)
}
