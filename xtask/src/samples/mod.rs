//! NVIDIA's CUDA samples as a test suite: built unchanged, run through Cuprite, and judged.

mod build;
mod figures;
mod judge;
mod page;
mod runner;
mod sources;
mod table;

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use test_support::{HIP_VERSION, MODELS, hip_version, root};

use self::build::Architectures;
use self::page::{PASS, Page};
pub use self::runner::own_launches;
use self::runner::{Machine, Runner};
pub use self::sources::Sources;
use self::table::SAMPLES;
pub use self::table::{Sample, Tier, Work};
use crate::dist::{self, Build};
use crate::process::parallel_map;
use crate::setup;

const DEMO: [&str; 3] = ["vectorAdd", "matrixMul", "reduction"];
/// For a sample whose emulation takes time in proportion to the blocks that are resident.
const SMALL_GPU: &str = "gfx1036";
/// The features that a chip lacks, as its attributes say. Samples that need one are not run there.
const LACKS: [(&str, &str); 2] = [("gfx803", "vmm"), ("gfx90a", "mipmaps")];
const LOGS: &str = "target/sample-logs";

#[derive(clap::Args, Default)]
pub struct Args {
    /// Which samples [default: the core and extended tiers]
    pub names: Vec<String>,
    /// Only the samples of these tiers
    #[arg(long, value_delimiter = ',')]
    pub tier: Vec<Tier>,
    /// Only the samples that take this long on the emulator
    #[arg(long, value_delimiter = ',')]
    pub work: Vec<Work>,
    /// Run on each of these emulated GPUs, or on `all` [default: the Radeon, else gfx1100]
    #[arg(long, value_delimiter = ',')]
    pub gpu: Vec<String>,
    /// Build with the makefiles' own list of architectures [default samples: a dozen]
    #[arg(long)]
    pub default_architectures: bool,
    /// A cuda-samples 12.4 tree to use instead of Debian's package; it is copied, not changed
    #[arg(long, value_name = "DIR")]
    pub samples: Option<PathBuf>,
}

/// The tally has been printed, and it counts failures.
#[derive(Debug, thiserror::Error)]
#[error("some runs failed")]
pub struct SomeFailed;

/// Installs the packaged samples and the toolkit that builds them.
pub fn install() -> Result<()> {
    Sources::packaged().map(drop)
}

pub fn demo() -> Result<()> {
    let args = Args { names: DEMO.map(String::from).into(), ..Args::default() };
    run_selection(&args, true, Build::Shipped)
}

pub fn run(args: &Args) -> Result<()> {
    run_selection(args, false, Build::Checked)
}

fn run_selection(args: &Args, show_output: bool, build: Build) -> Result<()> {
    let (mut samples, machines) = (args.selection()?, args.machines()?);
    let sources = args.samples.as_deref().map_or_else(Sources::packaged, Sources::at)?;
    setup::ensure(&[&setup::HIP])?;
    dist::build_tree(build)?;
    fs::create_dir_all(root().join(LOGS))?;

    if machines.iter().all(Machine::is_emulated) {
        println!(
            "Running on HIP {} over an emulated GPU, at reduced sizes where a sample has them.",
            hip_version()
        );
    } else {
        println!("Running on this machine's Radeon.");
    }
    println!("{:<34} {:<8} {:>8} {:>8}  result", "sample", "gpu", "launches", "seconds");
    // The longest start first. A sample writes into its folder, so its own runs never overlap.
    samples.sort_by_key(|sample| Reverse(sample.work));
    let trial = Trial {
        runner: Runner::with_witness_flags(&[])?,
        architectures: match args.default_architectures {
            true => Architectures::Default,
            false => Architectures::Reported,
        },
        show_output,
        record: !show_output && args.samples.is_none() && hip_version() == HIP_VERSION,
    };
    let verdicts = parallel_map(&samples, |sample| {
        let built = sources.build_for(sample, trial.architectures);
        let verdict = |machine| trial.report(sample, built.as_deref(), machine);
        machines.iter().filter(|machine| can_run(sample, machine)).map(verdict).collect::<Vec<_>>()
    });
    tally(&verdicts.concat())
}

/// Prints a row of the table if the answer is no.
fn can_run(sample: &Sample, machine: &Machine) -> bool {
    let lack = LACKS.iter().find(|(gpu, need)| machine.to_string() == *gpu && sample.needs(need));
    if let Some((_, need)) = lack {
        println!("{:<34} {machine:<8} {:>17}  not run: this chip has no {need}", sample.name, "");
    }
    lack.is_none()
}

