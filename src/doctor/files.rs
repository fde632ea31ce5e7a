//! Other copies of `libcuda`, and the kernel cache.

use std::env;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use kernel_compiler::{cache, worker_beside};

use super::finding::{Finding, Subject};
use crate::library_path;

const NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

/// The first `libcuda` that is not Cuprite's, in the order in which the dynamic loader meets them.
pub fn other_driver() -> Finding {
    let subject = Subject("libcuda");
    let is_foreign = |file: &PathBuf| {
        let name = file.file_name().and_then(|name| name.to_str());
        name.is_some_and(|name| name.starts_with(NAMES[1]))
            && file.canonicalize().is_ok_and(|file| !worker_beside(&file).exists())
    };
    let preloads = env::var("LD_PRELOAD").unwrap_or_default();
    if let Some(file) = preloads.split([':', ' ']).map(PathBuf::from).find(is_foreign) {
        let text = format!("LD_PRELOAD loads another CUDA driver, {}", file.display());
        return subject.problem(text, "take it out of LD_PRELOAD");
    }
    match NAMES.into_iter().flat_map(library_path::find).find(is_foreign) {
        Some(file) => subject.note(
            format!("a program started by itself finds another CUDA driver, {}", file.display()),
            "start programs with `cuprite run`, which puts Cuprite's first",
        ),
        None => subject.ok("no other CUDA driver is in the way"),
    }
}

pub fn kernel_cache() -> Finding {
    let (subject, cost) = (Subject("cache"), "so every run compiles its kernels again");
    let Some(folder) = cache::default_directory() else {
        let fix = "unset CUDA_CACHE_DISABLE, or set CUPRITE_CACHE_DIR";
        return subject.note(format!("it is turned off or has no home, {cost}"), fix);
    };
    let (place, limit) = (folder.display(), HumanBytes(cache::size_limit()));
    match try_writing(&folder).and_then(|()| cache::files(&folder)) {
        Ok(files) => {
            let size = HumanBytes(files.iter().map(|file| file.size).sum());
            subject.ok(format!("{place}, {size} of {limit}"))
        }
        Err(error) => subject.problem(
            format!("cannot write in {place}, {cost}: {error}"),
            "make it yours and free some space, or set CUPRITE_CACHE_DIR to another folder",
        ),
    }
}

fn try_writing(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    tempfile::tempfile_in(folder)?.write_all(&[0; 1 << 16])
}
