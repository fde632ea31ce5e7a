//! The emulator's own speed, on native HIP programs so that the translator plays no part.

use anyhow::{Context, Result};
use test_support::{HIP_VERSION, emulated_on, hip_clang, hip_link_args, output_of, root};

use super::{measure, native};
use crate::samples::{Sample, Sources};

const RUNS: usize = 5;
const MATRIX_SIZES: [&str; 4] = ["-wA=192", "-hA=192", "-wB=192", "-hB=192"];

pub fn run(gpus: &[&str]) -> Result<()> {
    let (sources, sample) = (Sources::packaged()?, Sample::named("matrixMul")?);
    for gpu in gpus {
        let executable =
            native::build(sample.name, &native::files_of(&sources, sample)?, gpu, &[])?;
        let rate = |_| {
            let kernels = measure::run(&sources, sample, &executable, &MATRIX_SIZES, gpu)?;
            let kernel = kernels.values().next().context("matrixMul launched no kernel")?;
            Ok(kernel.instructions.values().sum::<u64>() as f64 / 1e6 / kernel.emulation_seconds)
        };
        // Even CPU time varies with what else the machine runs.
        let mut rates = (0..RUNS).map(rate).collect::<Result<Vec<_>>>()?;
        rates.sort_by(f64::total_cmp);
        let [lowest, median, highest] = [0, RUNS / 2, RUNS - 1].map(|index| rates[index]);
        println!(
            "{gpu}: matrixMul runs at {median:.0} million wave-instructions a second per core \
             (the median of {RUNS} runs, from {lowest:.0} to {highest:.0})"
        );
        print!("{gpu}: CPU time, HIP's included, of\n{}", overheads(gpu)?);
    }
    Ok(())
}

fn overheads(gpu: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("overheads");
    let mut clang = hip_clang(gpu);
    clang.arg(root().join("xtask/src/bench/overheads.hip")).args(hip_link_args());
    output_of(clang.arg("-o").arg(&program))?;
    // An earlier run has left HIP's built-in kernels in the cache.
    output_of(emulated_on(HIP_VERSION, gpu).arg("--").arg(program))
}
