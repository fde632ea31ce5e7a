//! Locates and runs the tools and the built tree that tests and chores share.
//!
//! `cargo xtask setup` installs the tools and `cargo xtask tree` builds the tree; `cargo xtask test`
//! does both. This crate depends on no part of the product, so the emulator's tests may use it too.

mod tree;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};

pub use self::tree::Tree;

/// The CUDA toolkit that builds the samples.
pub const CUDA_VERSION: &str = "12.9";
/// The HIP runtime that runs on the emulator unless another is named.
pub const HIP_VERSION: &str = "6.3.3";
/// Names another release of HIP for the tests to run on.
pub const HIP_VARIABLE: &str = "CUPRITE_TEST_HIP";
/// Names another GPU for the driver's scenarios to run on.
pub const GPU_VARIABLE: &str = "CUPRITE_TEST_GPU";
/// The GPUs that most tests run on.
pub const RDNA2_AND_RDNA3: [&str; 2] = ["gfx1030", "gfx1100"];
/// One chip for each other set of instructions that the translator uses.
pub const OTHER_FAMILIES: [&str; 7] =
    ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1151", "gfx1201"];
/// Every GPU that the emulator models.
pub const MODELS: [&str; 20] = [
    "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1012", "gfx1030", "gfx1031",
    "gfx1032", "gfx1034", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150",
    "gfx1151", "gfx1200", "gfx1201",
];
/// Those of them that have only 64-wide waves.
pub const WAVE64_MODELS: [&str; 5] = ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a"];

/// Keeps the sockets of RCCL, gloo and PyTorch's store off the network, which they prefer. RCCL's
/// status service would listen on a fixed port.
pub const LOOPBACK_ONLY: [(&str, &str); 5] = [
    ("NCCL_SOCKET_IFNAME", "lo"),
    ("NCCL_IB_DISABLE", "1"),
    ("NCCL_RAS_ENABLE", "0"),
    ("GLOO_SOCKET_IFNAME", "lo"),
    ("MASTER_ADDR", "127.0.0.1"),
];

/// The root of the checkout.
pub fn root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).unwrap_or(manifest)
}

/// A path among the installed dependencies.
pub fn deps(path: impl AsRef<Path>) -> PathBuf {
    root().join(".deps").join(path)
}

/// A path in the sysroot with glibc 2.28, which all that is shipped links against.
pub fn old_glibc(path: &str) -> PathBuf {
    deps("llvm/x86_64-conda-linux-gnu/sysroot").join(path)
}

/// The built tree of this checkout.
pub fn tree() -> Tree<'static> {
    Tree { checkout: root() }
}

/// A path in the built tree.
///
/// # Panics
/// If the sources have changed since the tree was built.
pub fn dist(path: impl AsRef<Path>) -> PathBuf {
    static VERDICT: LazyLock<Result<()>> = LazyLock::new(|| tree().ensure_current());
    if let Err(error) = &*VERDICT {
        panic!("{error:#}");
    }
    tree().path(path)
}

/// The tarball of that tree, which `cargo xtask dist` makes.
pub fn tarball() -> PathBuf {
    root().join(format!("target/cuprite-{}-x86_64-linux.tar.gz", env!("CARGO_PKG_VERSION")))
}

/// The Pythons and the systems that the wheel is for.
pub const WHEEL_TAG: &str = "py3-none-manylinux_2_28_x86_64";

/// The wheel of that tree, which `cargo xtask dist` makes too.
pub fn wheel() -> PathBuf {
    root().join(format!("target/cuprite-{}-{WHEEL_TAG}.whl", env!("CARGO_PKG_VERSION")))
}

/// The release of HIP under test.
pub fn hip_version() -> String {
    std::env::var(HIP_VARIABLE).unwrap_or_else(|_| HIP_VERSION.into())
}

/// Whether a release of HIP that the tests use works on an emulated GPU.
pub fn accepts(hip_version: &str, gpu: &str) -> bool {
    match gpu {
        // ROCr no longer knows its doorbells.
        "gfx803" => hip_version < "7",
        // This ROCr pads the copy engine's packets wrongly, and a copy never ends.
        "gfx900" => !hip_version.starts_with("6.0."),
        "gfx1150" | "gfx1151" => hip_version >= "6.1",
        "gfx1200" | "gfx1201" => hip_version >= "6.2",
        _ => true,
    }
}

