//! `cuprite cache`: shows or empties the kernel cache.

use std::fmt::Write;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanDuration};
use kernel_compiler::cache::{self, CachedFile, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// What to do [default: say where the cache is, and how full]
    action: Option<Action>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// List the entries, most recently used first
    List,
    /// Remove every entry
    Clear,
}

/// Where the cache is, or why there is none.
pub fn directory() -> Result<std::path::PathBuf> {
    cache::default_directory().context(
        "the cache is turned off or has no home: unset CUDA_CACHE_DISABLE, or set CUPRITE_CACHE_DIR",
    )
}

pub fn run(args: Args) -> Result<()> {
    let directory = directory()?;
    let place = directory.display();
    let files = cache::files(&directory).with_context(|| place.to_string())?;
    let count = |kind| files.iter().filter(|file| file.kind == kind).count();
    let size = HumanBytes(files.iter().map(|file| file.size).sum());
    let contents =
        format!("{} kernels and {} indexes, {size}", count(Kind::Kernel), count(Kind::Index));
    let mut report = String::new();
    match args.action {
        Some(Action::Clear) => {
            for file in &files {
                file.remove().with_context(|| file.path.display().to_string())?;
            }
            return crate::print(format!("{place}: removed {contents}\n"));
        }
        Some(Action::List) => files.iter().try_for_each(|it| writeln!(report, "{}", row(it)))?,
        None => {}
    }
    writeln!(report, "{place}: {contents} of {}", HumanBytes(cache::size_limit()))?;
    crate::print(report)
}

fn row(file: &CachedFile) -> String {
    let size = HumanBytes(file.size).to_string();
    let age = HumanDuration(file.last_used.elapsed().unwrap_or_default()).to_string();
    let label = file.label().unwrap_or_else(|| file.path.display().to_string());
    format!("{:10} {size:>11} {age:>11} ago  {label}", file.kind.name())
}
