//! From a module, a kernel, a variant and a GPU to a code object.

mod facts;
mod tiers;

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use ptx_translate::ErrorKind;
use ptx_translate::abi::{BlockShape, Facts, KernelInput, Probe, Services, Variant};
use ptx_translate::error::demangle;
use ptx_translate::link::{self, KernelInfo};
use ptx_translate::pipeline::{self, Emit, Switches, Translation};
use ptx_translate::target::Target;
use serde::{Deserialize, Serialize};

pub use self::facts::Speciality;
use self::tiers::Unfinished;
use crate::cache::{self, Cache, Key, Kind};
use crate::error::{Error, Result};
use crate::module::{Bytes, Module, Store};
use crate::pool::{self, Effort, Failure, Output, Pool, WorkerError};
use crate::stack::{self, Stack};
use crate::{Recompile, elf, progress};

/// A code object with one kernel in it, and what the kernel needs to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompiledKernel {
    #[serde(skip)]
    pub code: Vec<u8>,
    /// The kernel's name in `code`.
    pub symbol: String,
    /// The variant that this is. It serves the one asked for, and may serve more.
    pub variant: Variant,
    pub vgprs: u32,
    pub sgprs: u32,
    /// Shared memory before the dynamic part, with whatever the translation adds. Code that uses
    /// [`Services::overflow`] takes all that a block can have, and its dynamic part needs no more.
    pub lds_bytes: u32,
    /// The `.shared` variables alone.
    pub static_shared_bytes: u32,
    /// Private memory for each thread, without any dynamic stack.
    pub scratch_bytes: u32,
    /// The same with that stack.
    pub private_bytes: u32,
    /// Whether it recurses or allocates on the stack, and so depends on [`Variant::stack_bytes`].
    pub dynamic_stack: bool,
    /// The hidden argument of this name.
    pub stack_end: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub wave_size: u32,
    pub services: Services,
    /// Whether [`ptx_translate::abi::Atomics::Host`] would give other code.
    pub uses_atomics: bool,
    /// Whether any of its atomics may be outside shared memory.
    pub has_global_atomics: bool,
    /// Whether it needs the hidden argument of this name.
    pub reads_host_map: bool,
    /// Whether it has a texture or a surface instruction.
    pub uses_textures: bool,
    /// Whether it may wait for another kernel, or for the host.
    pub polls: bool,
    pub traps: Vec<Trap>,
    /// What [`Compiler::specialise`] could be told.
    pub probes: Vec<Probe>,
    /// Whether a program would first get quick code, whichever this is.
    has_quick_form: bool,
    unfinished: Option<Unfinished>,
}

impl CompiledKernel {
    /// Fills in all that only LLVM knows.
    fn with_code(self, mut code: Vec<u8>, kernel: &str, target: &Target) -> Result<Self> {
        let metadata = elf::kernel_metadata(&code)
            .ok_or_else(|| Error::backend(kernel, "its code object has no metadata"))?;
        let Stack { end: stack_end, private_bytes } =
            stack::reserve(&mut code, kernel, &metadata, self.variant.stack_bytes, target)?;
        Ok(Self {
            code,
            symbol: metadata.name,
            vgprs: metadata.vgprs,
            sgprs: metadata.sgprs,
            lds_bytes: metadata.lds_bytes,
            scratch_bytes: metadata.scratch_bytes,
            private_bytes,
            stack_end,
            vgpr_spills: metadata.vgpr_spills,
            sgpr_spills: metadata.sgpr_spills,
            wave_size: metadata.wave_size,
            ..self
        })
    }
}

/// A failure that a kernel reports, by its code, if a thread gets there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trap {
    pub code: u64,
    pub kind: ErrorKind,
    /// The line for the user.
    pub message: String,
}

/// How far [`Compiler::emit`] takes a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Our own IR, after its passes.
    Ir,
    /// The text that the worker gets.
    Llvm,
    /// Nothing, once LLVM has found that text valid.
    Verdict,
    Assembly,
    Object,
}

