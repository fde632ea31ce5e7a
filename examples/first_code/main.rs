//! The two steps of `cargo xtask bench compile` that need Cuprite's own crates.

mod largest;

use std::{env, fs};

use anyhow::{Context, Result, bail};
use kernel_compiler::abi::{SharedMemory, Variant};
use kernel_compiler::{Compiler, worker_beside};
use test_support::dist;

/// For kernels that declare no bound.
const USUAL_BLOCK: [u32; 3] = [128, 1, 1];

fn main() -> Result<()> {
    match env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[1..] {
        ["extract", library, count, folder] => largest::extract(library, count.parse()?, folder),
        ["compile", file, kernel, gpu, "lds"] => compile(file, kernel, gpu, SharedMemory::InLds),
        ["compile", file, kernel, gpu, "overflow"] => {
            compile(file, kernel, gpu, SharedMemory::Overflowing)
        }
        _ => bail!("usage: extract LIBRARY COUNT FOLDER, or compile FILE KERNEL GPU lds|overflow"),
    }
}

/// Does all that a kernel's first launch does to get its code, with an empty cache.
fn compile(file: &str, kernel: &str, gpu: &str, shared: SharedMemory) -> Result<()> {
    let cache = tempfile::tempdir()?;
    let worker = worker_beside(&dist("lib/libcuda.so.1"));
    let compiler = Compiler::with_cache(worker, Some(cache.path().into()));
    let module = compiler.load(fs::read(file)?.into())?;
    let info = module.index()?.kernel(kernel).context("there is no such kernel")?;
    let block = info.tuning.required_threads.or(info.tuning.max_threads).unwrap_or(USUAL_BLOCK);
    let variant = Variant { shared, ..info.variant_for(Some(block)) };
    Ok(compiler.first_code(&module, kernel, &variant, gpu).map(drop)?)
}
