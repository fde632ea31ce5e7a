//! `cuprite doctor`: what stands between this machine and a running kernel, and how to fix it.

mod files;
mod finding;
mod gpus;
mod kernel;
pub mod kernel_driver;
mod pytorch;
pub mod rccl;
pub mod rocm;

use std::process::ExitCode;

use anyhow::Result;
use cuda_client::Device;

use self::finding::{Finding, Subject};
use crate::machine::{self, Machine};
use crate::probe::{Probe, Request};
use crate::tree::Tree;

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if there is a problem, and otherwise 0.")]
pub struct Args {
    #[command(flatten)]
    machine: machine::Args,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let machine = Machine::new(&args.machine, &Tree::locate()?)?;
    crate::print(format!("Cuprite {}\n\n", crate::VERSION))?;
    let is_ready = examine(&machine, &mut |text| crate::print(text))?.problems == 0;
    crate::print(pytorch::finding().map(|finding| finding.to_string()).unwrap_or_default())?;
    crate::print(if is_ready { "\nCuprite is ready.\n" } else { "\nFix each problem above.\n" })?;
    Ok(crate::verdict(is_ready))
}

pub struct Examination {
    problems: usize,
    /// On how many devices the kernel gave the right results.
    pub kernels_run: usize,
}

/// Makes every check, and gives `say` the findings as they come.
pub fn examine(machine: &Machine, say: &mut dyn FnMut(&str) -> Result<()>) -> Result<Examination> {
    let mut problems = 0;
    let mut tell = |findings: Vec<Finding>| {
        problems += findings.iter().filter(|finding| finding.is_problem()).count();
        findings.iter().try_for_each(|finding| say(&finding.to_string()))
    };
    // A kernel from the cache would not show that the compiler works.
    let mut uncached = machine.clone();
    uncached.variables.push(("CUDA_CACHE_DISABLE", "1".into()));
    let mut probe = Probe::start(&uncached)?;

    let kernel: kernel_driver::Survey = probe.ask(&Request::KernelDriver)?;
    let hip: Result<rocm::Survey> = probe.ask(&Request::Hip);
    let hip_gpus = hip.as_ref().ok().map(|survey| &survey.gpus[..]);
    let cuda: Result<Vec<Device>> = match hip_gpus {
        Some([_, ..]) => probe.ask(&Request::StartCuda),
        _ => Ok(Vec::new()),
    };
    let devices = cuda.as_deref().unwrap_or_default();
    let views = gpus::Views { kernel: &kernel, hip: hip_gpus, cuda: devices };

    tell(views.findings())?;
    tell(kernel.findings())?;
    tell(rocm::hip_findings(&hip, machine))?;
    tell(hip.iter().filter_map(rocm::sharing_finding).collect())?;
    tell(rocm::rocblas_findings(&mut probe, views.targets_in_use().collect()))?;
    tell(rccl::findings(&mut probe, views.targets_in_use().collect()))?;
    let driver = Subject("libcuda").ok(format!("Cuprite's is {}", machine.driver.display()));
    tell(vec![gpus::override_finding(), driver, files::other_driver(), files::kernel_cache()])?;

    if devices.is_empty() {
        let why = cuda.as_ref().err().map_or("there is no CUDA device".into(), |it| it.to_string());
        tell(vec![kernel::SUBJECT.problem(format!("not run: {why}"), "see the lines above")])?;
    }
    let mut kernels_run = 0;
    for device in (0..).take(devices.len()) {
        // A fault on one GPU, or a crash in rocBLAS, has ruined the process for the others.
        if !probe.is_alive() {
            probe = Probe::start(&uncached)?;
            probe.ask::<Vec<Device>>(&Request::StartCuda)?;
        }
        let finding = kernel::finding(&mut probe, device);
        match finding.is_problem() {
            true => probe.kill(),
            false => kernels_run += 1,
        }
        tell(vec![finding])?;
    }
    Ok(Examination { problems, kernels_run })
}
