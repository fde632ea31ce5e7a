//! `cuprite gpus`: the devices as a CUDA program sees them. NVML reads this output.

use std::process::ExitCode;

use anyhow::Result;

use crate::cuda::{self, Device};
use crate::tree::Tree;

/// Prints one line a device: number, UUID, PCI address, bytes of memory, compute capability and
/// name, with tabs between.
pub fn run() -> Result<ExitCode> {
    let devices = match cuda::start(&Tree::locate()?.driver()) {
        // The driver has said why.
        Err(error) if error.is::<cuda::Failure>() => return Ok(ExitCode::FAILURE),
        devices => devices?,
    };
    for (number, device) in devices.into_iter().enumerate() {
        let Device { name, pci, uuid, memory, capability: [major, minor] } = device;
        let uuid = [0..4, 4..6, 6..8, 8..10, 10..16].map(|it| hex::encode(&uuid[it])).join("-");
        crate::print(format!("{number}\tGPU-{uuid}\t{pci}\t{memory}\t{major}.{minor}\t{name}\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}
