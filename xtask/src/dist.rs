//! Builds the relocatable tree in `target/dist`, its tarball and its wheel.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use test_support::{MODELS, llvm, output_of, root, tarball, tree};

use crate::process::{cargo, fetcher_cargo, run};
use crate::setup::{self, vacated};
use crate::{fronts, licences, wheel};

pub const DRIVER: &str = "lib/libcuda.so.1";
pub const DRIVER_LINK: &str = "lib/libcuda.so";

/// Each file of the tree, and where in the checkout it comes from.
const FILES: [(&str, &str); 13] = [
    ("bin/cuprite", "target/release/cuprite"),
    (DRIVER, "target/release/libcuda.so"),
    ("lib/cuprite/bin/nvidia-smi", "target/release/nvidia-smi"),
    ("lib/cuprite/cuprite-fetcher", "target/fetcher/release/cuprite-fetcher"),
    ("lib/cuprite/cuprite-worker", "target/release/cuprite-worker"),
    ("lib/cuprite/libcuprite_emulator.so", "target/release/libcuprite_emulator.so"),
    ("lib/cuprite/libcuprite_libs.so", "target/release/libcuprite_libs.so"),
    // Not in lib, where the linker of a program that is built against our driver would find it.
    ("lib64/libcudadevrt.a", "nvidia_tools/empty_device_runtime.ptx"),
    ("share/doc/cuprite/README.md", "README.md"),
    ("share/doc/cuprite/CHANGELOG.md", "CHANGELOG.md"),
    ("share/doc/cuprite/CONTRIBUTING.md", "CONTRIBUTING.md"),
    ("share/doc/cuprite/LICENSE-MIT", "LICENSE-MIT"),
    ("share/doc/cuprite/LICENSE-APACHE", "LICENSE-APACHE"),
];

const SELFTEST: &str = "share/cuprite/selftest";
const BENCH: &str = "share/cuprite/bench";

/// The command's own kernels: each folder of the tree, and a source whose PTX goes there.
const KERNELS: [(&str, &str); 3] = [
    (SELFTEST, "src/selftest/concurrency.cu"),
    (SELFTEST, "src/selftest/system.cu"),
    (BENCH, BENCH_KERNELS),
];
/// These are also built as HIP, for each GPU that is tested.
const BENCH_KERNELS: &str = "src/bench/kernels.cu";

/// Folders of the tree, each with a folder of the checkout and how the names end that it takes.
const FOLDERS: [(&str, &str, &str); 6] = [
    (SELFTEST, "tests/conformance/ptx", ".jsonl.xz"),
    (SELFTEST, "tests/conformance/ptx/more", ".jsonl.xz"),
    ("share/doc/cuprite/docs", "docs", ".md"),
    ("share/doc/cuprite/docs/guide", "docs/guide", ""),
    ("share/doc/cuprite/docs/reference", "docs/reference", ""),
    ("share/doc/cuprite/docs/internals", "docs/internals", ""),
];

/// Turns on the driver's checks of itself, such as that of the order of its locks.
pub const CHECKED: &str = "--features=zluda_shim/checked";

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// For tests: with [`CHECKED`].
    Checked,
    /// As users get it, and so for benchmarks too.
    Shipped,
}

pub fn build_tree(build: Build) -> Result<()> {
    setup::ensure(&[&setup::LLVM])?;
    tree().rebuild(|| compile(build).and_then(|()| install()))
}

fn compile(build: Build) -> Result<()> {
    let mut cargo = cargo();
    cargo.args(["build", "--release", "--target-dir=target"]);
    // The running xtask must not be rebuilt under itself with the whole workspace's features.
    cargo.args(["--workspace", "--exclude=xtask"]);
    run(cargo.args((build == Build::Checked).then_some(CHECKED)))?;
    run(fetcher_cargo("build").arg("--release"))
}

/// Builds a program in `examples`, with the features that the tree's build has given its dependencies.
pub fn example(name: &str) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--release", "--target-dir=target", "--workspace", "--exclude=xtask"]);
    run(cargo.args(["--example", name]))?;
    Ok(root().join("target/release/examples").join(name))
}

