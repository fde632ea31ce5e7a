//! The project's chores. Each installs and builds what it needs by itself.

mod algorithms;
mod bench;
mod bindings;
mod dist;
mod driver_api;
mod families;
mod frameworks;
mod fresh_clone;
mod fronts;
mod fuzz;
mod licences;
mod lint;
mod process;
mod recorded;
mod samples;
mod setup;
mod suites;
mod wheel;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run three of NVIDIA's samples through Cuprite, on a Radeon or else on the emulator
    Demo,
    /// Run every test
    Test(suites::Args),
    /// Run some of the answers recorded on an NVIDIA GPU
    Recorded(recorded::Args),
    /// Run NVIDIA's samples and judge their results
    Samples(samples::Args),
    /// Run the algorithms of CUB and Thrust, and compare their results with the CPU's
    Algorithms(algorithms::Args),
    /// Run PyTorch, llama.cpp and others, and compare their results with the CPU's
    Frameworks {
        /// Which checks [default: all]
        names: Vec<String>,
    },
    /// Run benchmarks, each beside its baseline
    Bench {
        /// Which benchmarks [default: all]
        names: Vec<String>,
        /// The emulated GPUs to measure on
        #[arg(long, value_delimiter = ',', default_values = test_support::RDNA2_AND_RDNA3)]
        gpu: Vec<String>,
    },
    /// Build the relocatable tree in target/dist, its tarball and its wheel
    Dist,
    /// Build target/dist for tests, with a driver that checks the order of its locks
    Tree,
    /// Fuzz the readers of fat binaries and PTX with cargo fuzz
    Fuzz {
        /// The time for each
        #[arg(long, default_value_t = 300)]
        seconds: u32,
    },
    /// Check formatting, lints, doc comments, licences and Python's types
    Lint,
    /// Install every missing dependency under .deps
    Setup {
        /// Add the other releases of HIP, rocBLAS, NVIDIA's libraries and the frameworks, which only `test --full` needs
        #[arg(long)]
        full: bool,
        /// Add only these of them, named by their folders in .deps
        #[arg(conflicts_with = "full")]
        folders: Vec<String>,
    },
    /// Regenerate the HIP bindings from HIP's headers
    Bindings,
    /// Rewrite the tables of docs/reference/driver-api.md from the driver's source
    DriverApi,
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo => samples::demo(),
        Task::Test(args) => suites::test(&args),
        Task::Recorded(args) => recorded::run_some(&args),
        Task::Samples(args) => samples::run(&args),
        Task::Algorithms(args) => algorithms::run(&args),
        Task::Frameworks { names } => frameworks::run(&names),
        Task::Bench { names, gpu } => {
            setup::ensure(&[&setup::HIP, &setup::HIP_SDK])?;
            samples::install()?;
            dist::build_tree(dist::Build::Shipped)?;
            bench::run(&names, &gpu)
        }
        Task::Dist => dist::build_packages(),
        Task::Tree => {
            setup::ensure(setup::ALL).and_then(|()| dist::build_tree(dist::Build::Checked))
        }
        Task::DriverApi => setup::ensure(setup::ALL).and_then(|()| driver_api::write()),
        Task::Fuzz { seconds } => fuzz::fuzz(seconds),
        Task::Lint => lint::lint(),
        Task::Setup { full, folders } => {
            let mut others =
                [&setup::OTHER_HIPS, &[&setup::SAMPLE_LIBRARIES][..], setup::frameworks::ALL]
                    .concat();
            let known: Vec<_> = others.iter().map(|other| other.folder).collect();
            for folder in &folders {
                let choices = known.join(", ");
                anyhow::ensure!(known.contains(&&**folder), "no {folder}: choose from {choices}");
            }
            others.retain(|other| full || folders.iter().any(|folder| folder == other.folder));
            setup::ensure(&[setup::ALL, &others].concat())
        }
        Task::Bindings => {
            setup::ensure(&[&setup::LLVM, &setup::HIP, &setup::HIP_SDK])?;
            bindings::run()
        }
    }
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // A failed tally is the last line of the output already.
            if !error.is::<samples::SomeFailed>() {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}
