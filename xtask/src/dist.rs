//! Builds the relocatable tree in `target/dist`, and its tarball.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use test_support::{dist, llvm, output_of, root, tarball};

use crate::process::{cargo, run};
use crate::setup::{self, vacated};
use crate::{fronts, licences};

/// Each file of the tree, and where in the checkout it comes from.
const FILES: [(&str, &str); 9] = [
    ("bin/cuprite", "target/release/cuprite"),
    ("lib/libcuda.so.1", "target/release/libcuda.so"),
    ("lib/cuprite/cuprite-worker", "target/release/cuprite-worker"),
    ("lib/cuprite/libcuprite_emulator.so", "target/release/libcuprite_emulator.so"),
    ("lib/cuprite/libcuprite_libs.so", "target/release/libcuprite_libs.so"),
    ("share/doc/cuprite/README.md", "README.md"),
    ("share/doc/cuprite/CHANGELOG.md", "CHANGELOG.md"),
    ("share/doc/cuprite/LICENSE-MIT", "LICENSE-MIT"),
    ("share/doc/cuprite/LICENSE-APACHE", "LICENSE-APACHE"),
];

const SELFTEST: &str = "share/cuprite/selftest";

/// Folders of the tree, each with a folder of the checkout and how the names end that it takes.
const FOLDERS: [(&str, &str, &str); 6] = [
    (SELFTEST, "tests/conformance/ptx", ".jsonl.xz"),
    (SELFTEST, "tests/conformance/ptx/more", ".jsonl.xz"),
    ("share/doc/cuprite/docs", "docs", ".md"),
    ("share/doc/cuprite/docs/guide", "docs/guide", ""),
    ("share/doc/cuprite/docs/reference", "docs/reference", ""),
    ("share/doc/cuprite/docs/internals", "docs/internals", ""),
];

pub fn build_tree() -> Result<()> {
    setup::ensure(&[&setup::LLVM])?;
    // The running xtask must not be rebuilt under itself with the whole workspace's features.
    let mut build = cargo();
    build.args([
        "build",
        "--release",
        "--workspace",
        "--exclude",
        "xtask",
        "--target-dir",
        "target",
    ]);
    run(&mut build)?;

    let mut files = FILES.map(|(path, source)| (dist(path), root().join(source))).to_vec();
    for front in fronts::build()? {
        files.push((dist("lib").join(front.file_name().unwrap_or_default()), front));
    }
    files.push((dist(SELFTEST).join("concurrency.ptx"), compile_selftest_kernels()?));
    for (folder, source, ending) in FOLDERS {
        for file in fs::read_dir(root().join(source))? {
            let file = file?;
            if file.file_name().to_string_lossy().ends_with(ending) {
                files.push((dist(folder).join(file.file_name()), file.path()));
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
    Ok(symlink("libcuda.so.1", vacated(&dist("lib/libcuda.so"))?)?)
}

fn compile_selftest_kernels() -> Result<PathBuf> {
    let ptx = root().join("target/concurrency.ptx");
    let mut clang = llvm("clang++");
    clang.args(["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80"]);
    clang.args(["--cuda-feature=+ptx78", "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent"]);
    clang.args(["--no-default-config", "-std=c++20", "-O2", "-Wno-unknown-cuda-version", "-S"]);
    output_of(clang.arg(root().join("src/selftest/concurrency.cu")).arg("-o").arg(&ptx))?;
    Ok(ptx)
}

pub fn build_tarball() -> Result<()> {
    // What an earlier build put there may be gone from the checkout.
    if dist("share").exists() {
        fs::remove_dir_all(dist("share"))?;
    }
    build_tree()?;
    licences::write(&dist("share/doc/cuprite/licences"))?;
    let tarball = tarball();
    let name = tarball.file_name().unwrap_or_default().to_string_lossy().replace(".tar.gz", "");
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(&tarball).arg("-C").arg(dist(""));
    tar.args(["--owner=0", "--group=0", "--mode=a+rX,go-w", "--hard-dereference"]);
    tar.arg(format!("--transform=s,^,{name}/,S"));
    run(tar.args(["bin", "lib", "share"]))?;
    println!("{}\n{}", dist("").display(), tarball.display());
    Ok(())
}
