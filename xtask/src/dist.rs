//! Builds the relocatable tree in `target/dist`, and its tarball.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Context, Result};
use test_support::{dist, root};

use crate::fronts;
use crate::process::{cargo, run};
use crate::setup::{self, vacated};

/// Each file of the tree, and where in the checkout it comes from.
const FILES: [(&str, &str); 8] = [
    ("bin/cuprite", "target/release/cuprite"),
    ("lib/libcuda.so.1", "target/release/libcuda.so"),
    ("lib/cuprite/cuprite-worker", "target/release/cuprite-worker"),
    ("lib/cuprite/libcuprite_emulator.so", "target/release/libcuprite_emulator.so"),
    ("lib/cuprite/libcuprite_libs.so", "target/release/libcuprite_libs.so"),
    ("share/doc/cuprite/README.md", "README.md"),
    ("share/doc/cuprite/LICENSE-MIT", "LICENSE-MIT"),
    ("share/doc/cuprite/LICENSE-APACHE", "LICENSE-APACHE"),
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
    for (path, source) in files {
        // A new file, never one rewritten in place: running programs have the old one mapped. A
        // link also keeps the modification time.
        fs::hard_link(&source, vacated(&path)?)
            .or_else(|_| fs::copy(&source, &path).map(drop))
            .with_context(|| format!("cannot install {}", source.display()))?;
    }
    Ok(symlink("libcuda.so.1", vacated(&dist("lib/libcuda.so"))?)?)
}

pub fn build_tarball() -> Result<()> {
    build_tree()?;
    let name = format!("cuprite-{}-x86_64-linux", env!("CARGO_PKG_VERSION"));
    let tarball = root().join(format!("target/{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(&tarball).arg("-C").arg(dist(""));
    tar.args(["--owner=0", "--group=0", &format!("--transform=s,^,{name}/,S")]);
    run(tar.args(["bin", "lib", "share"]))?;
    println!("{}\n{}", dist("").display(), tarball.display());
    Ok(())
}
