//! `cuprite gpus`: the devices as a CUDA program sees them. NVML reads this output.

use std::process::ExitCode;

use anyhow::Result;
use cuda_client::Device;
use guest::visible;

use crate::tree::Tree;

#[derive(clap::Args)]
pub struct Args {
    /// List every GPU that CUDA_VISIBLE_DEVICES can name, and add a column: discrete or integrated
    #[arg(long)]
    all: bool,
}

/// Prints one line a device: number, UUID, PCI address, bytes of memory, compute capability and
/// name, with tabs between.
pub fn run(args: &Args) -> Result<ExitCode> {
    if args.all {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(visible::VARIABLE, visible::everything()) };
    }
    let devices = match cuda_client::start(&Tree::locate()?.driver()) {
        // The driver has said why.
        Err(cuda_client::Error::Call { .. }) => return Ok(ExitCode::FAILURE),
        devices => devices?,
    };
    for (number, device) in devices.into_iter().enumerate() {
        let Device { name, pci, uuid, memory, capability: [major, minor], integrated } = device;
        let uuid = [0..4, 4..6, 6..8, 8..10, 10..16].map(|it| hex::encode(&uuid[it])).join("-");
        let mut line = format!("{number}\tGPU-{uuid}\t{pci}\t{memory}\t{major}.{minor}\t{name}");
        if args.all {
            line += if integrated { "\tintegrated" } else { "\tdiscrete" };
        }
        crate::print(line + "\n")?;
    }
    Ok(ExitCode::SUCCESS)
}
