//! `cargo xtask algorithms`: the device-wide algorithms of CUB and Thrust against the CPU.
//!
//! Each program in `tests/algorithms` is built once for each target, and holds named cases;
//! `harness.h` there says how they are listed and run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use test_support::{RDNA2_AND_RDNA3, deps, emulated, nvcc, output_of, root};

use crate::process::{parallel_map, status_within};
use crate::samples::tally;
use crate::{dist, setup};

const SOURCES: &str = "tests/algorithms";
/// The programs, each with what it was built from and its logs.
const BUILDS: &str = "target/algorithms";
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The program that CI runs.
const QUICK: &str = "everyday";
/// The program that is built with [`setup::NEWER_CCCL`].
const TOP_K: &str = "top_k";
/// The dearest come first, so that the cores finish together.
const PROGRAMS: [&str; 14] = [
    "segmented_sort",
    "radix_sort",
    "thrust_sort",
    "reduce",
    "thrust_reduce",
    "thrust_select",
    "merge",
    "scan",
    "select",
    QUICK,
    "histogram",
    TOP_K,
    "elementwise",
    "thrust_transform",
];

/// Each virtual architecture, and the toolkit that builds for it. Those carry CCCL 2.8 and 3.2.
const TARGETS: [(&str, &str); 3] = [("70", "12.9"), ("86", "12.9"), ("120", "13.2")];

#[derive(clap::Args, Default)]
pub struct Args {
    /// Which programs [default: all]
    #[arg(value_parser = PROGRAMS)]
    programs: Vec<String>,
    /// Only the cases whose names contain this
    #[arg(long, default_value = "", hide_default_value = true)]
    case: String,
    /// Only these virtual architectures [default: all]
    #[arg(long, value_delimiter = ',', value_parser = TARGETS.map(|(target, _)| target))]
    target: Vec<String>,
    /// The emulated GPUs [default: gfx1030,gfx1100]
    #[arg(long, value_delimiter = ',')]
    gpu: Vec<String>,
    /// Give each case the type this many places on; 0 to 5 give it every type on every target
    #[arg(long, default_value_t = 0)]
    shift: usize,
}

impl Args {
    pub fn quick() -> Self {
        Self { programs: vec![QUICK.into()], ..Self::default() }
    }
}

pub fn run(args: &Args) -> Result<()> {
    setup::ensure(&[&setup::HIP, &setup::CUDA_12, &setup::CUDA_13])?;
    dist::build_tree(dist::Build::Checked)?;
    fs::create_dir_all(root().join(BUILDS))?;

    let among =
        |names: &[String], name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let mut builds = Vec::new();
    for program in PROGRAMS.into_iter().filter(|program| among(&args.programs, program)) {
        for (place, (target, toolkit)) in TARGETS.into_iter().enumerate() {
            let build = Build { program, target, toolkit, shift: place + args.shift };
            builds.extend(among(&args.target, target).then_some(build));
        }
    }
    println!("{:<17} {:<7} {:<8} {:>7}  result", "program", "compute", "step", "seconds");
    let verdicts = parallel_map(&builds, |build| {
        build.check(args).unwrap_or_else(|error| {
            println!("FAIL: {} for compute_{}: {error:#}", build.program, build.target);
            vec![false]
        })
    });
    let verdicts = verdicts.concat();
    ensure!(!verdicts.is_empty(), "no case has `{}` in its name", args.case);
    tally(&verdicts)
}

struct Build {
    program: &'static str,
    target: &'static str,
    toolkit: &'static str,
    /// Decides each case's type.
    shift: usize,
}

