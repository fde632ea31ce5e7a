//! Runs one sample through `cuprite run`, and gathers the evidence for the judge.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Deserialize;
use tempfile::TempDir;
use test_support::{cuprite, emulated, hip_prefix, output_of, root};

use super::build::nvrtc_folder;
use super::judge::Evidence;
use super::table::{Sample, Work};
use crate::process::status_within;

pub enum Machine {
    /// This machine's own GPU.
    Radeon,
    Emulated(String),
}

impl Machine {
    /// The Radeon if the kernel driver is loaded, else an emulated RX 7900 XTX.
    pub fn detect() -> Self {
        if Path::new("/dev/kfd").exists() { Self::Radeon } else { Self::Emulated("gfx1100".into()) }
    }

    pub fn is_emulated(&self) -> bool {
        matches!(self, Self::Emulated(_))
    }

    /// `cuprite run`. Add further options, `--` and the program.
    pub fn command(&self) -> Command {
        match self {
            Self::Emulated(gpu) => emulated(gpu),
            Self::Radeon => {
                let mut run = cuprite();
                run.arg("run");
                let chosen = ["CUPRITE_HIP", "ROCM_PATH"].map(std::env::var_os);
                if chosen == [None, None] && !Path::new("/opt/rocm").exists() {
                    run.arg("--hip").arg(hip_prefix());
                }
                run
            }
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Radeon => "Radeon",
            Self::Emulated(gpu) => gpu,
        })
    }
}

/// The fields of a `--stats` record that the judge reads.
#[derive(Deserialize)]
struct KernelStats {
    launches: u64,
    /// One of HIP's own copy and fill kernels.
    #[serde(default)]
    runtime: bool,
}

/// How many of the program's own kernels a `--stats` file counts.
pub fn own_launches(stats: &Path) -> Result<u64> {
    let kernels: Vec<KernelStats> = serde_json::from_slice(&fs::read(stats)?)?;
    Ok(kernels.iter().filter(|kernel| !kernel.runtime).map(|kernel| kernel.launches).sum())
}

pub struct Runner {
    /// Holds the compiled witness, and each run's files.
    scratch: TempDir,
}

impl Runner {
    pub fn with_witness_flags(flags: &[&str]) -> Result<Self> {
        let scratch = tempfile::tempdir_in(root().join("target"))?;
        let mut gcc = Command::new("gcc");
        gcc.args(["-O2", "-Wall", "-shared", "-fPIC"]).args(flags);
        gcc.arg(root().join("xtask/src/samples/witness.c"));
        output_of(gcc.arg("-o").arg(scratch.path().join("witness.so")))?;
        Ok(Self { scratch })
    }

    pub fn run(
        &self,
        sample: &Sample,
        executable: &Path,
        args: &[&str],
        machine: &Machine,
    ) -> Result<Evidence> {
        let files = tempfile::tempdir_in(&self.scratch)?;
        let [stats, log, output] = ["stats", "log", "output"].map(|name| files.path().join(name));
        File::create(&log)?;
        let terminal = File::create(&output)?;

        let mut command = machine.command();
        if machine.is_emulated() {
            command.arg("--stats").arg(&stats);
        }
        // Samples look for their data under the name that they were started with.
        command
            .arg("--")
            .arg(Path::new(".").join(executable.file_name().unwrap_or_default()))
            .args(args);
        command.current_dir(executable.parent().context("an executable without a folder")?);
        command.stdin(Stdio::null()).stdout(terminal.try_clone()?).stderr(terminal);
        command.env("LD_AUDIT", self.scratch.path().join("witness.so")).env("WITNESS_LOG", &log);
        if sample.passes_on_nan {
            command.env("WITNESS_FLOATS", "1");
        }
        if sample.needs("zeroed-memory") {
            command.env("WITNESS_ZERO", "1");
        }
        if sample.needs("nvrtc") {
            command.env("LD_LIBRARY_PATH", nvrtc_folder(sample));
        }
        if sample.needs("gl-link") {
            // Some of these compare more data than they read, so recycled heap counts as errors.
            command.env("MALLOC_MMAP_THRESHOLD_", "65536");
        }
        let minutes = if sample.work == Work::Light { 15 } else { 60 };
        let start = Instant::now();
        let status = status_within(&mut command, Duration::from_secs(60 * minutes))?;

        let log = fs::read(log)?;
        let seen = |letter| log.iter().filter(|&&seen| seen == letter).count();
        // A program that never opens the GPU, or that is killed, leaves no statistics.
        let launches = match machine {
            Machine::Radeon => seen(b'L') as u64,
            Machine::Emulated(_) if stats.exists() => own_launches(&stats)?,
            Machine::Emulated(_) => 0,
        };
        Ok(Evidence {
            status,
            duration: start.elapsed(),
            output: String::from_utf8_lossy(&fs::read(output)?).into_owned(),
            launches,
            copies_read: seen(b'C'),
            copies_with_nan: seen(b'N'),
        })
    }
}
