//! The emulator's own speed, on native HIP programs so that the translator plays no part.

use anyhow::{Context, Result};
use test_support::{HIP_VERSION, emulated_on, hip_clang, hip_link_args, output_of, root};

use super::{measure, native};
use crate::samples::{Sample, Sources};

const MATRIX_SIZES: [&str; 4] = ["-wA=192", "-hA=192", "-wB=192", "-hB=192"];

pub fn run(gpus: &[&str]) -> Result<()> {
    let (sources, sample) = (Sources::packaged()?, Sample::named("matrixMul")?);
    let executable = native::build(&sources, sample, gpus, &[])?;
    for gpu in gpus {
        let kernels = measure::run(&sources, sample, &executable, &MATRIX_SIZES, gpu)?;
        let kernel = kernels.values().next().context("matrixMul launched no kernel")?;
        let millions = kernel.instructions.values().sum::<u64>() as f64 / 1e6;
        let seconds = kernel.emulation_seconds;
        println!(
            "{gpu}: matrixMul ran {millions:.0} million wave-instructions in {seconds:.2} \
             CPU-seconds: {:.0} million a second per core",
            millions / seconds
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
