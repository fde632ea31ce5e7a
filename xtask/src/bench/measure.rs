//! Runs a program on the emulator and reads what its kernels executed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use cpp_demangle::{DemangleOptions, Symbol};
use serde::Deserialize;
use test_support::{HIP_VERSION, emulated_on, output_of};

use crate::samples::{Sample, Sources};

pub const COST_UNIT: &str = "model cycles";
pub const MILLIONS_UNIT: &str = "million model cycles";
pub const TIME_UNIT: &str = "model µs";
/// The setting that says when kernels are compiled again.
pub const RECOMPILE: &str = "CUPRITE_RECOMPILE";

/// Each column of instructions, and the emulator's classes in it.
const COLUMNS: [(&str, &[&str]); 12] = [
    ("valu", &["valu"]),
    ("quarter", &["quarter_rate", "transcendental"]),
    ("f64", &["f64"]),
    ("salu", &["salu"]),
    ("branch", &["branch", "barrier"]),
    ("smem", &["scalar_memory"]),
    ("lds", &["lds"]),
    ("global", &["global"]),
    ("flat", &["flat"]),
    ("scratch", &["scratch"]),
    ("wmma", &["wmma"]),
    ("other", &["wait", "image"]),
];

/// A record of `cuprite run --stats`.
#[derive(Deserialize)]
pub struct Kernel {
    /// The symbol.
    pub kernel: String,
    pub launches: u64,
    pub waves: u64,
    pub instructions: BTreeMap<String, u64>,
    pub bytes: BTreeMap<String, u64>,
    pub cost: u64,
    modelled: Modelled,
    pub vgprs: u32,
    vgpr_spills: u32,
    sgpr_spills: u32,
    pub block: u32,
    pub block_limit: u32,
    pub occupancy: f32,
    pub emulation_seconds: f64,
    #[serde(default)]
    runtime: bool,
}

#[derive(Deserialize)]
struct Modelled {
    seconds: f64,
    limits: BTreeMap<String, f64>,
    round_trips: u64,
    bank_conflicts: u64,
}

impl Kernel {
    /// The modelled time of all its launches.
    pub fn microseconds(&self) -> f64 {
        self.modelled.seconds * 1e6
    }

    /// The modelled time of one launch, without what launching it takes.
    pub fn running_microseconds(&self) -> f64 {
        (self.modelled.seconds - self.modelled.limits["launch"]) * 1e6 / self.launches as f64
    }

    pub fn cost_per_wave(&self) -> f64 {
        self.cost as f64 / self.waves as f64
    }

    pub fn spills(&self) -> u32 {
        self.vgpr_spills + self.sgpr_spills
    }

    /// The name without parameters, whose types CUDA and HIP spell differently.
    fn plain_name(&self) -> String {
        let options = DemangleOptions::new().no_params().no_return_type();
        let symbol = Symbol::new(&self.kernel).ok();
        let name = symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok());
        name.unwrap_or_else(|| self.kernel.clone())
    }
}

/// The least that a multiply-add of f16 can cost, if the GPU has WMMA. One of those makes 4,096.
pub fn wmma_floor(gpu: &str) -> Option<f64> {
    let cycles = [("gfx11", 32.0), ("gfx12", 16.0)].into_iter().find(|it| gpu.starts_with(it.0))?.1;
    Some(cycles / 4096.0)
}

/// Runs a build of a sample, which has to pass its own check, and returns its kernels by name.
pub fn run(
    sources: &Sources,
    sample: &Sample,
    executable: &Path,
    arguments: &[&str],
    gpu: &str,
) -> Result<BTreeMap<String, Kernel>> {
    // Samples read their data from the working folder and write into it, so each run has its own.
    let folder = tempfile::tempdir()?;
    let data = sources.folder(sample).join("data");
    if data.is_dir() {
        output_of(Command::new("cp").arg("-r").arg(data).arg(folder.path()))?;
    }
    let mut cuprite = emulated_on(HIP_VERSION, gpu);
    cuprite.current_dir(folder.path());
    let (printed, kernels) = observe(cuprite, executable, arguments)?;
    ensure!(
        sample.pass_text.is_none_or(|text| printed.contains(text))
            && !sample.fail_text.is_some_and(|text| printed.contains(text)),
        "{} failed its own check on {gpu}:\n{printed}",
        executable.display()
    );
    Ok(kernels)
}

