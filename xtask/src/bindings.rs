//! `cargo xtask bindings`: makes the checked-in bindgen output of `hip_bindings` again.

use std::process::Command;

use anyhow::Result;
use test_support::{deps, hip_prefix, llvm, output_of, root};

const OUTPUT: &str = "hip_bindings/src/sys/generated.rs";

/// Builds and runs the generator, a crate outside the workspace.
pub fn run() -> Result<()> {
    let clang_resources = output_of(llvm("clang").arg("-print-resource-dir"))?;
    output_of(
        Command::new(env!("CARGO"))
            .current_dir(root())
            .args(["run", "--manifest-path", "hip_bindings/generate/Cargo.toml"])
            .args(["--target-dir", "target/bindings", "--", OUTPUT])
            .arg(format!("-resource-dir={}", clang_resources.trim()))
            .arg(format!("-I{}", deps("hip-sdk/include").display()))
            .arg(format!("-I{}", hip_prefix().join("include").display()))
            .env("LIBCLANG_PATH", deps("llvm/lib")),
    )?;
    output_of(Command::new("rustfmt").current_dir(root()).args(["--edition", "2024", OUTPUT]))?;
    println!("wrote {OUTPUT}");
    Ok(())
}
