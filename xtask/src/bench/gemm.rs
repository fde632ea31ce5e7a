//! The modelled cost of our own matrix products, beside rocBLAS's.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use test_support::{CUDA_VERSION, cuda_prefix, dist, emulated_on, output_of, root};

use super::measure::{self, Kernel};
use super::row::geometric_mean;
use super::{Row, Target};
use crate::process::parallel_map;
use crate::setup;

/// A name, cuBLAS's transposes, and m, n, k and the number of products.
type Shape = (&'static str, &'static str, [u32; 4]);

/// Chosen before tuning. The transformer is BERT-base on 256 tokens, laid out as PyTorch does it;
/// ViT-base has the same width, and 197 tokens.
const SHAPES: [Shape; 9] = [
    ("square 512", "NN", [512, 512, 512, 1]),
    ("square 1024", "NN", [1024, 1024, 1024, 1]),
    ("projection", "TN", [768, 256, 768, 1]),
    ("feed-forward", "TN", [3072, 256, 768, 1]),
    ("input gradient", "NN", [768, 256, 3072, 1]),
    ("weight gradient", "NT", [768, 768, 256, 1]),
    ("attention scores", "TN", [256, 256, 64, 12]),
    ("attention values", "NN", [64, 256, 256, 12]),
    ("ViT projection", "TN", [768, 197, 768, 1]),
];

const TARGET: Target = Target::Ratio(1.25);

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&setup::frameworks::ROCBLAS])?;
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("gemm");
    output_of(library_client("gemm.cpp", "libcublas.so.12").arg("-o").arg(&program))?;

    let mut rows = Vec::new();
    for (gpu, letter) in gpus.iter().flat_map(|gpu| [(gpu, "S"), (gpu, "H")]) {
        let both = |shape: &Shape| {
            let side = |rocblas| multiply(&program, gpu, letter, shape, rocblas);
            Ok([side(false)?, side(true)?])
        };
        let sides = parallel_map(&SHAPES, both).into_iter().collect::<Result<Vec<_>>>()?;
        measure::print_headings(&format!("{letter}GEMM on {gpu}"));
        for ((name, transposes, sizes), [ours, theirs]) in SHAPES.iter().zip(&sides) {
            let ours = ours.iter().map(|kernel| ("ours", kernel));
            let kernels = ours.chain(theirs.iter().map(|kernel| ("rocBLAS", kernel)));
            measure::print_sides(&format!("{name}, {transposes} {sizes:?}"), kernels);
        }

        let total = |kernels: &Vec<Kernel>| kernels.iter().map(|it| it.cost as f64 / 1e6).sum();
        let costs: Vec<[f64; 2]> = sides.iter().map(|sides| sides.each_ref().map(total)).collect();
        let means = [0, 1].map(|side| geometric_mean(costs.iter().map(|costs| costs[side])));
        let ratio = |at: &usize| costs[*at][0] / costs[*at][1];
        let worst = (0..SHAPES.len()).max_by(|a, b| ratio(a).total_cmp(&ratio(b))).unwrap_or(0);
        let row = |what: String, [ours, baseline]: [f64; 2]| Row {
            what: format!("{letter}GEMM, {what} / rocBLAS"),
            gpu: gpu.to_string(),
            unit: measure::MILLIONS_UNIT,
            ours,
            baseline,
            target: TARGET,
        };
        rows.push(row(format!("geometric mean of {} shapes", SHAPES.len()), means));
        rows.push(row(format!("the worst, {}", SHAPES[worst].0), costs[worst]));
    }
    Ok(rows)
}

/// Compiles a file of this folder that calls one of our libraries.
pub fn library_client(source: &str, library: &str) -> Command {
    let mut compiler = host_compiler(source);
    compiler.arg("-isystem").arg(cuda_prefix(CUDA_VERSION).join("targets/x86_64-linux/include"));
    compiler.args([dist("lib/libcuda.so.1"), dist("lib").join(library)]);
    compiler
}

pub fn host_compiler(source: &str) -> Command {
    let mut compiler = Command::new("g++");
    compiler.args(["-O2", "-mf16c", "-std=c++17"]).arg(root().join("xtask/src/bench").join(source));
    compiler
}

/// The kernels of one product, which the program has checked.
fn multiply(
    program: &Path,
    gpu: &str,
    letter: &str,
    (name, transposes, sizes): &Shape,
    rocblas: bool,
) -> Result<Vec<Kernel>> {
    let mut cuprite = emulated_on("rocblas", gpu);
    cuprite.env("CUPRITE_ROCBLAS", if rocblas { "1" } else { "0" });
    let sizes = sizes.map(|size| size.to_string());
    let arguments: Vec<_> =
        [letter, transposes].into_iter().chain(sizes.iter().map(|it| &**it)).chain([gpu]).collect();
    let (_, kernels) = measure::observe(cuprite, program, &arguments)
        .with_context(|| format!("{letter}GEMM, {name}, on {gpu}"))?;
    // Tensile, which makes rocBLAS's products, names a kernel by its indices.
    let is_theirs = kernels.keys().any(|kernel| kernel.starts_with("Cijk_"));
    ensure!(is_theirs == rocblas, "{name} on {gpu} took the wrong route: {:?}", kernels.keys());
    Ok(kernels.into_values().collect())
}
