//! `cargo xtask test`: every check, as a list of named suites.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use test_support::{HIP_VARIABLE, MODELS, RDNA2_AND_RDNA3, emulated, emulated_on};

use crate::process::{cargo, run};
use crate::samples::{self, Tier, Work};
use crate::{algorithms, dist, driver_api, families, frameworks, fresh_clone, recorded, setup};

#[derive(clap::Args)]
pub struct Args {
    /// Which suites [default: all]
    names: Vec<String>,
    /// Add the slow suites
    #[arg(long)]
    full: bool,
}

struct Suite {
    name: &'static str,
    /// Runs only under `--full`, or by name.
    slow: bool,
    run: fn() -> Result<()>,
}

const SELF_CHECKING: [Tier; 2] = [Tier::Core, Tier::Extended];

/// The suites whose calls to the driver `driver-api` counts. They come before it.
pub const DRIVER_API_WITNESSES: [&str; 3] = ["cargo", "driver", "textures"];

const SUITES: &[Suite] = &[
    Suite { name: "cargo", slow: false, run: || cargo_test(&["--workspace"]) },
    Suite {
        name: "light-samples",
        slow: false,
        run: || samples::run(&selection(&SELF_CHECKING, &[Work::Light], &RDNA2_AND_RDNA3)),
    },
    Suite {
        name: "sort-and-scan",
        slow: false,
        run: || algorithms::run(&algorithms::Args::quick()),
    },
    Suite { name: "harness", slow: false, run: recorded::test_harness },
    Suite { name: "ptx", slow: false, run: || recorded::check("ptx", &RDNA2_AND_RDNA3) },
    Suite { name: "ptx-more", slow: false, run: || recorded::check("ptx/more", &RDNA2_AND_RDNA3) },
    Suite { name: "driver", slow: false, run: || recorded::check("driver", &["gfx1100"]) },
    Suite { name: "textures", slow: false, run: || recorded::check("textures", &RDNA2_AND_RDNA3) },
    Suite { name: "driver-api", slow: false, run: driver_api::check },
    Suite { name: "families", slow: false, run: families::sample },
    Suite {
        name: "emulated-families",
        slow: true,
        run: || cargo_test(&["--workspace", "--test", "hip", "--test", "isa", "--", "--ignored"]),
    },
    Suite { name: "every-family", slow: true, run: families::all },
    Suite { name: "fresh-clone", slow: true, run: fresh_clone::check },
    Suite { name: "cargo-install", slow: true, run: || installation(&["cargo_install"]) },
    Suite { name: "other-hips", slow: true, run: other_hips },
    Suite {
        name: "wide-grid",
        slow: true,
        run: || {
            let selection = ["--workspace", "--test", "driver", "a_wide_grid"];
            run(cargo_test_command().env("CUPRITE_TEST_WHOLE_GRID", "1").args(selection))
        },
    },
    Suite {
        name: "blas",
        slow: false,
        run: || recorded::blas(emulated("gfx1103"), &[], "own kernels"),
    },
    Suite { name: "cudnn", slow: false, run: || recorded::check("cudnn", &RDNA2_AND_RDNA3) },
    Suite {
        name: "convolution",
        slow: false,
        run: || recorded::check("convolution", &RDNA2_AND_RDNA3),
    },
    Suite {
        name: "rocblas",
        slow: true,
        run: || {
            setup::ensure(&[&setup::frameworks::ROCBLAS])?;
            recorded::blas(emulated_on("rocblas", "gfx1036,gfx1100"), &[], "uses rocBLAS")?;
            recorded::blas(emulated_on("rocblas", "gfx1030"), &[], "uses rocBLAS")?;
            // Its assembly also holds the emulator's other families to account.
            for gpu in ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010"] {
                recorded::blas(emulated_on("rocblas", gpu), &["gemm"], "uses rocBLAS")?;
            }
            recorded::blas(emulated_on("rocblas", "gfx1103"), &[], "no kernels for gfx1103")
        },
    },
    Suite {
        name: "long-samples",
        slow: true,
        run: || {
            samples::run(&selection(&SELF_CHECKING, &[Work::Medium, Work::Heavy], &RDNA2_AND_RDNA3))
        },
    },
    Suite {
        name: "default-builds",
        slow: true,
        run: || {
            samples::run(&samples::Args {
                default_architectures: true,
                ..selection(&[], &[], &RDNA2_AND_RDNA3)
            })
        },
    },
    Suite {
        name: "other-samples",
        slow: true,
        run: || samples::run(&selection(&[Tier::Extra, Tier::Library], &[], &RDNA2_AND_RDNA3)),
    },
    Suite {
        name: "every-model",
        slow: true,
        run: || {
            let others: Vec<_> =
                MODELS.into_iter().filter(|gpu| !RDNA2_AND_RDNA3.contains(gpu)).collect();
            samples::run(&selection(&SELF_CHECKING, &[Work::Light], &others))
        },
    },
    Suite {
        name: "family-samples",
        slow: true,
        run: || samples::run(&selection(&SELF_CHECKING, &[], &["gfx906", "gfx1201"])),
    },
    Suite { name: "algorithms", slow: true, run: || algorithms::run(&Default::default()) },
    Suite { name: "frameworks", slow: true, run: || frameworks::run(&[]) },
    // It checks the code objects that the suites above leave behind.
    Suite { name: "decoder", slow: false, run: || cargo_test(&["--workspace", "--test", "isa"]) },
    // Last, because it rebuilds the driver as users get it.
    Suite {
        name: "tarball",
        slow: false,
        run: || dist::build_packages().and_then(|()| installation(&["the_tarball", "the_wheel"])),
    },
];

