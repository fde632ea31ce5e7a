//! `cuprite compile`: translates kernels ahead of time.

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use kernel_compiler::abi::BlockShape;
use kernel_compiler::{Compiler, ErrorKind, KernelInfo, Module, Stage, target_named};
use ptx_translate::error::demangle;
use rayon::prelude::*;

#[derive(clap::Args)]
pub struct Args {
    /// A PTX file, a fat binary, or a program or library built by nvcc
    file: PathBuf,
    /// The GPU to compile for, such as gfx1100
    #[arg(long, value_parser = parse_gpu)]
    gpu: String,
    /// Only the kernels of this name, mangled or as in the source [default: all]
    #[arg(long)]
    kernel: Option<String>,
    /// Specialise for blocks of this shape [default: any that the kernel allows]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_block)]
    block: Option<[u32; 3]>,
    /// Write out this form instead of filling the cache [default with -o: obj]
    #[arg(long)]
    emit: Option<Emit>,
    /// Where to write it [default: standard output]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// Cuprite's own IR
    Ir,
    /// LLVM IR, before LLVM optimises it
    Llvm,
    /// AMDGPU assembly
    Asm,
    /// A code object, which holds one kernel
    Obj,
}

type Kernel<'a> = (&'a Module, &'a KernelInfo);

pub fn parse_gpu(name: &str) -> Result<String> {
    Ok(target_named(name).map(|_| name.to_owned())?)
}

fn parse_block(text: &str) -> Result<[u32; 3]> {
    let given = text.split(',').map(str::parse).collect::<Result<Vec<NonZero<u32>>, _>>()?;
    ensure!(given.len() <= 3, "a block has at most three dimensions");
    let block = std::array::from_fn(|axis| given.get(axis).map_or(1, |extent| extent.get()));
    let limit = BlockShape::MAX_THREADS;
    ensure!(BlockShape::Exact(block).max_threads() <= limit, "a block has at most {limit} threads");
    Ok(block)
}

pub fn run(args: Args) -> Result<()> {
    let compiler =
        Compiler::new(kernel_compiler::worker_beside(&crate::tree::Tree::locate()?.driver()));
    let modules = load(&compiler, &args.file).with_context(|| args.file.display().to_string())?;
    let kernels = select(&modules, &args)?;
    match (args.emit, &args.output) {
        (None, None) => fill_cache(&compiler, &kernels, &args),
        (emit, _) => write_out(&compiler, &kernels, emit.unwrap_or(Emit::Obj), &args),
    }
}

fn load(compiler: &Compiler, path: &Path) -> Result<Vec<Module>> {
    let modules = compiler.load_file(&fs::read(path)?)?;
    let indexed = in_parallel(&modules, "modules", |module| module.index().map(drop));
    indexed.into_iter().collect::<Result<(), _>>()?;
    Ok(modules)
}

fn select<'a>(modules: &'a [Module], args: &Args) -> Result<Vec<Kernel<'a>>> {
    const MAX_LISTED: usize = 20;
    let mut all = Vec::new();
    for module in modules {
        all.extend(module.index()?.kernels.iter().map(|kernel| (module, kernel)));
    }
    ensure!(!all.is_empty(), "{} has no kernels", args.file.display());
    let Some(wanted) = &args.kernel else { return Ok(all) };
    let chosen: Vec<_> = all.iter().copied().filter(|(_, it)| is_named(&it.name, wanted)).collect();
    if chosen.is_empty() {
        let listed =
            all.iter().take(MAX_LISTED).map(|(_, it)| format!("\n  {}", demangle(&it.name)));
        let more = if all.len() > MAX_LISTED { "\n  ..." } else { "" };
        bail!("there is no kernel `{wanted}`; there are:{}{more}", listed.collect::<String>());
    }
    Ok(chosen)
}

/// Whether `wanted` is the mangled name, or the demangled one with or without its result type,
/// template arguments and parameters.
fn is_named(mangled: &str, wanted: &str) -> bool {
    let demangled = demangle(mangled);
    let rest =
        demangled.trim_start_matches("void ").strip_prefix(wanted.trim_start_matches("void "));
    mangled == wanted || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['<', '(']))
}

fn write_out(compiler: &Compiler, kernels: &[Kernel], emit: Emit, args: &Args) -> Result<()> {
    if emit == Emit::Obj {
        let count = kernels.len();
        ensure!(count == 1, "a code object holds one kernel, not {count}: choose with --kernel");
        let to_terminal = args.output.is_none() && io::stdout().is_terminal();
        ensure!(!to_terminal, "a code object is not text: name a file with -o");
    }
    let stage = match emit {
        Emit::Ir => Stage::Ir,
        Emit::Llvm => Stage::Llvm,
        Emit::Asm => Stage::Assembly,
        Emit::Obj => Stage::Object,
    };
    let parts = in_parallel(kernels, "kernels", |(module, kernel)| {
        compiler.emit(module, &kernel.name, &kernel.variant_for(args.block), &args.gpu, stage)
    });
    let output = parts.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    match &args.output {
        Some(path) => fs::write(path, output).with_context(|| path.display().to_string()),
        None => crate::print(output),
    }
}

fn fill_cache(compiler: &Compiler, kernels: &[Kernel], args: &Args) -> Result<()> {
    let (cache, Args { block, gpu, .. }) = (crate::cache::directory()?, args);
    let target = target_named(gpu)?;
    let results = in_parallel(kernels, "kernels", |(module, it)| {
        let traps = compiler.precompile(module, it, *block, &target)?.traps;
        Ok::<_, kernel_compiler::Error>(
            traps.into_iter().find(|it| it.kind == ErrorKind::Unsupported),
        )
    });
    for trap in results.iter().flatten().flatten() {
        eprintln!("cuprite: {}; it fails if it gets there", trap.message);
    }
    let errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    errors.iter().for_each(|error| eprintln!("cuprite: {error}"));
    let is_kept =
        |(module, kernel): &&Kernel| compiler.is_precompiled(module, kernel, *block, &target);
    let (kept, total) = (kernels.iter().filter(is_kept).count(), kernels.len());
    crate::print(format!(
        "{kept} of {total} kernels compiled for {gpu} into {}\n",
        cache.display()
    ))?;
    ensure!(errors.is_empty(), "{} did not compile", errors.len());
    ensure!(
        kept == total,
        "the cache did not keep {}: check that it can be written, or raise CUDA_CACHE_MAXSIZE",
        total - kept
    );
    Ok(())
}

/// Works through `items` on every core, showing progress on a terminal. They start in order, so the
/// cores share one module's text and none is left alone with a run of large kernels.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    what: &str,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let template = format!("{{elapsed}} {{wide_bar}} {{pos}}/{{len}} {what}, {{eta}} left");
    let progress = ProgressBar::new(items.len() as u64);
    ProgressStyle::with_template(&template).into_iter().for_each(|style| progress.set_style(style));
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(500));
    }
    let each = items.iter().enumerate().par_bridge().map(|(at, item)| (at, work(item)));
    let mut results: Vec<_> = each.inspect(|_| progress.inc(1)).collect();
    progress.finish_and_clear();
    results.sort_unstable_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
