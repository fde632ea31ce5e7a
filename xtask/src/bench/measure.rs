//! Runs a sample on the emulator and reads what its kernels executed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use cpp_demangle::{DemangleOptions, Symbol};
use serde::Deserialize;
use test_support::{HIP_VERSION, emulated_on, output_of};

use crate::samples::{Sample, Sources};

pub const COST_UNIT: &str = "model cycles";

/// A record of `cuprite run --stats`.
#[derive(Deserialize)]
pub struct Kernel {
    /// The symbol.
    pub kernel: String,
    pub launches: u64,
    pub waves: u64,
    pub instructions: BTreeMap<String, u64>,
    pub bytes: BTreeMap<String, u64>,
    pub cost: u64,
    pub vgprs: u32,
    vgpr_spills: u32,
    sgpr_spills: u32,
    pub block: u32,
    pub block_limit: u32,
    pub occupancy: f32,
    pub emulation_seconds: f64,
    #[serde(default)]
    runtime: bool,
}

impl Kernel {
    pub fn cost_per_wave(&self) -> f64 {
        self.cost as f64 / self.waves as f64
    }

    pub fn spills(&self) -> u32 {
        self.vgpr_spills + self.sgpr_spills
    }

    /// The name without parameters, whose types CUDA and HIP spell differently.
    fn plain_name(&self) -> String {
        let options = DemangleOptions::new().no_params().no_return_type();
        let symbol = Symbol::new(&self.kernel).ok();
        let name = symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok());
        name.unwrap_or_else(|| self.kernel.clone())
    }
}

/// Runs a build of a sample, which has to pass its own check, and returns its kernels by name.
pub fn run(
    sources: &Sources,
    sample: &Sample,
    executable: &Path,
    arguments: &[&str],
    gpu: &str,
) -> Result<BTreeMap<String, Kernel>> {
    // Samples read their data from the working folder and write into it, so each run has its own.
    let folder = tempfile::tempdir()?;
    let (data, stats) = (sources.folder(sample).join("data"), folder.path().join("stats.json"));
    if data.is_dir() {
        output_of(std::process::Command::new("cp").arg("-r").arg(data).arg(folder.path()))?;
    }
    let mut command = emulated_on(HIP_VERSION, gpu);
    command.arg("--stats").arg(&stats).arg("--").arg(executable).args(arguments);
    let printed = output_of(command.current_dir(folder.path()).stdin(Stdio::null()))?;
    ensure!(
        sample.pass_text.is_none_or(|text| printed.contains(text))
            && !sample.fail_text.is_some_and(|text| printed.contains(text)),
        "{} failed its own check on {gpu}:\n{printed}",
        executable.display()
    );

    let mut records: Vec<Kernel> = serde_json::from_slice(&fs::read(stats)?)?;
    records.retain(|record| !record.runtime);
    let count = records.len();
    let kernels: BTreeMap<_, _> =
        records.into_iter().map(|record| (record.plain_name(), record)).collect();
    ensure!(count > 0, "{} launched no kernel", sample.name);
    ensure!(kernels.len() == count, "two kernels of {} have the same name", sample.name);
    Ok(kernels)
}