/// What a cache entry was compiled for.
#[derive(Serialize)]
enum Purpose<'a> {
    /// Exactly this variant.
    Variant(Variant),
    /// The same, with little effort.
    Quick(Variant),
    Specialised(&'a Speciality),
    /// No code, but the answer of [`Compiler::specialities`].
    Specialities(Variant),
    /// Launches of unknown shape. Only [`Compiler::precompile`] makes these.
    AnyLaunch,
    /// No code, but the answer of [`Compiler::static_shared_bytes`].
    StaticShared,
}

impl Purpose<'_> {
    fn ahead_of_time(variant: Variant) -> Self {
        match variant.block {
            BlockShape::Exact(_) => Self::Variant(variant),
            BlockShape::AtMost(_) => Self::AnyLaunch,
        }
    }
}

/// Where a distribution has the worker, given where it has `libcuda.so.1`.
pub fn worker_beside(driver: &Path) -> PathBuf {
    driver.with_file_name("cuprite/cuprite-worker")
}

pub struct Compiler {
    store: Arc<Store>,
    pool: Pool,
    pub recompile: Recompile,
}

impl Compiler {
    /// A compiler with the cache that the environment names. This starts and reads nothing.
    pub fn new(worker: PathBuf) -> Self {
        Self::with_cache(worker, cache::default_directory())
    }

    pub fn with_cache(worker: PathBuf, directory: Option<PathBuf>) -> Self {
        let failed_ir =
            directory.as_ref().map_or_else(std::env::temp_dir, |it| it.join(cache::FAILED_IR));
        let store = Arc::new(Store::new(Cache::new(directory, worker.clone())));
        Self { store, pool: Pool::new(worker, failed_ir), recompile: Recompile::from_environment() }
    }

    /// Loads a container, reading only its headers, or PTX text, which is checked now.
    pub fn load(&self, image: Bytes) -> Result<Module> {
        Module::from_image(self.store.clone(), image)
    }

    /// Loads the containers of a program built with `-rdc`, one for each object, as one module.
    pub fn load_objects(&self, containers: Vec<Bytes>) -> Result<Module> {
        Module::from_containers(self.store.clone(), containers)
    }

    /// A kernel's code for launches of `variant`, from the cache if it is there. A long wait shows
    /// on the terminal.
    pub fn compile(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        gpu: &str,
    ) -> Result<CompiledKernel> {
        let target = &target_named(gpu)?;
        if let Some(compiled) = self.ready(module, kernel, variant, target) {
            return Ok(compiled);
        }
        let compiled = progress::shown(kernel, || self.build(module, kernel, variant, target))?;
        let key = self.key(module, kernel, Purpose::Variant(*variant), target);
        self.keep(key, kernel, target, &compiled);
        Ok(compiled)
    }

    /// What [`Self::compile`] would give, if that is in the cache.
    pub fn ready(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        target: &Target,
    ) -> Option<CompiledKernel> {
        let cached = |purpose| self.cached(self.key(module, kernel, purpose, target));
        let precompiled = || cached(Purpose::AnyLaunch).filter(|it| it.variant.serves(variant));
        let found = cached(Purpose::Variant(*variant)).or_else(precompiled);
        found.inspect(|_| tracing::debug!("{kernel}: found in the cache"))
    }

    /// Puts a kernel in the cache ahead of its launches: for blocks of this shape, or with `None`
    /// for any that it allows. Launches then use that code instead of waiting for their own.
    pub fn precompile(
        &self,
        module: &Module,
        kernel: &KernelInfo,
        block: Option<[u32; 3]>,
        target: &Target,
    ) -> Result<CompiledKernel> {
        let variant = kernel.variant_for(block);
        let key = self.key(module, &kernel.name, Purpose::ahead_of_time(variant), target);
        if let Some(compiled) = self.cached(key) {
            return Ok(compiled);
        }
        // Questions are to be answered from it too, without a compilation.
        let compiled = self.build(module, &kernel.name, &variant, target)?;
        let compiled = CompiledKernel { has_quick_form: false, ..compiled };
        self.keep(key, &kernel.name, target, &compiled);
        Ok(compiled)
    }

    /// Whether the cache holds what [`Self::precompile`] made. It may be full, or not writable.
    pub fn is_precompiled(
        &self,
        module: &Module,
        kernel: &KernelInfo,
        block: Option<[u32; 3]>,
        target: &Target,
    ) -> bool {
        let purpose = Purpose::ahead_of_time(kernel.variant_for(block));
        self.store.cache.holds(Kind::Kernel, self.key(module, &kernel.name, purpose, target))
    }

