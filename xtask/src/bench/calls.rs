//! What the driver's frequent calls cost the host, beside the HIP calls that do the same.

use std::process::Command;

use anyhow::{Result, bail};
use test_support::{
    CUDA_VERSION, HIP_VERSION, cuda_prefix, deps, dist, emulated_on, hip_clang, hip_link_args,
    nvcc, output_of, root,
};

use super::measure::RECOMPILE;
use super::{Row, Target};

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let [program, ptx, code] = ["calls", "add.ptx", "add.co"].map(|name| folder.path().join(name));
    let [host, kernel] = ["calls.c", "calls.cu"].map(|it| root().join("xtask/src/bench").join(it));

    let mut cc = Command::new("cc");
    cc.args(["-O2", "-pthread", "-D__HIP_PLATFORM_AMD__", "-isystem"]).arg(deps("hip-sdk/include"));
    cc.arg("-isystem").arg(cuda_prefix(CUDA_VERSION).join("targets/x86_64-linux/include"));
    cc.arg(host).args(hip_link_args().iter().filter(|argument| argument.starts_with("-Wl")));
    output_of(cc.arg("-L").arg(dist("lib")).args(["-lcuda", "-o"]).arg(&program))?;
    output_of(nvcc(CUDA_VERSION).args(["-ptx", "-arch=compute_80", "-o"]).args([&ptx, &kernel]))?;
    let mut rows = Vec::new();
    for gpu in gpus {
        let mut clang = hip_clang(gpu);
        clang.args(["--offload-device-only", "--no-gpu-bundle-output", "-o"]);
        output_of(clang.args([&code, &kernel]))?;
        let mut run = emulated_on(HIP_VERSION, gpu);
        // Launches go on to specialised code as they would in time, without a compiler beside them.
        run.env(RECOMPILE, "wait");
        rows.extend(rows_from(run.arg("--").args([&program, &ptx, &code]), gpu)?);
    }
    Ok(rows)
}

/// Runs a program that is built on `host_time.h`.
pub fn rows_from(program: &mut Command, gpu: &str) -> Result<Vec<Row>> {
    let row = |line: &str| {
        let [what, ours, baseline, most] = line.split('|').collect::<Vec<_>>()[..] else {
            bail!("the program printed `{line}`");
        };
        let (ours, baseline, target) =
            (ours.parse()?, baseline.parse()?, Target::Ratio(most.parse()?));
        Ok(Row { what: what.into(), gpu: gpu.into(), unit: "ns", ours, baseline, target })
    };
    output_of(program)?.lines().map(row).collect()
}