pub fn test(args: &Args) -> Result<()> {
    let known: Vec<_> = SUITES.iter().map(|suite| suite.name).collect();
    for name in &args.names {
        ensure!(
            known.contains(&name.as_str()),
            "no suite {name}: choose from {}",
            known.join(", ")
        );
    }
    setup::ensure(setup::ALL)?;
    dist::build_tree(dist::Build::Checked)?;
    std::fs::write(driver_api::calls_file(), "")?;

    let is_named = |wanted: &str| args.names.iter().any(|name| name == wanted);
    let chosen = |suite: &&Suite| match args.names[..] {
        [] => args.full || !suite.slow,
        _ => {
            is_named(suite.name)
                || (is_named("driver-api") && DRIVER_API_WITNESSES.contains(&suite.name))
        }
    };
    let (mut summary, mut failed) = (String::new(), Vec::new());
    for suite in SUITES.iter().filter(chosen) {
        println!("\n== {} ==", suite.name);
        let start = Instant::now();
        let result = (suite.run)().inspect_err(|error| eprintln!("error: {error:#}"));
        let verdict = if result.is_ok() { "ok" } else { "FAILED" };
        summary += &format!("{:<14} {:>5} s  {verdict}\n", suite.name, start.elapsed().as_secs());
        failed.extend(result.err().map(|_| suite.name));
    }
    print!("\n{summary}");
    ensure!(failed.is_empty(), "these suites failed: {}", failed.join(", "));
    Ok(())
}

fn cargo_test(selection: &[&str]) -> Result<()> {
    run(cargo_test_command().env("CUPRITE_CALLS", driver_api::calls_file()).args(selection))
}

/// The tests that install Cuprite as a user does.
fn installation(names: &[&str]) -> Result<()> {
    run(cargo_test_command().args(["--workspace", "--test", "cli", "--", "--ignored"]).args(names))
}

pub fn cargo_test_command() -> Command {
    let mut cargo = cargo();
    cargo.args(["test", "--release", "--no-fail-fast", dist::CHECKED]);
    cargo
}

/// Runs the emulator's HIP programs, the users' reports, and all that is asked about pointers, on
/// each other release of HIP.
fn other_hips() -> Result<()> {
    setup::ensure(&setup::OTHER_HIPS)?;
    let on = |hip: &&setup::Dependency| {
        let version = hip.folder.trim_start_matches("hip-");
        println!("-- HIP {version}");
        let devices = run(cargo_test_command().env(HIP_VARIABLE, version).args([
            "--workspace",
            "--test",
            "devices",
            "--test",
            "hip",
        ]));
        let mut pointers = recorded::harness(emulated_on(version, "gfx1100"), "driver");
        devices.and(run(pointers.arg("pointers/*")))
    };
    setup::OTHER_HIPS.iter().map(on).collect::<Vec<_>>().into_iter().collect()
}

fn selection(tiers: &[Tier], work: &[Work], gpus: &[&str]) -> samples::Args {
    samples::Args {
        tier: tiers.into(),
        work: work.into(),
        gpu: gpus.iter().map(ToString::to_string).collect(),
        ..Default::default()
    }
}
