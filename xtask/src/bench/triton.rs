//! Triton kernels through its NVIDIA back end and Cuprite, beside the same through its AMD back end.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use test_support::{HIP_VERSION, deps, emulated_on, root};

use super::measure::{self, Kernel};
use super::row::geometric_mean;
use super::{Row, Target};
use crate::setup::{self, frameworks::TRITON};

/// For each case, the tiles that an autotuner would take: those with the least modelled time.
fn tuned(backend: &str, gpu: &str, library: &Path) -> Result<BTreeMap<String, (String, Kernel)>> {
    let mut cuprite = emulated_on(HIP_VERSION, gpu);
    let modules = [deps(TRITON.folder), root().join("tests/frameworks")];
    cuprite.env("PYTHONPATH", std::env::join_paths(modules)?);
    cuprite.env("TRITON_CACHE_DIR", root().join("target/triton-cache"));
    let script = root().join("xtask/src/bench/triton_cases.py");
    let arguments = [&script.to_string_lossy(), backend, gpu, &library.to_string_lossy()];
    let (_, kernels) = measure::observe(cuprite, Path::new("python3"), &arguments)
        .with_context(|| format!("Triton's {backend} back end on {gpu}"))?;
    let mut best = BTreeMap::<_, (_, Kernel)>::new();
    for (name, kernel) in kernels {
        let (case, tiles) = name.split_once("__").context("a kernel's name lacks its tiles")?;
        let case = case.replace('_', " ");
        if best.get(&case).is_none_or(|(_, it)| kernel.microseconds() < it.microseconds()) {
            best.insert(case, (tiles.to_owned(), kernel));
        }
    }
    Ok(best)
}

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&TRITON])?;
    let hip = deps(format!("hip-{HIP_VERSION}/lib/libamdhip64.so"));
    let mut rows = Vec::new();
    for gpu in gpus {
        let sides = [tuned("cuda", gpu, Path::new("libcuda.so.1"))?, tuned("hip", gpu, &hip)?];
        let [ours, native] = &sides;
        ensure!(ours.keys().eq(native.keys()), "the two sides ran different cases");
        measure::print_headings(&format!("Triton on {gpu}"));
        for ((case, ours), native) in ours.iter().zip(native.values()) {
            let title = format!("{case}, with tiles and warps {} and {}", ours.0, native.0);
            measure::print_sides(&title, [("ours", &ours.1), ("native", &native.1)]);
        }
        let cost: fn(&Kernel) -> f64 = |kernel| kernel.cost as f64 / 1e6;
        let time = ("time", measure::TIME_UNIT, Kernel::microseconds as _);
        for (name, unit, figure) in [("cost", measure::MILLIONS_UNIT, cost), time] {
            let mean = |side: &BTreeMap<_, (_, Kernel)>| {
                geometric_mean(side.values().map(|(_, kernel)| figure(kernel)))
            };
            rows.push(Row {
                what: format!("Geometric mean of {} kernels, {name} / Triton for AMD", ours.len()),
                gpu: gpu.to_string(),
                unit,
                ours: mean(ours),
                baseline: mean(native),
                target: Target::Ratio(1.1),
            });
        }
    }
    Ok(rows)
}
