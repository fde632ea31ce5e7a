//! Translates every kernel of a library, has LLVM verify the result, and compiles a seeded sample.
//!
//! `census LIBRARY PERCENT` fails unless that share of the kernels is valid, and all of the sample
//! compiles. `cargo xtask frameworks` runs it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use kernel_compiler::{Compiler, KernelInfo, Module, Stage, worker_beside};
use rayon::prelude::*;
use test_support::{RDNA2_AND_RDNA3, dist};

const SAMPLE: usize = 300;

fn main() -> Result<()> {
    let [_, library, percent] = &env::args().collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: census LIBRARY PERCENT");
    };
    let compiler = Compiler::with_cache(worker_beside(&dist("lib/libcuda.so.1")), None);
    let modules = compiler.load_file(&fs::read(library).context("cannot read it")?)?;
    let emit = |module: &Module, kernel: &KernelInfo, gpu, stage| {
        compiler.emit(module, &kernel.name, &kernel.variant_for(None), gpu, stage)
    };

    let mut valid = keep_where(
        &modules,
        |_| true,
        |module, kernel| {
            // An unsupported instruction becomes a trap, which LLVM would take as valid.
            compiler.check(module, kernel, RDNA2_AND_RDNA3[1])?;
            Ok(emit(module, kernel, RDNA2_AND_RDNA3[1], Stage::Verdict).map(drop)?)
        },
    )?;
    let total: usize = modules.iter().flat_map(Module::index).map(|it| it.kernels.len()).sum();
    let translated = valid.len();

    valid.sort_by_cached_key(|place| {
        let mut hasher = DefaultHasher::new();
        place.hash(&mut hasher);
        hasher.finish()
    });
    valid.truncate(SAMPLE);
    let compiled = keep_where(
        &modules,
        |place| valid.contains(&place),
        |module, kernel| {
            RDNA2_AND_RDNA3
                .iter()
                .try_for_each(|gpu| Ok(emit(module, kernel, gpu, Stage::Object).map(drop)?))
        },
    )?;

    let share = 100.0 * translated as f64 / total as f64;
    println!(
        "{translated} of {total} kernels translate ({share:.2}%), {} of {} compile",
        compiled.len(),
        valid.len()
    );
    ensure!(share >= percent.parse()? && compiled.len() == valid.len(), "that is too few");
    Ok(())
}

/// A module's number, and a kernel's number in it.
type Place = (usize, usize);

/// The chosen kernels that pass a test. A thread takes a whole module, so that its text is unpacked once.
fn keep_where(
    modules: &[Module],
    chosen: impl Fn(Place) -> bool + Sync,
    test: impl Fn(&Module, &KernelInfo) -> Result<()> + Sync,
) -> Result<Vec<Place>> {
    let passing = |(number, module): (usize, &Module)| {
        let mut passed = Vec::new();
        let kernels = module.index()?.kernels.iter().enumerate();
        for (at, kernel) in kernels.filter(|&(at, _)| chosen((number, at))) {
            match test(module, kernel) {
                Ok(()) => passed.push((number, at)),
                Err(error) => eprintln!("{}: {error:#}", kernel.name),
            }
        }
        Ok(passed)
    };
    let modules = modules.par_iter().enumerate().with_max_len(1);
    Ok(modules.map(passing).collect::<Result<Vec<_>>>()?.concat())
}
