//! The `cuprite` command.

mod cache;
mod compile;
mod gpus;
mod inspect;
mod run;
mod tree;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  cuprite run -- ./vectorAdd                        on this machine's Radeon
  cuprite run --emulate gfx1100 -- ./vectorAdd      on an emulated RX 7900 XTX
  cuprite inspect ./vectorAdd                       will it run?
  cuprite compile kernel.ptx --gpu gfx1031 --emit asm";

/// Runs unmodified CUDA programs on AMD GPUs.
#[derive(Parser)]
#[command(version = env!("CUPRITE_BUILD_ID"), after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a CUDA program through Cuprite
    Run(run::Args),
    /// List the GPUs as CUDA programs see them: number, UUID, PCI address, memory, capability, name
    Gpus,
    /// Translate kernels ahead of time
    Compile(compile::Args),
    /// Say whether a program, library or wheel will run, and what stands in the way
    Inspect(inspect::Args),
    /// Show or empty the cache of compiled kernels
    Cache(cache::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Gpus => gpus::run(),
        Command::Compile(args) => compile::run(args).map(|()| ExitCode::SUCCESS),
        Command::Inspect(args) => inspect::run(args),
        Command::Cache(args) => cache::run(args).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        eprintln!("cuprite: {error:#}");
        ExitCode::FAILURE
    })
}

/// Writes to standard output, whose reader is free to stop early.
fn print(output: impl AsRef<[u8]>) -> anyhow::Result<()> {
    match io::stdout().write_all(output.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
