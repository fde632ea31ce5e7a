//! `cuprite run`: sets up the environment and becomes the program, so that its exit status and
//! signals are the program's own.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::tree::Tree;

#[derive(clap::Args)]
pub struct Args {
    /// Run on emulated GPUs instead of this machine's, such as gfx1100 or gfx1036,gfx1100
    #[arg(long, value_name = "GPU[,GPU...]")]
    emulate: Option<String>,

    /// The ROCm prefix that holds the HIP runtime [default: search for one]
    #[arg(long, value_name = "DIR")]
    hip: Option<PathBuf>,

    /// Write the emulator's counts per kernel to FILE, as JSON
    #[arg(long, value_name = "FILE", requires = "emulate")]
    stats: Option<PathBuf>,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Returns only if the program could not be started, with the shell's status for that.
pub fn run(args: Args) -> Result<ExitCode> {
    let tree = Tree::locate()?;
    let (program, arguments) = args.command.split_first().context("no program given")?;
    let mut command = Command::new(program);
    command.args(arguments);

    let mut libraries = vec![tree.driver()];
    let mut hip = args.hip;
    if let Some(gpus) = args.emulate {
        libraries.insert(0, tree.emulator()?);
        command.env("CUPRITE_EMULATE", gpus);
        if hip.is_none() && env::var_os("CUPRITE_HIP").is_none() {
            hip = tree.checkout_hip();
        }
    }
    if let Some(hip) = &hip {
        ensure!(hip.is_dir(), "--hip {}: no such folder", hip.display());
        command.env("CUPRITE_HIP", std::path::absolute(hip)?);
    }
    let hip = hip.or_else(|| env::var_os("CUPRITE_HIP").map(PathBuf::from));
    let cxx_library = hip.and_then(|hip| newer_cxx_library(&hip));
    if let Some(stats) = args.stats {
        // Each process of the run adds its counts to the list, so the list must start empty.
        fs::write(&stats, "[]\n").with_context(|| format!("--stats {}", stats.display()))?;
        command.env("CUPRITE_EMULATOR_STATS", std::path::absolute(stats)?);
    }
    preload(&mut command, &libraries, cxx_library.as_deref())?;

    let error = command.exec();
    eprintln!("cuprite: cannot run {}: {error}", program.display());
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// The C++ library that a HIP brings along, as conda's does, if the system's is older. A program
/// that had loaded the system's first could not load that HIP.
fn newer_cxx_library(hip: &Path) -> Option<PathBuf> {
    let find = |folder: &Path| {
        let file = folder.join("libstdc++.so.6").canonicalize().ok()?;
        Some((file.extension()?.to_str()?.parse::<u32>().ok()?, file))
    };
    let (revision, file) = find(&hip.join("lib"))?;
    let folders = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];
    let (systems, _) = folders.into_iter().find_map(|folder| find(folder.as_ref()))?;
    let can_be_preloaded = !file.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte));
    (revision > systems && can_be_preloaded).then_some(file)
}

/// Preloads `libraries`, and puts their folders on the search path for `libcuda.so`. The folder of
/// `cxx_library` stays off it, since its other libraries would replace the program's.
fn preload(command: &mut Command, libraries: &[PathBuf], cxx_library: Option<&Path>) -> Result<()> {
    for library in libraries {
        ensure!(
            !library.as_os_str().as_bytes().iter().any(|byte| b":;".contains(byte)),
            "the dynamic loader cannot use {}: move Cuprite to a path without ':' or ';'",
            library.display()
        );
    }
    // LD_PRELOAD splits at spaces and LD_LIBRARY_PATH does not, so such a path goes by its name.
    let names = libraries.iter().map(|library| match library.file_name() {
        Some(name) if library.as_os_str().as_bytes().contains(&b' ') => Path::new(name),
        _ => library,
    });
    prepend(command, "LD_PRELOAD", names.chain(cxx_library))?;
    prepend(command, "LD_LIBRARY_PATH", libraries.iter().filter_map(|library| library.parent()))
}

fn prepend<'a>(
    command: &mut Command,
    variable: &str,
    paths: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let mut list = env::join_paths(paths)?;
    // An empty element would add the working directory to the search path.
    if let Some(inherited) = env::var_os(variable).filter(|value| !value.is_empty()) {
        list.push(":");
        list.push(inherited);
    }
    command.env(variable, list);
    Ok(())
}
