//! Code that knows some of a launch's values, and the list from which a later run learns of it.

use ptx_translate::abi::{Facts, Variant};
use ptx_translate::error::demangle;
use ptx_translate::target::Target;
use serde::{Deserialize, Serialize};

use super::{CompiledKernel, Compiler, Purpose, draft};
use crate::cache::{Key, Kind};
use crate::error::Result;
use crate::module::Module;

/// Each launch may have to be compared with all that are listed.
const MOST_LISTED: usize = 8;

/// The launches that some code was made for, because a program made many of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speciality {
    pub variant: Variant,
    pub facts: Facts,
}

impl Speciality {
    /// An occupancy promise does not change which launches it serves.
    fn list(&self) -> Purpose<'_> {
        Purpose::Specialities(Variant { min_waves_per_simd: None, ..self.variant })
    }

    fn code(&self) -> Purpose<'_> {
        match self.facts.0.is_empty() {
            true => Purpose::Variant(self.variant),
            false => Purpose::Specialised(self),
        }
    }
}

impl Compiler {
    /// What [`Self::specialise`] has lately made for launches of `variant`, newest first.
    pub fn specialities(
        &self,
        module: &Module,
        kernel: &str,
        variant: &Variant,
        target: &Target,
    ) -> Vec<Speciality> {
        self.listed(self.key(module, kernel, Purpose::Specialities(*variant), target))
    }

    /// The code for one of those, if the cache has it.
    pub fn specialised(
        &self,
        module: &Module,
        kernel: &str,
        speciality: &Speciality,
        target: &Target,
    ) -> Option<CompiledKernel> {
        self.cached(self.key(module, kernel, speciality.code(), target))
    }

    /// Makes fully optimised code that is right only where the facts hold. This may take minutes.
    pub fn specialise(
        &self,
        module: &Module,
        kernel: &str,
        speciality: &Speciality,
        target: &Target,
    ) -> Result<CompiledKernel> {
        let compiled = match self.specialised(module, kernel, speciality, target) {
            Some(compiled) => compiled,
            None => {
                let Speciality { variant, facts } = speciality;
                let draft = draft(module, kernel, variant, facts, target)?;
                let code = self.run_later(kernel, target, &draft.llvm)?;
                let compiled = draft.complete(code, kernel, target)?;
                tracing::debug!("{kernel}: specialised on {:?}", facts.0);
                self.keep(
                    self.key(module, kernel, speciality.code(), target),
                    kernel,
                    target,
                    &compiled,
                );
                compiled
            }
        };
        // If another process does the same, one entry is lost, and is made again when next needed.
        let key = self.key(module, kernel, speciality.list(), target);
        let others = self.listed(key).into_iter().filter(|other| other != speciality);
        let list = Vec::from_iter([speciality.clone()].into_iter().chain(others).take(MOST_LISTED));
        let label = format!("the values for which {} was compiled", demangle(kernel));
        self.store.cache.write(Kind::Index, key, &label, &list, &[]);
        Ok(compiled)
    }

    fn listed(&self, key: Key) -> Vec<Speciality> {
        self.store.cache.read(Kind::Index, key).map(|(list, _)| list).unwrap_or_default()
    }
}
