//! Benchmarks, each beside its baseline. `docs/performance.md` gives the method and the figures.

mod calls;
mod emulator;
mod kernels;
mod measure;
mod native;

use anyhow::{Result, ensure};
use test_support::MODELS;

const BENCHMARKS: [&str; 3] = ["kernels", "calls", "emulator"];

/// `names` holds benchmarks, and for `kernels` may narrow it to some of its samples.
pub fn run(names: &[String], gpus: &[String]) -> Result<()> {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let gpus: Vec<_> = gpus.iter().map(String::as_str).collect();
    for name in &names {
        ensure!(
            BENCHMARKS.contains(name) || kernels::SAMPLES.contains(name),
            "unknown benchmark {name}: choose from {}, or from the samples of `kernels`: {}",
            BENCHMARKS.join(", "),
            kernels::SAMPLES.join(", ")
        );
    }
    for gpu in &gpus {
        ensure!(MODELS.contains(gpu), "unknown GPU {gpu}: choose from {}", MODELS.join(", "));
    }

    if names.is_empty() || names.contains(&"calls") {
        calls::run(&gpus)?;
    }
    if names.is_empty() || names.contains(&"emulator") {
        emulator::run(&gpus)?;
    }
    let chosen: Vec<_> = kernels::SAMPLES.into_iter().filter(|name| names.contains(name)).collect();
    if !chosen.is_empty() {
        kernels::run(&chosen, &gpus)?;
    } else if names.is_empty() || names.contains(&"kernels") {
        kernels::run(&kernels::SAMPLES, &gpus)?;
    }
    Ok(())
}