    /// Says why a kernel would not translate, or where it would trap for want of an equivalent, at
    /// a fraction of the cost of compiling it.
    pub fn check(&self, module: &Module, kernel: &KernelInfo, gpu: &str) -> Result<()> {
        let (target, variant) = (target_named(gpu)?, kernel.variant_for(None));
        with_input(module, &kernel.name, |input| pipeline::check(&input, &target, &variant))
    }

    /// [`CompiledKernel::static_shared_bytes`], without compiling. A program needs it to opt in to
    /// more shared memory, before any launch has said which variant it will use.
    pub fn static_shared_bytes(
        &self,
        module: &Module,
        kernel: &KernelInfo,
        target: &Target,
    ) -> Result<u32> {
        let (cache, name) = (&self.store.cache, &kernel.name);
        let key = self.key(module, name, Purpose::StaticShared, target);
        if let Some((bytes, _)) = cache.read(Kind::Index, key) {
            return Ok(bytes);
        }
        let variant = kernel.variant_for(None);
        let bytes =
            with_input(module, name, |it| pipeline::static_shared_bytes(&it, target, &variant))?;
        let label = format!("the shared memory of {}", demangle(name));
        cache.write(Kind::Index, key, &label, &bytes, &[]);
        Ok(bytes)
    }

    /// A kernel at one stage of its translation. This bypasses the cache.
    pub fn emit(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        gpu: &str,
        stage: Stage,
    ) -> Result<Vec<u8>> {
        let target = &target_named(gpu)?;
        let form = if stage == Stage::Ir { Emit::Ir } else { Emit::Llvm };
        let (Translation { text, .. }, _) =
            translate(module, kernel, variant, &Facts::default(), target, form)?;
        let run = |output| self.run_worker(kernel, target, &text, output, Effort::Full);
        match stage {
            Stage::Ir | Stage::Llvm => Ok(text.into_bytes()),
            Stage::Verdict => run(Output::Verdict),
            Stage::Assembly => run(Output::Assembly),
            Stage::Object => run(Output::Object),
        }
    }

    fn key(&self, module: &Module, kernel: &str, purpose: Purpose, target: &Target) -> Key {
        self.store.cache.key(&(module.digest(), module.unoptimised, kernel, purpose, target.name()))
    }

    fn cached(&self, key: Key) -> Option<CompiledKernel> {
        let (record, code) = self.store.cache.read(Kind::Kernel, key)?;
        Some(CompiledKernel { code, ..record })
    }

    fn keep(&self, key: Key, kernel: &str, target: &Target, compiled: &CompiledKernel) {
        let block = match compiled.variant.block {
            BlockShape::Exact([x, y, z]) => format!("{x}x{y}x{z}"),
            BlockShape::AtMost(threads) => format!("up to {threads}"),
        };
        let manner = if compiled.is_quick() { ", quick" } else { "" };
        let label = format!("{}, {block} threads{manner}: {}", target.name(), demangle(kernel));
        self.store.cache.write(Kind::Kernel, key, &label, compiled, &compiled.code);
    }

    fn build(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        target: &Target,
    ) -> Result<CompiledKernel> {
        let draft = draft(module, kernel, variant, &Facts::default(), target)?;
        let code = self.run_worker(kernel, target, &draft.llvm, Output::Object, Effort::Full)?;
        draft.complete(code, kernel, target)
    }

    fn run_worker(
        &self,
        kernel: &str,
        target: &Target,
        llvm: &str,
        output: Output,
        effort: Effort,
    ) -> Result<Vec<u8>> {
        self.pool.compile(target.name(), llvm, output, effort).map_err(|error| match error {
            WorkerError::Exhausted(_) => Error::Exhausted(error.to_string()),
            _ => exceeded_limit(kernel, &error).unwrap_or_else(|| Error::backend(kernel, error)),
        })
    }
}

