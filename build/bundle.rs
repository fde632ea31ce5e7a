//! Builds the tarball that `src/bundle.rs` includes. Only `cargo install` needs one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Asks for the bundle where `cargo install` cannot be recognised, as with `--path`.
const VARIABLE: &str = "CUPRITE_BUNDLE";
/// cargo leaves this file in the sources that it fetches, and nothing but `cargo install` fetches a
/// package that has no library.
const FETCHED: &str = ".cargo-ok";
const NOT_COPIED: [&str; 4] = [FETCHED, ".deps", ".git", "target"];

pub fn build() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let bundle = out.join("bundle.tar.gz");
    if !fs::exists(FETCHED)? && env::var_os(VARIABLE).is_none() {
        return fs::write(bundle, []);
    }

    // A copy keeps gigabytes of LLVM out of cargo's cache of sources, and is not itself bundled.
    let checkout = out.join("checkout");
    if checkout.exists() {
        fs::remove_dir_all(&checkout)?;
    }
    fs::create_dir(&checkout)?;
    for entry in fs::read_dir(".")? {
        let name = entry?.file_name();
        if !NOT_COPIED.iter().any(|skipped| name == *skipped) {
            println!("cargo::rerun-if-changed={}", name.display());
            run(Command::new("cp").arg("-R").arg("--").arg(name).arg(&checkout))?;
        }
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // The outer build holds the lock of whichever folder these name.
    cargo.env("CARGO_TARGET_DIR", "target").env("CARGO_BUILD_BUILD_DIR", checkout.join("target"));
    run(cargo.env_remove(VARIABLE).current_dir(&checkout).args(["xtask", "dist"]))?;

    let version = env!("CARGO_PKG_VERSION");
    fs::rename(checkout.join(format!("target/cuprite-{version}-x86_64-linux.tar.gz")), &bundle)?;
    println!("cargo::rustc-env=CUPRITE_BUNDLE_NAME={version}-{:016x}", hash_of(&bundle)?);
    fs::remove_dir_all(checkout)
}

fn run(command: &mut Command) -> io::Result<()> {
    // cargo would read the command's output as ours.
    match command.stdout(io::stderr()).status()? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!("{command:?}: {status}"))),
    }
}

fn hash_of(file: &Path) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    fs::read(file)?.hash(&mut hasher);
    Ok(hasher.finish())
}
