//! Builds the programs in a test's `programs/` and runs them. `tests/devices` uses it too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use test_support::{
    CUDA_VERSION, GPU_VARIABLE, cuda_prefix, dist, emulated, nvcc, output_of, root,
};

pub const GPU: &str = "gfx1100";

pub fn source(name: &str) -> PathBuf {
    root().join("tests/driver/programs").join(name)
}

/// Runs a compiler, and gives the path of what it made.
pub fn build(compiler: &mut Command, name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_CRATE_NAME"));
    fs::create_dir_all(&folder).unwrap();
    output_of(compiler.arg("-o").arg(folder.join(name))).unwrap();
    folder.join(name)
}

/// The test's C files as one program, linked with `-lcuda` against our library, and its kernels.
static SCENARIOS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    let folder = root().join("tests").join(env!("CARGO_CRATE_NAME")).join("programs");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = BTreeSet::from_iter(files.chain([source("scenario.c")])).into_iter();
    let mut cc = Command::new("cc");
    cc.args(["-std=gnu17", "-pthread", "-Wall", "-Werror", "-isystem"]);
    cc.arg(cuda_prefix("13.2").join("targets/x86_64-linux/include"));
    cc.args(files.filter(|file| file.extension().is_some_and(|extension| extension == "c")));
    cc.arg("-I").arg(source("")).arg("-L").arg(dist("lib")).arg("-lcuda");
    let mut kernels = nvcc(CUDA_VERSION);
    kernels.args(["-ptx", "-arch=compute_80"]).arg(source("kernels.cu"));
    [build(&mut cc, "scenarios"), build(&mut kernels, "kernels.ptx")]
});

/// The command line of a scenario.
pub fn arguments(scenario: &str) -> [PathBuf; 3] {
    let [program, kernels] = SCENARIOS.clone();
    [program, scenario.into(), kernels]
}

/// A scenario on emulated GPUs with the emulator's `options`.
pub fn scenario_on(gpus: &str, options: &str, scenario: &str) -> Command {
    let mut run = emulated(gpus);
    run.env("CUPRITE_EMULATOR_OPTIONS", options).arg("--").args(arguments(scenario));
    run
}

/// The GPU that takes the place of the usual ones, if any is named.
pub fn chosen_gpu() -> Option<String> {
    std::env::var(GPU_VARIABLE).ok()
}

pub fn scenario(name: &str) -> Command {
    scenario_on(chosen_gpu().as_deref().unwrap_or(GPU), "", name)
}

/// The standard output and standard error of a command that must succeed.
pub fn printed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    assert!(status.success(), "{command:?}: {status}\n{stdout}{stderr}");
    (stdout, stderr)
}

/// The standard output of a command that must succeed, with nothing on standard error.
pub fn printed_quietly(command: &mut Command) -> String {
    // Debian builds ROCr with its debugging messages, which programs that use HIP alone get too.
    const ROCR_CHATTER: [&str; 2] = [
        "HSA exception: MemoryRegion::BlockAllocator::alloc failed",
        // After each `hipMemCreate` that finds too little memory.
        "Warning: (false && \"Can't find memory handle\")",
    ];
    let (stdout, stderr) = printed(command);
    assert!(
        stderr.lines().all(|line| ROCR_CHATTER.iter().any(|known| line.starts_with(known))),
        "{stderr}"
    );
    stdout
}
