//! Runs the suites of answers recorded on an NVIDIA GPU, through `tests/conformance/run.py`.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use test_support::{emulated, root};

use crate::process::run;
use crate::{dist, driver_api, setup, suites};

pub const FOLDER: &str = "tests/conformance";

#[derive(clap::Args)]
pub struct Args {
    /// The emulated GPU
    #[arg(long, default_value = "gfx1100")]
    gpu: String,
    /// A folder of tests/conformance
    suite: String,
    /// Filters and options for the harness
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

pub fn run_some(args: &Args) -> Result<()> {
    setup::ensure(&[&setup::HIP])?;
    dist::build_tree(dist::Build::Checked)?;
    run(harness(emulated(&args.gpu), &args.suite).args(&args.rest))
}

/// Makes a `cuprite run` command run a suite. Add filters and options.
pub fn harness(mut cuprite: Command, suite: &str) -> Command {
    cuprite.args(["--", "python3"]).arg(root().join(FOLDER).join("run.py")).arg(suite);
    cuprite
}

/// Runs a whole suite on each GPU, even if it fails on one.
pub fn check(suite: &str, gpus: &[&str]) -> Result<()> {
    let on = |gpu: &&str| {
        println!("-- {gpu}");
        let mut harness = harness(emulated(gpu), suite);
        if suites::DRIVER_API_WITNESSES.contains(&suite) {
            harness.env("CUPRITE_CALLS", driver_api::calls_file());
        }
        run(&mut harness)
    };
    gpus.iter().map(on).collect::<Vec<_>>().into_iter().collect()
}

/// Runs cuBLAS's scenarios, or those that match `filters`. They must take the route that the log
/// calls `route`.
pub fn blas(cuprite: Command, filters: &[&str], route: &str) -> Result<()> {
    let mut harness = harness(cuprite, "blas");
    harness.args(filters).arg("--show-output").env("CUPRITE_LOG", "info").stdout(Stdio::inherit());
    let output = harness.output()?;
    let (status, log) = (output.status, String::from_utf8_lossy(&output.stderr));
    ensure!(status.success() && log.contains(route), "{status}, expecting `{route}`\n{log}");
    Ok(())
}

/// The harness's own tests, which show that it can fail.
pub fn test_harness() -> Result<()> {
    let mut python = Command::new("python3");
    run(python.current_dir(root().join(FOLDER)).args(["-m", "unittest", "harness.test_harness"]))
}
