//! Shared by the build scripts of all that is shipped, so that it runs on older distributions.
//!
//! Installing LLVM touches this file, so that the scripts that ran without LLVM run again.

use std::env;
use std::path::{Path, PathBuf};

/// The triple of conda-forge's compiler, which comes with glibc 2.28.
pub const CONDA_TRIPLE: &str = "x86_64-conda-linux-gnu";

/// Where LLVM is installed. `checkout` leads there from the package that is being built.
pub fn llvm_prefix(checkout: &str) -> PathBuf {
    println!("cargo::rerun-if-env-changed=LLVM_PREFIX");
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join(checkout).join(".deps/llvm");
    env::var_os("LLVM_PREFIX").map_or(installed, PathBuf::from)
}

/// Links against the C library in that prefix, if it has one, instead of this machine's, which may
/// be much newer than a user's.
pub fn link(prefix: &Path) {
    let sysroot = prefix.join(CONDA_TRIPLE).join("sysroot");
    let libraries = sysroot.join("usr/lib64");
    if libraries.exists() {
        for (option, path) in [("--sysroot=", &sysroot), ("-B", &libraries), ("-L", &libraries)] {
            println!("cargo::rustc-link-arg={option}{}", path.display());
        }
        // This machine's libgcc_s may need its own, newer C library.
        println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
    }
}
