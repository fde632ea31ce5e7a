//! Creates conda-forge environments with whichever client the machine has.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use test_support::{deps, output_of};

use super::RATTLER;
use crate::process::is_installed;

pub fn create(prefix: &Path, packages: &[&str]) -> Result<()> {
    let mut command;
    if let Some(client) = ["micromamba", "conda"].into_iter().find(|client| is_installed(client)) {
        command = Command::new(client);
        command.args(["create", "--yes", "--quiet", "--override-channels"]);
        command.args(["--channel", "conda-forge", "--prefix"]);
    } else {
        RATTLER.ensure()?;
        command = Command::new("python3");
        command.env("PYTHONPATH", deps(RATTLER.folder));
        command.args(["-c", include_str!("create_environment.py")]);
    }
    // The solver offers CUDA builds only where it believes that there is a driver.
    command.env("CONDA_OVERRIDE_CUDA", "13.2");
    output_of(command.arg(prefix).args(packages)).map(drop)
}
