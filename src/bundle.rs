//! `cargo install` copies only an executable, so there `build.rs` packs the tarball into this one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;

/// Empty in any other build.
static TARBALL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bundle.tar.gz"));

/// The root of the tree that this executable carries, if it carries one. The first use unpacks it.
pub fn root() -> Result<Option<PathBuf>> {
    let Some(name) = option_env!("CUPRITE_BUNDLE_NAME") else { return Ok(None) };
    let home = etcetera::choose_base_strategy().context("set HOME, for Cuprite's libraries")?;
    let folder = home.data_dir().join("cuprite");
    let root = folder.join(name);
    if !root.is_dir() {
        unpack(&folder, &root).with_context(|| {
            let folder = folder.display();
            format!("cannot unpack the libraries in {folder} (XDG_DATA_HOME chooses the place)")
        })?;
    }
    Ok(Some(root))
}

/// The tree appears by rename, so it is whole or absent.
fn unpack(folder: &Path, root: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let mut tar = Command::new("tar");
    tar.args(["-xzf", "-", "--strip-components=1"]).current_dir(&scratch).stdin(Stdio::piped());
    let mut tar = tar.spawn().context("cannot start tar")?;
    let written = tar.stdin.take().map(|mut input| input.write_all(TARBALL));
    ensure!(tar.wait()?.success(), "tar failed");
    written.transpose()?;
    // Another process may have been quicker.
    Ok(fs::rename(&scratch, root).or_else(|error| root.is_dir().then_some(()).ok_or(error))?)
}
