//! PTX on its way to the GPU: where it comes from, how it fails, the cache, and device services.

mod atomics;
mod cache;
mod cache_upkeep;
mod clusters;
mod compile;
mod copies;
mod diagnostics;
mod inspect;
mod overflow;
mod pressure;
mod producers;
mod refusals;
mod run_time;
mod services;
mod stack;
mod survival;
mod variants;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;
use test_support::{CUDA_VERSION, emulated, llvm, nvcc, output_of, root};

const GPU: &str = "gfx1100";

/// A kernel `k` that stores 7.
const SEVEN: &str = "\
.version 7.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 out)
{
    .reg .u64 %rd0;
    ld.param.u64 %rd0, [out];
    st.u64 [%rd0], 7;
    ret;
}
";

/// What `launch.py` prints for `SEVEN`.
fn seven() -> String {
    let mut words = [0; 32];
    words[0] = 7;
    format!("{words:?}")
}

fn fixture(name: &str) -> PathBuf {
    root().join("tests/ptx").join(name)
}

/// What a program printed on an NVIDIA GPU.
fn recording(name: &str) -> String {
    fs::read_to_string(fixture(&format!("programs/{name}.txt"))).unwrap()
}

/// A test's own folder.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Builds a file from sources in `programs/`.
    fn nvcc(&self, version: &str, options: &[&str], sources: &[&str]) -> PathBuf {
        let (mut nvcc, output) = (nvcc(version), self.path("built"));
        nvcc.current_dir(fixture("programs")).arg("-w").args(options).args(sources);
        output_of(nvcc.arg("-o").arg(&output)).unwrap();
        output
    }

    fn program(&self, source: &str) -> PathBuf {
        self.nvcc(CUDA_VERSION, &["-arch=compute_80"], &[source])
    }
}

/// One argument of `launch.py`.
fn request(door: &str, file: &Path, kernel: &str) -> String {
    format!("{door}:{}:{kernel}", file.display())
}

fn launcher(requests: &[String]) -> Command {
    launcher_on(GPU, requests)
}

fn launcher_on(gpu: &str, requests: &[String]) -> Command {
    let mut run = emulated(gpu);
    run.args(["--", "python3"]).arg(fixture("launch.py")).args(requests);
    run
}

/// The lines of standard output, and standard error, of a command that must succeed.
fn printed(command: &mut Command) -> (Vec<String>, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {status}\n{stdout}{stderr}");
    (stdout.lines().map(String::from).collect(), stderr)
}

/// The lines of standard output of a command that must succeed, with nothing on standard error.
fn printed_quietly(command: &mut Command) -> Vec<String> {
    let (lines, stderr) = printed(command);
    assert_eq!(stderr, "");
    lines
}

fn on_gpu(gpu: &str, program: &Path) -> Command {
    let mut run = emulated(gpu);
    run.arg("--").arg(program);
    run
}

/// Checks that standard error is one line that holds `message`, or as empty as that is.
#[track_caller]
fn assert_says(stderr: &str, message: &str) {
    let lines = usize::from(!message.is_empty());
    assert!(stderr.lines().count() == lines && stderr.contains(message), "{message}: {stderr}");
}