/// Prints the last line of a table of runs.
pub fn tally(verdicts: &[bool]) -> Result<()> {
    let passed = verdicts.iter().filter(|&&passed| passed).count();
    let failed = verdicts.len() - passed;
    println!("{passed} passed, {failed} failed");
    if failed == 0 { Ok(()) } else { Err(SomeFailed.into()) }
}

impl Args {
    fn selection(&self) -> Result<Vec<&'static Sample>> {
        let mut samples: Vec<_> =
            self.names.iter().map(|name| Sample::named(name)).collect::<Result<_>>()?;
        if samples.is_empty() {
            let self_checking =
                |sample: &&Sample| matches!(sample.tier, Tier::Core | Tier::Extended);
            samples
                .extend(SAMPLES.iter().filter(|row| !self.tier.is_empty() || self_checking(row)));
            samples.retain(|sample| sample.default_build || !self.default_architectures);
        }
        samples.retain(|sample| self.tier.is_empty() || self.tier.contains(&sample.tier));
        samples.retain(|sample| self.work.is_empty() || self.work.contains(&sample.work));
        ensure!(!samples.is_empty(), "no sample matches all of those names and options");
        Ok(samples)
    }

    fn machines(&self) -> Result<Vec<Machine>> {
        let mut gpus: Vec<_> = self.gpu.iter().map(String::as_str).collect();
        match gpus[..] {
            [] => return Ok(vec![Machine::detect()]),
            ["all"] => gpus = MODELS.into(),
            _ => {}
        }
        let machine = |gpu: &str| {
            ensure!(MODELS.contains(&gpu), "unknown GPU {gpu}: choose from {}", MODELS.join(", "));
            Ok(Machine::Emulated(gpu.into()))
        };
        gpus.into_iter().map(machine).collect()
    }
}

struct Trial {
    runner: Runner,
    architectures: Architectures,
    show_output: bool,
    /// Whether the results are those that the page in `docs/` is about.
    record: bool,
}

impl Trial {
    /// Prints one row of the table, and says whether the sample passed.
    fn report(
        &self,
        sample: &Sample,
        built: Result<&Path, &anyhow::Error>,
        machine: &Machine,
    ) -> bool {
        let start = Instant::now();
        let (mut output, mut launches) = (String::new(), 0);
        let runs = sample.runs(machine.is_emulated());
        let stand_in = (machine.is_emulated() && sample.needs("small-gpu"))
            .then(|| Machine::Emulated(SMALL_GPU.into()));
        let verdict = match built {
            Ok(executable) => runs.iter().try_for_each(|args| {
                let machine = stand_in.as_ref().unwrap_or(machine);
                let run = self.runner.run(sample, executable, args, machine)?;
                output += &run.output;
                launches += run.launches;
                judge::judge(sample, &run)?;
                figures::check(sample, &run, machine)
            }),
            Err(error) => {
                output = format!("{error:#}\n");
                Err(anyhow::anyhow!("did not build"))
            }
        };
        let describe = |verdict: &Result<()>| match verdict {
            Ok(()) if stand_in.is_some() => format!("{PASS} on {SMALL_GPU}"),
            Ok(()) => PASS.into(),
            Err(failure) => format!("FAIL: {failure:#}"),
        };

        let log = format!("{LOGS}/{}.{machine}.log", sample.name);
        let mut saved = fs::write(root().join(&log), &output).with_context(|| log.clone());
        if self.record {
            let (gpu, result) = (machine.to_string(), describe(&verdict));
            saved = saved.and(Page::record(sample, self.architectures, &gpu, &result));
        }
        let verdict = verdict.and(saved);
        let (result, tail) = match &verdict {
            Ok(()) => (describe(&verdict), if self.show_output { usize::MAX } else { 0 }),
            Err(_) => (format!("{} ({log})", describe(&verdict)), 4),
        };
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        let shown = &lines[lines.len().saturating_sub(tail)..];
        let shown: String = shown.iter().map(|line| format!("    | {line}\n")).collect();
        let (name, seconds) = (sample.name, start.elapsed().as_secs_f64());
        print!("{name:<34} {machine:<8} {launches:>8} {seconds:>8.1}  {result}\n{shown}");
        verdict.is_ok()
    }
}