/// The release of HIP under test if it accepts these GPUs (a comma-separated list), and otherwise
/// the default, which accepts all.
pub fn hip_version_for(gpus: &str) -> String {
    let version = hip_version();
    if gpus.split(',').all(|gpu| accepts(&version, gpu)) { version } else { HIP_VERSION.into() }
}

/// Whether a release of HIP that the tests use can manage virtual memory, which came with 6.1.
pub fn has_virtual_memory(hip_version: &str) -> bool {
    !["5.", "6.0."].iter().any(|old| hip_version.starts_with(old))
}

/// Whether a release of HIP can share an allocation without AMD's own kernel driver.
pub fn shares_without_dkms(hip_version: &str) -> bool {
    hip_version >= "6.3"
}

/// The prefix of the HIP runtime under test.
pub fn hip_prefix() -> PathBuf {
    deps(format!("hip-{}", hip_version()))
}

/// The prefix of a CUDA toolkit.
pub fn cuda_prefix(version: &str) -> PathBuf {
    deps(format!("cuda-{version}"))
}

/// `nvcc` of one CUDA toolkit: 11.8, 12.9 or 13.2.
pub fn nvcc(version: &str) -> Command {
    Command::new(cuda_prefix(version).join("bin/nvcc"))
}

/// A program of the LLVM release that the worker links, such as `llvm-objdump`.
pub fn llvm(tool: &str) -> Command {
    Command::new(deps("llvm/bin").join(tool))
}

/// clang, set up to compile HIP source for one GPU. Add `--offload-device-only
/// --no-gpu-bundle-output` for a bare code object, or [`hip_link_args`] for a program.
pub fn hip_clang(gpu: &str) -> Command {
    let mut clang = llvm("clang++");
    clang
        .args(["-x", "hip", "-O3", "-mcode-object-version=5"])
        .arg(format!("--offload-arch={gpu}"))
        .arg(format!("--rocm-path={}", deps("hip-sdk").display()))
        // HIP's headers use this macro, which clang 22 no longer defines.
        .arg(format!(
            "-D__AMDGCN_WAVEFRONT_SIZE={}",
            if WAVE64_MODELS.contains(&gpu) { 64 } else { 32 }
        ));
    clang
}

/// Links a program from [`hip_clang`] against the default HIP runtime.
pub fn hip_link_args() -> Vec<String> {
    let lib = deps(format!("hip-{HIP_VERSION}/lib"));
    vec![
        "-no-hip-rt".into(),
        format!("-Wl,{}", lib.join("libamdhip64.so.6").display()),
        format!("-Wl,-rpath,{}", lib.display()),
        "-Wl,--allow-shlib-undefined".into(),
    ]
}

/// `cuprite`, with a kernel cache inside the checkout.
pub fn cuprite() -> Command {
    with_cache(Command::new(dist("bin/cuprite")))
}

fn with_cache(mut command: Command) -> Command {
    command.env("CUPRITE_CACHE_DIR", root().join("target/kernel-cache"));
    command
}

/// `cuprite run` on emulated GPUs (a comma-separated list). Add further options, `--` and the program.
pub fn emulated(gpus: &str) -> Command {
    emulated_on(&hip_version_for(gpus), gpus)
}

/// [`emulated`], on a given release of HIP.
pub fn emulated_on(hip_version: &str, gpus: &str) -> Command {
    let hip = deps(format!("hip-{hip_version}"));
    // A HIP that brings its own C library has a wrapper that starts the program on it.
    let wrapper = hip.join("bin/cuprite");
    let mut run = cuprite();
    if wrapper.exists() {
        run = with_cache(Command::new(wrapper));
        run.arg(dist("bin/cuprite"));
    }
    run.args(["run", "--emulate", gpus, "--hip"]).arg(hip);
    run
}

/// Makes `prefix` look like an installation of HIP.
pub fn link_hip(prefix: &Path) {
    let lib = prefix.join("lib");
    std::fs::create_dir_all(&lib).unwrap();
    for file in deps(format!("hip-{HIP_VERSION}/lib")).read_dir().unwrap().flatten() {
        std::os::unix::fs::symlink(file.path(), lib.join(file.file_name())).unwrap();
    }
}

/// One of `cuprite`'s other commands that use a GPU, such as `selftest`, on emulated GPUs.
pub fn emulated_command(command: &str, gpus: &str) -> Command {
    let mut cuprite = cuprite();
    cuprite.args([command, "--emulate", gpus, "--hip"]).arg(deps(format!("hip-{HIP_VERSION}")));
    cuprite
}

/// Runs a command and returns its standard output; a failure carries all that it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    Ok(stdout)
}
