//! Finds the files that are installed beside this executable.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

const DRIVER: &str = "lib/libcuda.so.1";
const EMULATOR: &str = "lib/cuprite/libcuprite_emulator.so";

/// An unpacked distribution: `bin/`, `lib/` and `lib/cuprite/`.
pub struct Tree {
    root: PathBuf,
}

impl Tree {
    /// The tree that holds this executable. One in cargo's output folder uses `dist` beside it.
    pub fn locate() -> Result<Self> {
        let executable = std::env::current_exe().context("cannot find this executable")?;
        let parent = executable.ancestors().nth(2).unwrap_or(&executable);
        let root = [parent.to_owned(), parent.join("dist")]
            .into_iter()
            .find(|root| root.join(DRIVER).is_file())
            .with_context(|| {
                format!(
                    "{} is missing: unpack the whole distribution, or build one with `cargo xtask dist`",
                    parent.join(DRIVER).display()
                )
            })?;
        Ok(Self { root })
    }

    pub fn driver(&self) -> PathBuf {
        self.root.join(DRIVER)
    }

    pub fn emulator(&self) -> Result<PathBuf> {
        let emulator = self.root.join(EMULATOR);
        ensure!(emulator.is_file(), "{} is missing, so --emulate cannot work", emulator.display());
        Ok(emulator)
    }

    /// The HIP runtime that `cargo xtask setup` installed, if this tree lies in a checkout.
    pub fn checkout_hip(&self) -> Option<PathBuf> {
        self.root.ancestors().nth(2)?.join(".deps/hip").canonicalize().ok()
    }
}