/// Only LLVM knows how much memory a kernel takes in the end. It words its refusal as in "stack
/// frame size (307208) exceeds limit (262136) in function 'k'".
fn exceeded_limit(kernel: &str, error: &WorkerError) -> Option<Error> {
    let WorkerError::Failed { failure: Failure::Refused(text), .. } = error else { return None };
    let (needed, rest) =
        text.split_once("stack frame size (")?.1.split_once(") exceeds limit (")?;
    let (most, _) = rest.split_once(')')?;
    let message =
        format!("{needed} bytes of local memory for each thread, where this GPU has {most}");
    Some(ptx_translate::Error::limit(message).in_kernel(kernel).into())
}

/// The row of the GPU with this name.
pub fn target_named(gpu: &str) -> Result<Target> {
    Target::from_name(gpu).ok_or_else(|| Error::UnsupportedGpu(gpu.to_owned()))
}

/// A kernel that has been translated, and not yet compiled.
#[derive(Clone)]
struct Draft {
    /// It lacks what [`CompiledKernel::with_code`] adds.
    record: CompiledKernel,
    llvm: String,
    start: Instant,
}

fn draft(
    module: &Module,
    kernel: &str,
    variant: &Variant,
    facts: &Facts,
    target: &Target,
) -> Result<Draft> {
    let start = Instant::now();
    let (translation, KernelInput { mut services, uses_textures, .. }) =
        translate(module, kernel, variant, facts, target, Emit::Llvm)?;
    services.fault |= !translation.traps.is_empty();
    services.overflow = translation.overflows;
    let traps = translation.traps.iter().map(|trap| Trap {
        code: trap.code,
        kind: trap.error.kind(),
        message: trap.error.to_string(),
    });
    let record = CompiledKernel {
        variant: *variant,
        static_shared_bytes: translation.static_shared_bytes,
        dynamic_stack: translation.uses_stack,
        services,
        uses_atomics: translation.trusts_parameters,
        has_global_atomics: translation.has_global_atomics,
        reads_host_map: translation.reads_host_map,
        uses_textures,
        polls: translation.polls,
        traps: traps.collect(),
        probes: translation.probes,
        has_quick_form: pool::is_large(&translation.text),
        ..CompiledKernel::default()
    };
    Ok(Draft { record, llvm: translation.text, start })
}

impl Draft {
    fn complete(self, code: Vec<u8>, kernel: &str, target: &Target) -> Result<CompiledKernel> {
        let (gpu, variant, time) = (target.name(), self.record.variant, self.start.elapsed());
        let manner = if self.record.is_quick() { "quickly " } else { "" };
        tracing::debug!("{kernel}: compiled for {gpu}, {variant:?}, {manner}in {time:.1?}");
        self.record.with_code(code, kernel, target)
    }
}

fn translate(
    module: &Module,
    kernel: &str,
    variant: &Variant,
    facts: &Facts,
    target: &Target,
    form: Emit,
) -> Result<(Translation, KernelInput)> {
    let switches = Switches { unoptimised: module.unoptimised, ..Switches::default() };
    let (mut translation, input) = with_input(module, kernel, |input| {
        let input = KernelInput { facts: facts.clone(), ..input };
        Ok((pipeline::translate_with(&input, target, variant, form, switches)?, input))
    })?;
    if !translation.traps.is_empty() {
        module.with_texts(|texts| {
            for trap in &mut translation.traps {
                trap.error = link::quoted(trap.error.clone(), texts).in_kernel(kernel);
            }
            Ok(())
        })?;
    }
    Ok((translation, input))
}

/// Parses a kernel for `work`, whose errors get their place. A panic fails only this kernel.
fn with_input<T>(
    module: &Module,
    kernel: &str,
    work: impl FnOnce(KernelInput) -> ptx_translate::Result<T>,
) -> Result<T> {
    let index = module.index()?;
    index.kernel(kernel).ok_or_else(|| Error::NoSuchKernel(kernel.to_owned()))?;
    module.with_texts(|texts| {
        let work = AssertUnwindSafe(|| work(index.extract(texts, kernel)?));
        let panicked = |_| Err(ptx_translate::Error::internal("the translator panicked"));
        let result = panic::catch_unwind(work).unwrap_or_else(panicked);
        Ok(result.map_err(|error| link::quoted(error, texts).in_kernel(kernel))?)
    })
}
