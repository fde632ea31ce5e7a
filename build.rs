//! Names this build for `cuprite --version`: the release and, in a checkout, its commit.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The reflog grows whenever HEAD moves.
    let reflog = git(&["rev-parse", "--git-path", "logs/HEAD"]);
    if let Some(reflog) = reflog.filter(|path| std::fs::exists(path).unwrap_or(false)) {
        println!("cargo::rerun-if-changed={reflog}");
    }
    let commit = git(&["rev-parse", "--short=12", "HEAD"]);
    let commit = commit.map(|commit| format!(" ({commit})")).unwrap_or_default();
    println!("cargo::rustc-env=CUPRITE_BUILD_ID={}{commit}", env!("CARGO_PKG_VERSION"));
}