/// Runs a program under a `cuprite run` command. Returns what it printed, and its kernels by name.
pub fn observe(
    mut cuprite: Command,
    executable: &Path,
    arguments: &[&str],
) -> Result<(String, BTreeMap<String, Kernel>)> {
    let stats = tempfile::NamedTempFile::new()?;
    // Unless the caller says otherwise, each launch has fully optimised code that assumes no values.
    if cuprite.get_envs().all(|(name, _)| name != RECOMPILE) {
        cuprite.env(RECOMPILE, "off");
    }
    cuprite.arg("--stats").arg(stats.path()).arg("--").arg(executable).args(arguments);
    let printed = output_of(cuprite.stdin(Stdio::null()))?;
    let mut records: Vec<Kernel> = serde_json::from_slice(&fs::read(stats)?)?;
    records.retain(|record| !record.runtime);
    let count = records.len();
    let kernels: BTreeMap<_, _> =
        records.into_iter().map(|record| (record.plain_name(), record)).collect();
    ensure!(count > 0, "{} launched no kernel", executable.display());
    ensure!(kernels.len() == count, "two kernels of {} have the same name", executable.display());
    Ok((printed, kernels))
}

/// Prints the kernels that take most modelled time, each with the three limits nearest to that.
pub fn print_profile(title: &str, kernels: &BTreeMap<String, Kernel>) {
    let total: f64 = kernels.values().map(Kernel::microseconds).sum();
    let launches: u64 = kernels.values().map(|kernel| kernel.launches).sum();
    println!("\n{title}: {total:.1} {TIME_UNIT} in {launches} launches");
    println!(
        "      µs launches  cost/1e6 waves/simd spills trips/wave conflicts/wave  limits in µs"
    );
    let mut longest: Vec<_> = kernels.iter().collect();
    longest.sort_by(|a, b| b.1.microseconds().total_cmp(&a.1.microseconds()));
    for (name, kernel) in longest.into_iter().take(5) {
        let Kernel { launches, waves, occupancy, modelled, .. } = kernel;
        let mut limits: Vec<_> = modelled.limits.iter().collect();
        limits.sort_by(|a, b| b.1.total_cmp(a.1));
        let limit = |(name, seconds): &(_, &f64)| format!("{name} {:.1}", *seconds * 1e6);
        let limits = limits.iter().take(3).map(limit).collect::<Vec<_>>().join(", ");
        let [trips, conflicts] =
            [modelled.round_trips, modelled.bank_conflicts].map(|it| it as f64 / *waves as f64);
        let (time, cost, spills) =
            (kernel.microseconds(), kernel.cost as f64 / 1e6, kernel.spills());
        print!("{time:8.1}{launches:9}{cost:10.2}{occupancy:11.1}{spills:7}");
        println!("{trips:11.1}{conflicts:15.0}  {limits:48}{name:.70}");
    }
}

pub fn print_headings(title: &str) {
    println!("\n{title}: executed instructions, bytes moved and modelled cost, per wave");
    let headings: String = COLUMNS.iter().map(|(heading, _)| format!("{heading:>8}")).collect();
    println!(
        "{:10}{headings}    bytes     cost vgprs spills waves/simd   waves ours/this  µs/launch",
        ""
    );
}

/// Prints each side's kernel. Ours comes first.
pub fn print_sides<'a>(name: &str, sides: impl IntoIterator<Item = (&'a str, &'a Kernel)>) {
    println!("{name}");
    let mut ours = None;
    for (side, kernel) in sides {
        let ratio = *ours.get_or_insert(kernel.cost) as f64 / kernel.cost as f64;
        let time = kernel.running_microseconds();
        println!("  {side:8}{}{:>8}{ratio:>10.2}{time:>11.2}", figures(kernel), kernel.waves);
    }
}

fn figures(kernel: &Kernel) -> String {
    let per_wave = |count: u64| match count as f64 / kernel.waves as f64 {
        0.0 => "-".into(),
        mean @ ..100.0 => format!("{mean:.1}"),
        mean => format!("{mean:.0}"),
    };
    let column = |(_, classes): &(_, &[&str])| {
        let count = classes.iter().filter_map(|&class| kernel.instructions.get(class)).sum();
        format!("{:>8}", per_wave(count))
    };
    let columns: String = COLUMNS.iter().map(column).collect();
    let [bytes, cost] = [kernel.bytes.values().sum(), kernel.cost].map(per_wave);
    let Kernel { vgprs, occupancy, .. } = kernel;
    format!("{columns}{bytes:>9}{cost:>9}{vgprs:>6}{:>7}{occupancy:>11.1}", kernel.spills())
}
