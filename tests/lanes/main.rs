//! Programs whose lanes wait for each other end, with the results that they have on NVIDIA's GPUs.
//!
//! `lanes.txt` is what the debug build printed on an NVIDIA H200. The optimised build agreed there in
//! every case but `a_busy_pair_is_stopped`, which did not end.

#[path = "../driver/harness.rs"]
#[allow(dead_code, reason = "these programs use the runtime, not the driver's scenarios")]
mod harness;

use std::path::PathBuf;
use std::process::Command;

use harness::{build, printed, printed_quietly};
use test_support::{CUDA_VERSION, RDNA2_AND_RDNA3, deps, emulated, nvcc, root};

/// Two with one warp in a wave, and one with two.
const GPUS: [&str; 3] = ["gfx1030", "gfx1100", "gfx906"];

fn source(name: &str) -> PathBuf {
    root().join("tests/lanes/programs").join(name)
}

fn waits_end(name: &str, flags: &[&str]) {
    let mut nvcc = nvcc(CUDA_VERSION);
    nvcc.args(["-std=c++17", "-arch=compute_86"]).args(flags).arg(source("lanes.cu"));
    let program = build(&mut nvcc, name);
    for gpu in GPUS {
        let (stdout, stderr) = printed(emulated(gpu).arg("--").arg(&program));
        assert_eq!(stdout, include_str!("programs/lanes.txt"), "on {gpu}");
        assert!(stderr.contains("Assertion `threadIdx.x != three` failed"), "{stderr}");
    }
}

#[test]
fn waits_end_in_an_optimised_build() {
    waits_end("optimised", &[]);
}

#[test]
fn waits_end_in_a_debug_build() {
    waits_end("debug", &["-G"]);
}

/// The program knows the right results, and fails if it gets others. It passes on an NVIDIA H200.
#[test]
fn the_warps_and_lanes_of_a_wave_are_independent() {
    let mut nvcc = nvcc(CUDA_VERSION);
    let program =
        build(nvcc.args(["-std=c++17", "-arch=compute_86"]).arg(source("warps.cu")), "warps");
    for gpu in GPUS {
        let printed = printed_quietly(emulated(gpu).arg("--").arg(&program));
        assert_eq!(printed.matches(": ok ok ok\n").count(), 15, "{gpu}: {printed}");
    }
}

#[test]
fn a_lane_that_fails_ends_the_wait_for_it() {
    let mut nvcc = nvcc(CUDA_VERSION);
    let program = build(nvcc.arg("-arch=compute_90").arg(source("failures.cu")), "failures");
    let cases = [
        ("assertion", "cudaErrorAssert", Some("`threadIdx.x != 0` failed")),
        ("nested_trap", "cudaErrorLaunchFailure", None),
        ("wild_call", "cudaErrorLaunchFailure", Some("a pointer to no function")),
        ("no_equivalent", "cudaErrorNotSupported", Some("clusters")),
    ];
    for gpu in GPUS {
        for (case, error, message) in cases {
            let (stdout, stderr) = printed(emulated(gpu).arg("--").arg(&program).arg(case));
            assert_eq!(stdout, format!("cudaSuccess\n{error}\n"), "{case} on {gpu}");
            let is_right = message.map_or(stderr.is_empty(), |text| stderr.contains(text));
            assert!(is_right, "{case} on {gpu}: {stderr}");
        }
    }
}

#[test]
fn gcc_offloads_an_openmp_loop() {
    let prefix = deps("gcc-offload/usr");
    let mut gcc = Command::new(prefix.join("bin/x86_64-linux-gnu-gcc-12"));
    gcc.args(["-O2", "-fopenmp", "-foffload=nvptx-none"]).arg(source("offload.c"));
    let program = build(&mut gcc, "offload");
    for gpu in RDNA2_AND_RDNA3 {
        let mut run = emulated(gpu);
        run.env("LD_LIBRARY_PATH", prefix.join("lib/x86_64-linux-gnu")).arg("--").arg(&program);
        assert_eq!(printed_quietly(&mut run), "0 wrong, total on the GPU 44850\n", "on {gpu}");
    }
}
