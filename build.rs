//! What the command needs at build time: its name for `cuprite --version` and, under `cargo
//! install`, the rest of the distribution.

#[path = "build/bundle.rs"]
mod bundle;
#[path = "build/old_glibc.rs"]
mod old_glibc;

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The release and, in a checkout, its commit.
fn name_build() {
    // The reflog grows whenever HEAD moves.
    let reflog = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    if let Some(reflog) = reflog.filter(|path| std::fs::exists(path).unwrap_or(false)) {
        println!("cargo::rerun-if-changed={reflog}");
    }
    let commit = git(&["rev-parse", "--short=12", "HEAD"]);
    let commit = commit.map(|commit| format!(" ({commit})")).unwrap_or_default();
    println!("cargo::rustc-env=CUPRITE_BUILD_ID={}{commit}", env!("CARGO_PKG_VERSION"));
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    name_build();
    old_glibc::link(&old_glibc::llvm_prefix("."));
    bundle::build()
}
