//! The modelled cost of a GEMM written with `ldmatrix` and `mma.sync`, beside the same on WMMA.

use anyhow::{Context, Result, ensure};
use test_support::{
    CUDA_VERSION, HIP_VERSION, emulated_on, hip_clang, hip_link_args, nvcc, output_of, root,
};

use super::measure::{self, Kernel};
use super::{Row, Target};

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    let (folder, sources) = (tempfile::tempdir()?, root().join("xtask/src/bench"));
    let [cuda, hip] = ["cuda", "hip"].map(|name| folder.path().join(name));
    let source = sources.join("mma.cu");
    let mut nvcc = nvcc(CUDA_VERSION);
    nvcc.args(["-O2", "-std=c++17", "-arch=compute_86", "-code=compute_86", "-o"]);
    output_of(nvcc.args([&cuda, &source]))?;

    let mut rows = Vec::new();
    for gpu in gpus.iter().filter(|gpu| measure::wmma_floor(gpu).is_some()) {
        let mut clang = hip_clang(gpu);
        clang.args(["-std=c++17", "-I"]).arg(sources.join("native")).arg(&source);
        output_of(clang.args(hip_link_args()).arg("-o").arg(&hip))?;
        let kernels = |program| measure::observe(emulated_on(HIP_VERSION, gpu), program, &[]);
        let ((_, ours), (_, native)) = (kernels(&cuda)?, kernels(&hip)?);
        ensure!(ours.keys().eq(native.keys()), "the two sides launched different kernels");

        let tilings: Vec<_> = ours.values().zip(native.values()).map(<[_; 2]>::from).collect();
        measure::print_headings(&format!("`mma.sync` on {gpu}"));
        for (name, [ours, native]) in ours.keys().zip(&tilings) {
            measure::print_sides(name, [("ours", *ours), ("native", *native)]);
        }
        let costs = tilings.iter().map(|sides| sides.map(Kernel::cost_per_wave));
        let worst = costs.max_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        let [ours, baseline] = worst.context("no kernel ran")?;
        rows.push(Row {
            what: format!("`mma.sync` GEMM, the worst of {} forms / WMMA", tilings.len()),
            gpu: gpu.to_string(),
            unit: measure::COST_UNIT,
            ours,
            baseline,
            target: Target::Ratio(1.5),
        });
    }
    Ok(rows)
}
