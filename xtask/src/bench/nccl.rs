//! What an all-reduce costs the host through our NCCL, beside RCCL's own call.

use std::process::Command;

use anyhow::Result;
use test_support::{LOOPBACK_ONLY, emulated_on, output_of, root};

use super::Row;
use super::calls::rows_from;
use crate::setup;

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&setup::frameworks::RCCL])?;
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("nccl");
    let mut cc = Command::new("cc");
    cc.arg("-O2").arg(root().join("xtask/src/bench/nccl.c"));
    output_of(cc.args(["-ldl", "-o"]).arg(&program))?;

    let mut rows = Vec::new();
    for gpu in gpus {
        let mut run = emulated_on("rccl", &format!("{gpu},{gpu}"));
        rows.extend(rows_from(run.envs(LOOPBACK_ONLY).arg("--").arg(&program), gpu)?);
    }
    Ok(rows)
}
