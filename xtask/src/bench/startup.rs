//! What a PyTorch training step spends in Cuprite with an empty cache, and then with a full one.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use test_support::{deps, emulated, hip_prefix, root};

use super::{Row, Target};
use crate::setup::{self, frameworks::TORCH};

/// What the driver's log says of one run. Times are in CPU-seconds.
#[derive(Default, Debug)]
struct Spent {
    /// In the driver's calls, HIP's part included, but for those that wait for the emulator.
    calls: f64,
    workers: f64,
    /// The part of `workers` that was LLVM's own.
    llvm: f64,
    compiled: usize,
    /// How often a module's text was needed, to decompress or to parse it.
    texts_read: usize,
}

impl Spent {
    fn from_log(log: &str) -> Self {
        let mut spent = Self::default();
        for line in log.lines().filter(|line| line.starts_with("cuprite ")) {
            let seconds = |field: &str| {
                let value = line.split(' ').find_map(|word| word.strip_prefix(field)?.parse().ok());
                value.unwrap_or(0.0) / 1e6
            };
            let waits = ["Synchronize", "cuMemcpy"].iter().any(|name| line.contains(name));
            spent.calls += if waits { 0.0 } else { seconds("cpu_us=") };
            spent.workers += seconds("worker_us=");
            spent.llvm += seconds("llvm_us=");
            spent.compiled += usize::from(line.contains("llvm_us="));
            spent.texts_read += usize::from(line.ends_with("reading a module's PTX"));
        }
        spent
    }
}

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&setup::HIP, &TORCH])?;
    let mut rows = Vec::new();
    for gpu in gpus {
        let cache = tempfile::tempdir()?;
        let step = || measure(&mut script(gpu, cache.path()));
        let hip_alone =
            || measure(script(gpu, cache.path()).arg(hip_prefix().join("lib/libamdhip64.so.6")));
        // HIP compiles its own kernels in its first run, which is no part of either side.
        hip_alone()?;
        let ((_, hip_megabytes), (cold, _), (warm, megabytes)) = (hip_alone()?, step()?, step()?);
        println!("{gpu}\n  cold: {cold:.3?}\n  warm: {warm:.3?}");
        ensure!(
            cold.compiled > 0 && cold.texts_read > 0 && warm.calls > 0.0,
            "the log lacks the figures"
        );

        let (whole_cold, whole_warm) = (cold.calls + cold.workers, warm.calls + warm.workers);
        let compiling = whole_cold - whole_warm;
        let kernels =
            format!("Compiling the {} kernels of a Trainer step / LLVM's own time", cold.compiled);
        let reads = [warm.texts_read, cold.texts_read].map(|count| count as f64);
        let measured = [
            (&*kernels, "CPU s", [compiling, cold.llvm], Target::Ratio(1.25)),
            ("The same, in all", "CPU s", [compiling, cold.llvm], Target::Own(30.0)),
            (
                "Driver and workers in that step, warm / cold",
                "CPU s",
                [whole_warm, whole_cold],
                Target::Ratio(0.05),
            ),
            ("PTX decompressed or parsed, warm / cold", "times", reads, Target::Own(0.0)),
            (
                "Resident memory gained, warm / HIP alone",
                "MB",
                [megabytes, hip_megabytes],
                Target::Excess(300.0),
            ),
        ];
        rows.extend(measured.map(|(what, unit, [ours, baseline], target)| Row {
            what: what.into(),
            gpu: gpu.to_string(),
            unit,
            ours,
            baseline,
            target,
        }));
    }
    Ok(rows)
}

fn script(gpu: &str, cache: &Path) -> Command {
    let (mut run, prefix) = (emulated(gpu), deps(TORCH.folder));
    run.arg("--").arg(prefix.join("bin/python")).arg(root().join("xtask/src/bench/step.py"));
    run.env("LD_LIBRARY_PATH", prefix.join("lib")).env("CUPRITE_LOG", "trace");
    // Otherwise the cold run would leave work in the background to the warm one.
    run.env("CUPRITE_RECOMPILE", "off");
    run.env("CUPRITE_CACHE_DIR", cache).env("PYTORCH_KERNEL_CACHE_PATH", cache);
    run
}

/// Also gives the megabytes by which the process grew.
fn measure(script: &mut Command) -> Result<(Spent, f64)> {
    let output = script.output().context("cannot start the step")?;
    let [printed, log] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let complaints: Vec<_> = log.lines().filter(|line| !line.starts_with("cuprite ")).collect();
    ensure!(
        output.status.success(),
        "the step failed: {}\n{}",
        output.status,
        complaints.join("\n")
    );
    Ok((Spent::from_log(&log), printed.lines().last().unwrap_or_default().parse()?))
}
