//! `cargo xtask frameworks`: unchanged builds of PyTorch, llama.cpp and others on emulated GPUs.
//!
//! Each script in `tests/frameworks` compares the GPU's results with the CPU's, and ends its output
//! with a line for the table.

mod adopted;
mod checks;
mod page;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use test_support::{LOOPBACK_ONLY, deps, emulated, emulated_on, output_of, root};

use self::checks::{Check, Task};
use crate::dist;
use crate::process::{cargo, status_within};
use crate::samples::{own_launches, tally};
use crate::setup;

const LOGS: &str = "target/framework-logs";
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The variables with which packages choose where to keep the code that they compile.
const CACHES: [&str; 7] = [
    "CUPY_CACHE_DIR",
    "PYCUDA_CACHE_DIR",
    "PYTORCH_KERNEL_CACHE_PATH",
    "TI_OFFLINE_CACHE_FILE_PATH",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "WARP_CACHE_PATH",
];

pub fn run(names: &[String]) -> Result<()> {
    let mut checks = checks::all();
    for name in names {
        let known = checks.iter().map(|check| &*check.name).collect::<Vec<_>>().join(", ");
        let is_known = checks.iter().any(|check| check.is_called(name));
        ensure!(is_known, "no check {name}: choose from {known}");
    }
    checks.retain(|check| names.is_empty() || names.iter().any(|name| check.is_called(name)));
    setup::ensure(&[&setup::HIP])?;
    dist::build_tree(dist::Build::Checked)?;
    fs::create_dir_all(root().join(LOGS))?;

    println!("{:<22} {:>8}  result", "check", "seconds");
    let mut verdicts = Vec::new();
    for (index, check) in checks.iter().enumerate() {
        setup::ensure(check.needs)?;
        let (start, log) = (Instant::now(), format!("{LOGS}/{}.log", check.name));
        let verdict = check.run(&log);
        let result = match &verdict {
            Ok(summary) => format!("pass: {summary}"),
            Err(error) => format!("FAIL: {error:#} ({log})"),
        };
        println!("{:<22} {:>8}  {result}", check.name, start.elapsed().as_secs());
        if let Some(package) = check.package {
            page::record(package, &check.version_of(package.distribution)?, check.gpus, &verdict)?;
        }
        verdicts.push(verdict.is_ok());
        // All the environments together would fill a small disk. After a failure they help to debug.
        if names.is_empty() && !verdicts.contains(&false) {
            let later = checks[index + 1..].iter().flat_map(|check| check.needs);
            let is_done =
                |it: &&&setup::Dependency| later.clone().all(|need| need.folder != it.folder);
            check
                .needs
                .iter()
                .filter(is_done)
                .try_for_each(|it| fs::remove_dir_all(deps(it.folder)))?;
        }
    }
    tally(&verdicts)
}

impl Check {
    fn python(&self) -> PathBuf {
        deps(self.needs[0].folder).join("bin/python")
    }

    fn version_of(&self, distribution: &str) -> Result<String> {
        let code = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]), end='')";
        output_of(Command::new(self.python()).args(["-B", "-c", code, distribution]))
    }

    /// Gives the last line of the output.
    fn run(&self, log: &str) -> Result<String> {
        let (log, prefix) = (root().join(log), deps(self.needs[0].folder));
        let stats = log.with_extension("json");
        let python = |script| -> Result<_> {
            let needs_rccl =
                self.needs.iter().any(|it| it.folder == setup::frameworks::RCCL.folder);
            // That HIP has its own C library, and a `python3` that starts the real one on it.
            let (mut command, python) = match needs_rccl {
                true => (emulated_on("rccl", self.gpus), "python3".into()),
                false => (emulated(self.gpus), self.python()),
            };
            command.arg("--stats").arg(&stats).arg("--").arg(python);
            command.env("REAL_PYTHON", self.python());
            // As in an activated environment.
            let path = env::var_os("PATH").unwrap_or_default();
            let path = [prefix.join("bin")].into_iter().chain(env::split_paths(&path));
            command.env("PATH", env::join_paths(path)?).env("LD_LIBRARY_PATH", prefix.join("lib"));
            add_script(&mut command, script, &log).map(|()| command)
        };
        match self.task {
            Task::Script(script) => with_launches(&mut python(script)?, &log, &stats),
            Task::OnOldDriver(script) => {
                let options = ("CUPRITE_EMULATOR_OPTIONS", "old-driver");
                with_launches(python(script)?.envs([options]), &log, &stats)
            }
            Task::Refusal(script) => last_line(&mut python(script)?, &log),
            Task::Adopted(launched, preloaded) => {
                adopted::check(&prefix, self.gpus, launched, preloaded, &log)
            }
            Task::Census(library, percent) => {
                let mut command = cargo();
                command.args(["run", "--quiet", "--release", "--example", "census", "--"]);
                last_line(command.arg(prefix.join(library)).arg(percent), &log)
            }
        }
    }
}

/// Gives a Python one of the scripts, with its arguments.
fn add_script(python: &mut Command, script: &str, log: &Path) -> Result<()> {
    python.args(script.split(' ')).current_dir(root().join("tests/frameworks"));
    python.env("HF_HOME", deps("models")).env("DEPS", deps("")).envs(LOOPBACK_ONLY);
    // Code that an earlier run compiled would hide a compiler that cannot be found.
    let cache = log.with_extension("cache");
    if cache.exists() {
        fs::remove_dir_all(&cache)?;
    }
    python.envs(CACHES.map(|variable| (variable, &cache)));
    Ok(fs::create_dir(&cache)?)
}

/// Runs a command that must succeed, and gives the last line of its output.
fn last_line(command: &mut Command, log: &Path) -> Result<String> {
    let summary = log.with_extension("out");
    command.stdin(Stdio::null()).stdout(File::create(&summary)?).stderr(File::create(log)?);
    let status = status_within(command, TIME_LIMIT)?.context("it did not finish")?;
    let summary = fs::read_to_string(summary)?.lines().last().unwrap_or_default().to_owned();
    ensure!(status.success(), "{status} {summary}");
    Ok(summary)
}

/// As [`last_line`], but the emulator's counts in `stats` must show that kernels ran.
fn with_launches(command: &mut Command, log: &Path, stats: &Path) -> Result<String> {
    let summary = last_line(command, log)?;
    let launches = own_launches(stats)?;
    ensure!(launches > 0, "no kernel ran");
    Ok(format!("{summary}; {launches} launches"))
}
