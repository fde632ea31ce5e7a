//! Checks that a newcomer's habits work before anything is installed under `.deps`.

use std::process::Command;

use anyhow::{Result, ensure};
use test_support::{output_of, root};

use crate::process::{cargo, run};

/// Clones the last commit, and runs plain cargo commands there.
pub fn check() -> Result<()> {
    let clone = tempfile::tempdir()?;
    output_of(Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(clone.path()))?;
    // The first is what rust-analyzer runs.
    for command in [&["check", "--workspace", "--all-targets"][..], &["build"]] {
        let mut cargo = cargo();
        cargo.current_dir(&clone).env_remove("CARGO_TARGET_DIR");
        run(cargo
            .env_remove("LLVM_PREFIX")
            .env_remove("LLVM_CONFIG")
            .args(command)
            .arg("--locked"))?;
    }
    let built = clone.path().join("target/debug");
    ensure!(built.join("libcuda.so").is_file(), "`cargo build` made no driver");
    output_of(Command::new(built.join("cuprite")).arg("--version")).map(drop)
}