fn install() -> Result<()> {
    let mut files = FILES.map(|(path, source)| (tree().path(path), root().join(source))).to_vec();
    for front in fronts::build()? {
        files.push((tree().path("lib").join(front.file_name().unwrap_or_default()), front));
    }
    let ptx = KERNELS.map(|(folder, source)| (folder, source, None));
    let native = MODELS.map(|gpu| (BENCH, BENCH_KERNELS, Some(gpu)));
    for (folder, source, gpu) in ptx.into_iter().chain(native) {
        let code = compile_kernels(&root().join(source), gpu)?;
        files.push((tree().path(folder).join(code.file_name().unwrap_or_default()), code));
    }
    for (folder, source, ending) in FOLDERS {
        for file in fs::read_dir(root().join(source))? {
            let file = file?;
            if file.file_name().to_string_lossy().ends_with(ending) {
                files.push((tree().path(folder).join(file.file_name()), file.path()));
            }
        }
    }
    let inode = |path: &PathBuf| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    files.retain(|(path, source)| inode(path).is_none_or(|old| Some(old) != inode(source)));
    for (path, source) in files {
        // A new file, never one rewritten in place: running programs have the old one mapped. A
        // link also keeps the modification time.
        fs::hard_link(&source, vacated(&path)?)
            .or_else(|_| fs::copy(&source, &path).map(drop))
            .with_context(|| format!("cannot install {}", source.display()))?;
    }
    Ok(symlink("libcuda.so.1", vacated(&tree().path(DRIVER_LINK))?)?)
}

/// Compiles to PTX, or as HIP to a code object for `gpu`, unless that is up to date.
fn compile_kernels(source: &Path, gpu: Option<&str>) -> Result<PathBuf> {
    let name = source.with_extension(gpu.map_or("ptx".into(), |gpu| format!("{gpu}.co")));
    let code = root().join("target/own-kernels").join(name.file_name().unwrap_or_default());
    let mut clang = llvm("clang++");
    // The options below are part of this executable.
    let (header, xtask) = (root().join("src/kernels.h"), std::env::current_exe()?);
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let inputs = [source, &header, &xtask, Path::new(clang.get_program())];
    if inputs.into_iter().all(|input| modified(input) < modified(&code)) {
        return Ok(code);
    }
    match gpu {
        Some(gpu) => clang
            .args(["-x", "hip", "--offload-device-only", "--no-gpu-bundle-output", "-O3"])
            .args(["-nogpuinc", "-nogpulib", "-mcode-object-version=5"])
            .arg(format!("--offload-arch={gpu}")),
        None => clang
            .args(["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-O2", "-S"])
            .args(["--cuda-feature=+ptx78", "-nocudainc", "-nocudalib"])
            .args(["--cuda-path=/nonexistent", "-Wno-unknown-cuda-version"]),
    };
    clang.args(["--no-default-config", "-std=c++20"]);
    output_of(clang.arg(source).arg("-o").arg(vacated(&code)?))?;
    Ok(code)
}

pub fn build_packages() -> Result<()> {
    // What an earlier build put there may be gone from the checkout.
    if tree().path("share").exists() {
        fs::remove_dir_all(tree().path("share"))?;
    }
    build_tree(Build::Shipped)?;
    licences::write(&tree().path("share/doc/cuprite/licences"))?;
    let tarball = tarball();
    let name = tarball.file_name().unwrap_or_default().to_string_lossy().replace(".tar.gz", "");
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(&tarball).arg("-C").arg(tree().path(""));
    tar.args(["--owner=0", "--group=0", "--mode=a+rX,go-w", "--hard-dereference"]);
    tar.arg(format!("--transform=s,^,{name}/,S"));
    run(tar.args(["bin", "lib", "lib64", "share"]))?;
    println!("{}\n{}\n{}", tree().path("").display(), tarball.display(), wheel::pack()?.display());
    Ok(())
}