impl Build {
    /// Gives a verdict for each chosen case on each GPU.
    fn check(&self, args: &Args) -> Result<Vec<bool>> {
        let executable = self.build()?;
        let listed = output_of(&mut Command::new(&executable))?;
        let cases: Vec<_> = listed.lines().filter(|case| case.contains(&args.case)).collect();
        let gpus =
            if args.gpu.is_empty() { &RDNA2_AND_RDNA3.map(String::from)[..] } else { &args.gpu };
        let mut verdicts = Vec::new();
        for gpu in gpus.iter().filter(|_| !cases.is_empty()) {
            let start = Instant::now();
            let failures = run_cases(&executable, gpu, &cases)?;
            let passed = cases.len() - failures.len();
            self.report(
                gpu,
                start,
                &format!("{passed} of {} pass{}", cases.len(), failures.concat()),
            );
            verdicts.extend((0..cases.len()).map(|case| case < passed));
        }
        Ok(verdicts)
    }

    fn report(&self, step: &str, start: Instant, result: &str) {
        let (Self { program, target, .. }, seconds) = (self, start.elapsed().as_secs());
        println!("{program:<17} {target:<7} {step:<8} {seconds:>7}  {result}");
    }

    /// Builds the program unless its command and sources are as they were the last time.
    fn build(&self) -> Result<PathBuf> {
        let Self { program, target, toolkit, shift } = *self;
        let source = root().join(SOURCES).join(program).with_extension("cu");
        let executable = root().join(BUILDS).join(format!("{program}-{target}"));
        let mut nvcc = nvcc(toolkit);
        nvcc.args(["-std=c++17", "-Wno-deprecated-gpu-targets", &format!("-DSHIFT={shift}")]);
        nvcc.arg(format!("-gencode=arch=compute_{target},code=compute_{target}"));
        if program == TOP_K {
            setup::ensure(&[&setup::NEWER_CCCL])?;
            nvcc.arg("-I").arg(deps(setup::NEWER_CCCL.folder).join("nvidia/cu13/include/cccl"));
        }
        nvcc.arg(&source).arg("-o").arg(&executable);

        let stamp = executable.with_extension("built-from");
        let recipe = format!("{nvcc:?}\n{}", with_headers(&source)?);
        if !executable.exists() || !fs::read_to_string(&stamp).is_ok_and(|old| old == recipe) {
            let start = Instant::now();
            fs::write(&stamp, "")?;
            output_of(&mut nvcc)?;
            fs::write(stamp, recipe)?;
            self.report("nvcc", start, "built");
        }
        Ok(executable)
    }
}

/// The text of a source and of the headers beside it that it includes.
fn with_headers(source: &Path) -> Result<String> {
    let text = fs::read_to_string(source).with_context(|| source.display().to_string())?;
    let headers =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    let included: Result<String> =
        headers.map(|header| with_headers(&source.with_file_name(header))).collect();
    Ok(included? + &text)
}

/// Gives a line for each case that fails. A failure ends the process, since it may have spoilt
/// the context, and another takes the cases after it.
fn run_cases(executable: &Path, gpu: &str, mut cases: &[&str]) -> Result<Vec<String>> {
    let mut failures = Vec::new();
    while !cases.is_empty() {
        let log = executable.with_extension(format!("{gpu}.{}.log", failures.len()));
        let file = File::create(&log)?;
        let mut command = emulated(gpu);
        command.arg("--").arg(executable).args(cases);
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let status = status_within(&mut command, TIME_LIMIT)?.context("it did not finish")?;

        // A run with nothing wrong prints nothing else, so a message from Cuprite fails its case.
        let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let is_ok = |(line, case): &(&str, &&str)| line.strip_prefix("ok ") == Some(case);
        let passed = output.lines().zip(cases).take_while(is_ok).count();
        let Some((failed, later)) = cases[passed..].split_first() else {
            let ended_well = status.success() && output.lines().count() == passed;
            ensure!(ended_well, "it failed after its last case ({status}; {})", log.display());
            break;
        };
        let reason = output.lines().nth(passed).unwrap_or_default();
        failures.push(format!("\n  FAIL {failed}: {reason:.200} ({status}; {})", log.display()));
        cases = later;
    }
    Ok(failures)
}
