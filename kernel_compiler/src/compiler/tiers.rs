//! Large kernels, which are compiled quickly first and fully later.
//!
//! Quick code carries its LLVM text, so making the full code needs neither the module nor the
//! translator. A program that exits first loses that work. So one that finds quick code in the cache
//! gives it to a detached worker, which leaves the result there for a later run.

use ptx_translate::abi::{Facts, Variant};
use ptx_translate::target::Target;

use super::{CompiledKernel, Compiler, Draft, Purpose, draft, target_named};
use crate::cache::{Key, Kind};
use crate::error::{Error, Result};
use crate::module::Module;
use crate::pool::{self, Effort, Output};
use crate::{Recompile, elf, progress};

/// What it takes to make full code from quick code.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Unfinished {
    kernel: String,
    gpu: String,
    llvm: String,
    /// Where the full code goes.
    key: Key,
    /// Whether it came from the cache, so that an earlier run has failed to finish it.
    #[serde(skip)]
    is_inherited: bool,
}

impl CompiledKernel {
    /// Whether [`Compiler::finish`] would give faster code.
    pub fn is_quick(&self) -> bool {
        self.unfinished.is_some()
    }
}

impl Compiler {
    /// As [`Self::compile`], for a launch that should not wait long: the code may be quick.
    pub fn first_code(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        gpu: &str,
    ) -> Result<CompiledKernel> {
        if self.recompile != Recompile::Background {
            return self.compile(module, kernel, variant, gpu);
        }
        let target = &target_named(gpu)?;
        match self.ready(module, kernel, variant, target) {
            Some(compiled) => Ok(compiled),
            None => self.quick_code(module, kernel, variant, target),
        }
    }

    /// The code from which a program's questions are answered. If there is such a thing as quick code
    /// it is that, so that the answers do not change when the full code arrives.
    pub fn code_to_describe(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        gpu: &str,
    ) -> Result<CompiledKernel> {
        let target = &target_named(gpu)?;
        match self.ready(module, kernel, variant, target).filter(|it| !it.has_quick_form) {
            Some(compiled) => Ok(compiled),
            None => self.quick_code(module, kernel, variant, target),
        }
    }

    /// The full code for quick code, if that takes no compiling.
    pub fn finished(&self, quick: &CompiledKernel) -> Option<CompiledKernel> {
        let rest = quick.unfinished.as_ref()?;
        let left =
            || self.store.cache.has_object(rest.key).then(|| self.collect(quick, rest, false));
        self.cached(rest.key).or_else(|| left()?)
    }

    /// Makes the full code for quick code. This may take minutes.
    pub fn finish(&self, quick: &CompiledKernel) -> Result<CompiledKernel> {
        let Some(rest) = &quick.unfinished else { return Ok(quick.clone()) };
        if rest.is_inherited && self.recompile == Recompile::Background {
            let started = self.detach(rest).inspect_err(|error| {
                tracing::info!("cannot start a detached worker: {error}");
            });
            if let Some(full) = started.ok().and_then(|()| self.collect(quick, rest, true)) {
                return Ok(full);
            }
        }
        self.finished(quick).map(Ok).unwrap_or_else(|| {
            let code = self.run_later(&rest.kernel, &target_named(&rest.gpu)?, &rest.llvm)?;
            self.keep_full(quick, rest, code)
        })
    }

    /// Waits for any worker that is at it, and starts one if the code is then still missing.
    fn detach(&self, rest: &Unfinished) -> std::io::Result<()> {
        let cache = &self.store.cache;
        let object = cache.object_file(rest.key, true)?;
        if cache.has_object(rest.key) || cache.holds(Kind::Kernel, rest.key) {
            return Ok(());
        }
        self.pool.start_detached(&rest.gpu, &rest.llvm, &object.file)?;
        tracing::debug!("{}: left to a detached worker", rest.kernel);
        Ok(())
    }

    /// Makes an entry of what a detached worker has left, or if this `waits`, will leave.
    fn collect(
        &self,
        quick: &CompiledKernel,
        rest: &Unfinished,
        waits: bool,
    ) -> Option<CompiledKernel> {
        let object = self.store.cache.object_file(rest.key, waits).ok()?;
        let code = object.read().ok().filter(|code| elf::is_whole(code));
        let full = code.and_then(|code| self.keep_full(quick, rest, code).ok());
        object.remove();
        full
    }

    fn keep_full(
        &self,
        quick: &CompiledKernel,
        rest: &Unfinished,
        code: Vec<u8>,
    ) -> Result<CompiledKernel> {
        let Unfinished { kernel, gpu, key, .. } = rest;
        let (full, target) =
            (CompiledKernel { unfinished: None, ..quick.clone() }, &target_named(gpu)?);
        let full = full.with_code(code, kernel, target)?;
        tracing::debug!("{kernel}: compiled fully for {gpu}, {:?}", full.variant);
        self.keep(*key, kernel, target, &full);
        Ok(full)
    }

    /// Quick code if the kernel is large, and otherwise full code.
    fn quick_code(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        target: &Target,
    ) -> Result<CompiledKernel> {
        let [key, quick_key] = [Purpose::Variant(*variant), Purpose::Quick(*variant)]
            .map(|purpose| self.key(module, kernel, purpose, target));
        if let Some(mut quick) = self.cached(quick_key) {
            tracing::debug!("{kernel}: found in the cache, compiled quickly");
            quick.unfinished.iter_mut().for_each(|it| it.is_inherited = true);
            return Ok(quick);
        }
        progress::shown(kernel, || {
            let mut draft = draft(module, kernel, variant, &Facts::default(), target)?;
            if pool::is_large(&draft.llvm) {
                match self.compile_quickly(draft.clone(), kernel, target, key) {
                    Ok(quick) => {
                        self.keep(quick_key, kernel, target, &quick);
                        return Ok(quick);
                    }
                    Err(error @ Error::Exhausted(_)) => return Err(error),
                    // Quick code spills more, and may need more local memory than there is.
                    Err(_) => draft.record.has_quick_form = false,
                }
            }
            let code =
                self.run_worker(kernel, target, &draft.llvm, Output::Object, Effort::Full)?;
            let compiled = draft.complete(code, kernel, target)?;
            self.keep(key, kernel, target, &compiled);
            Ok(compiled)
        })
    }

    /// `key` is where the full code will go.
    fn compile_quickly(
        &self,
        mut draft: Draft,
        kernel: &str,
        target: &Target,
        key: Key,
    ) -> Result<CompiledKernel> {
        let llvm = std::mem::take(&mut draft.llvm);
        let code = self.run_worker(kernel, target, &llvm, Output::Object, Effort::Quick)?;
        let (name, gpu) = (kernel.to_owned(), target.name().to_owned());
        draft.record.unfinished =
            Some(Unfinished { kernel: name, gpu, llvm, key, is_inherited: false });
        draft.complete(code, kernel, target)
    }

    /// Compiles fully for a kernel that already has code.
    pub(super) fn run_later(&self, kernel: &str, target: &Target, llvm: &str) -> Result<Vec<u8>> {
        if self.recompile == Recompile::Background {
            let code = self.pool.compile_in_background(target.name(), llvm);
            return code.map_err(|error| Error::backend(kernel, error));
        }
        progress::shown(kernel, || {
            self.run_worker(kernel, target, llvm, Output::Object, Effort::Full)
        })
    }
}
