//! `cuprite run`: sets up the environment and becomes the program, so that its exit status and
//! signals are the program's own.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::machine::{self, Machine};
use crate::tree::Tree;

const EXAMPLES: &str = "\
Examples:
  cuprite run -- python train.py
  cuprite run --hip /opt/rocm-6.3.3 -- ./vectorAdd
  cuprite run --emulate gfx1100 --stats counts.json -- ./vectorAdd

The exit status is the program's own; 126 if it cannot be started, and 127 if it is not found.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    machine: machine::Args,

    /// Write the emulator's counts per kernel to FILE, as JSON
    #[arg(long, value_name = "FILE", requires = "emulate")]
    stats: Option<PathBuf>,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Returns only if the program could not be started, with the shell's status for that.
pub fn run(args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("no program given")?;
    let mut command = Machine::new(&args.machine, &Tree::locate()?)?.command(program);
    if let Some(stats) = args.stats {
        // Each process of the run adds its counts to the list, so the list must start empty.
        fs::write(&stats, "[]\n").with_context(|| format!("--stats {}", stats.display()))?;
        command.env("CUPRITE_EMULATOR_STATS", std::path::absolute(stats)?);
    }

    let error = command.args(arguments).exec();
    eprintln!("cuprite: cannot run {}: {error}", program.display());
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}
