//! The emulator's own speed, on matrixMul built as native HIP so that the translator plays no part.

use anyhow::Result;

use super::{measure, native};
use crate::samples::{Sample, Sources};

/// The CPU time of all children that have ended, in seconds.
fn children_seconds() -> f64 {
    // SAFETY: `rusage` is plain data, and `getrusage` writes nothing else.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .iter()
        .sum()
}

pub fn run(gpus: &[&str]) -> Result<()> {
    let (sources, sample) = (Sources::packaged()?, Sample::named("matrixMul")?);
    let executable = native::build(&sources, sample, gpus)?;
    for gpu in gpus {
        let measure = |size: u32| -> Result<(f64, f64)> {
            let arguments = ["wA", "hA", "wB", "hB"].map(|side| format!("-{side}={size}"));
            let arguments = arguments.each_ref().map(String::as_str);
            let before = children_seconds();
            let kernels = measure::run(&sources, sample, &executable, &arguments, gpu)?;
            let instructions: u64 =
                kernels.values().flat_map(|kernel| kernel.instructions.values()).sum();
            Ok((instructions as f64, children_seconds() - before))
        };
        // The small run takes HIP's start-up out of the figure.
        let (small, large) = (measure(32)?, measure(256)?);
        let (millions, seconds) = ((large.0 - small.0) / 1e6, large.1 - small.1);
        println!(
            "{gpu}: matrixMul ran {millions:.0} million wave-instructions in {seconds:.2} CPU-seconds: \
             {:.0} million a second per core",
            millions / seconds
        );
    }
    Ok(())
}
