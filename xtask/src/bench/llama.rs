//! llama.cpp's CUDA build under Cuprite, beside its own HIP build, in cost and in modelled time.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use test_support::{deps, emulated_on, output_of, root};

use super::measure::{self, Kernel};
use super::row::geometric_mean;
use super::{Row, Target};
use crate::setup::frameworks::{GGUF, LLAMA, LLAMA_HIP, ROCBLAS};
use crate::setup::{self, Dependency};

/// The sizes of a Llama whose heads have 128 elements.
#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: u32,
    pub width: u32,
    pub hidden: u32,
    pub heads: u32,
    pub key_heads: u32,
    pub vocabulary: u32,
}

const SHAPE: Shape =
    Shape { layers: 2, width: 2048, hidden: 5632, heads: 16, key_heads: 4, vocabulary: 4096 };
const KINDS: [&str; 3] = ["Q4_K_M", "Q8_0", "F16"];
/// Each has the run that is measured, and any that our side makes first to get specialised code. A
/// second token would find so small a model in the Infinity Cache, where a real one never is.
const TESTS: [(&str, &str, Option<&str>); 2] =
    [("generation", "-p 0 -n 1", Some("-p 0 -n 33")), ("prompt", "-p 512 -n 0", None)];

const CUDA_PROGRAM: &str = "bin/llama-bench";

/// What the HIP build needs.
pub const NATIVE: [&Dependency; 3] = [&GGUF, &ROCBLAS, &LLAMA_HIP];

#[derive(Clone, Copy, Debug)]
pub enum Build {
    Cuda,
    Hip,
}

/// A file of random weights.
pub struct Weights(NamedTempFile);

impl Weights {
    pub fn new(shape: Shape, kind: &str) -> Result<Weights> {
        let Shape { layers, width, hidden, heads, key_heads, vocabulary } = shape;
        let file = NamedTempFile::new_in(root().join("target"))?;
        let mut python = Command::new("python3");
        python.env("PYTHONPATH", deps(GGUF.folder)).arg(root().join("xtask/src/bench/weights.py"));
        let sizes = [layers, width, hidden, heads, key_heads, vocabulary].map(|it| it.to_string());
        output_of(python.arg(file.path()).arg(kind).args(sizes))?;
        Ok(Weights(file))
    }

    /// The kernels of one run of `llama-bench`. Both builds get the same HIP and the same rocBLAS.
    pub fn run(&self, build: Build, gpu: &str, test: &str) -> Result<BTreeMap<String, Kernel>> {
        self.observe(emulated_on("rocblas", gpu), build, test)
            .with_context(|| format!("the {build:?} build of llama.cpp on {gpu}, with {test}"))
    }

    /// The same for the CUDA build, with the code that the run `earlier` leaves in an empty cache.
    fn run_after(&self, earlier: &str, gpu: &str, test: &str) -> Result<BTreeMap<String, Kernel>> {
        let cache = tempfile::tempdir()?;
        let cuprite = || {
            let mut cuprite = emulated_on("rocblas", gpu);
            cuprite.env("CUPRITE_CACHE_DIR", cache.path()).env(measure::RECOMPILE, "wait");
            cuprite
        };
        let program = deps(LLAMA.folder).join(CUDA_PROGRAM);
        output_of(cuprite().arg("--").arg(program).args(self.arguments(earlier)))?;
        self.observe(cuprite(), Build::Cuda, test)
    }

    fn arguments<'a>(&'a self, test: &'a str) -> Vec<&'a str> {
        let file = self.0.path().to_str().unwrap_or_default();
        let common = ["-m", file, "-r", "1", "--no-warmup", "-ngl", "99"];
        common.into_iter().chain(test.split(' ')).collect()
    }

    fn observe(
        &self,
        mut cuprite: Command,
        build: Build,
        test: &str,
    ) -> Result<BTreeMap<String, Kernel>> {
        let program = match build {
            Build::Cuda => deps(LLAMA.folder).join(CUDA_PROGRAM),
            Build::Hip => {
                let lib = deps(LLAMA_HIP.folder).join("usr/lib/x86_64-linux-gnu");
                let folders = std::env::join_paths([lib.join("llama"), lib.clone()])?;
                // It looks for its back ends in the working folder.
                cuprite.env("LD_LIBRARY_PATH", folders).current_dir(lib.join("ggml/backends0"));
                deps(LLAMA_HIP.folder).join("usr/bin/llama-bench")
            }
        };
        Ok(measure::observe(cuprite, &program, &self.arguments(test))?.1)
    }
}

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&NATIVE).and_then(|()| setup::ensure(&[&LLAMA]))?;
    let models = KINDS.iter().map(|kind| Weights::new(SHAPE, kind)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for gpu in gpus {
        let mut cases = Vec::new();
        for (kind, weights) in KINDS.iter().zip(&models) {
            for (name, test, earlier) in TESTS {
                let ours = match earlier {
                    Some(earlier) => weights.run_after(earlier, gpu, test)?,
                    None => weights.run(Build::Cuda, gpu, test)?,
                };
                let sides = [ours, weights.run(Build::Hip, gpu, test)?];
                for (side, kernels) in ["ours", "native"].iter().zip(&sides) {
                    measure::print_profile(&format!("{gpu}, {kind} {name}, {side}"), kernels);
                }
                cases.push((format!("{kind} {name}"), sides));
            }
        }
        type Figure = fn(&Kernel) -> f64;
        let figures: [(_, _, Figure); 2] = [
            ("cost", measure::MILLIONS_UNIT, |kernel| kernel.cost as f64 / 1e6),
            ("time", measure::TIME_UNIT, Kernel::microseconds),
        ];
        for (name, unit, figure) in figures {
            let row = |what: &str, [ours, baseline]: [f64; 2], most| Row {
                what: format!("{what}, {name} / llama.cpp's HIP build"),
                gpu: gpu.to_string(),
                unit,
                ours,
                baseline,
                target: Target::Ratio(most),
            };
            let total = |kernels: &BTreeMap<_, _>| kernels.values().map(figure).sum::<f64>();
            let totals: Vec<_> = cases.iter().map(|case| case.1.each_ref().map(total)).collect();
            rows.extend(cases.iter().zip(&totals).map(|(case, &sides)| row(&case.0, sides, 1.1)));
            let means = [0, 1].map(|side| geometric_mean(totals.iter().map(|sides| sides[side])));
            rows.push(row(&format!("Geometric mean of the {}", cases.len()), means, 1.0));
        }
    }
    Ok(rows)
}
