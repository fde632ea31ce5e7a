//! Compiles `kernels/*.cu` to PTX with clang, so that the build needs no NVIDIA toolkit.

#[path = "../build/old_glibc.rs"]
mod old_glibc;

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    let prefix = old_glibc::llvm_prefix("..");
    old_glibc::link(&prefix);
    let clang = prefix.join("bin/clang++");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());

    for module in ["blocked", "product", "vector", "solve"] {
        let status = Command::new(&clang)
            .args(["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx78"])
            .args(["-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "--no-default-config"])
            .args(["-std=c++20", "-O2", "-Wall", "-Werror", "-Wno-unknown-cuda-version", "-S", "-o"])
            .arg(out.join(format!("{module}.ptx")))
            .arg(format!("kernels/{module}.cu"))
            .status();
        match status {
            Ok(status) if status.success() => {}
            Ok(_) => panic!("clang could not compile kernels/{module}.cu"),
            Err(error) => panic!("{}: {error}; run `cargo xtask setup`", clang.display()),
        }
    }
}
