//! Better code for a launch than that which it was checked against.
//!
//! Quick code is succeeded by the full code. Other code is succeeded, for launches of which there
//! have been many, by code that knows their block shape and their values. A successor gives the same
//! results and needs nothing more of the context, so the choice is made last, as a launch is queued,
//! and a graph's launches gain like any others. Whatever goes wrong, the launch keeps the code that
//! it has.

mod background;
mod profile;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use kernel_compiler::abi::{BlockShape, Facts, Probe, Reading, Services, Variant};
use kernel_compiler::{CompiledKernel, Compiler, Recompile, Speciality};

pub use self::background::Background;
use self::profile::Profile;
use super::{Function, Loaded, occupancy, shared};
use crate::base::lock::{Mutex, Once, rank};
use crate::device::gpu;

/// How many times one process specialises one variant of a kernel.
const MOST_SPECIALISED: usize = 8;

/// What the choice depends on.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub parameters: &'a [u8],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
}

#[derive(Default)]
pub struct Successors {
    full: Option<Successor>,
    /// It only grows, so launches read it without a lock.
    specialised: boxcar::Vec<(Speciality, Successor)>,
    /// How long that may become.
    limit: usize,
    profile: Option<Mutex<rank::Profile, Profile>>,
}

/// It is asked for by the first launch that could use it, and loaded by the first after its arrival.
#[derive(Default)]
struct Successor {
    is_asked_for: AtomicBool,
    /// `None` in this and the next means that there will be none.
    compiled: Arc<OnceLock<Option<Arc<CompiledKernel>>>>,
    loaded: Once<rank::Loading, Option<Arc<Loaded>>>,
}

enum State<'a> {
    Awaited,
    Ready(&'a Arc<Loaded>),
    Useless,
}

impl Successors {
    /// Those of the code that a function uses for `key`, with what earlier runs have made.
    pub(super) fn of(function: &Function, key: Variant, code: &CompiledKernel) -> Self {
        let (kernel, library) = (&function.kernel, &function.kernel.library);
        let compiler = &library.code.compiler;
        if compiler.recompile == Recompile::Off {
            return Self::default();
        }
        let earlier = library.live_image().map_or_else(Vec::new, |image| {
            compiler.specialities(image, &kernel.info.name, &key, &function.device().target)
        });
        Self {
            full: code.is_quick().then(Successor::default),
            limit: earlier.len() + MOST_SPECIALISED,
            specialised: earlier.into_iter().map(|it| (it, Successor::default())).collect(),
            profile: Some(Mutex::new(Profile::new(code.probes.clone()))),
        }
    }
}

impl Function {
    /// The best code that is at hand for a launch which `loaded` can serve.
    #[inline(always)]
    pub fn best<'a>(&self, loaded: &'a Arc<Loaded>, launch: Occasion) -> &'a Arc<Loaded> {
        let full = loaded.successors.full.as_ref();
        let full = full.and_then(|full| self.full_code(loaded, full, launch));
        full.unwrap_or_else(|| self.specialised_code(loaded, launch))
    }

    /// `None` if the full code will not do.
    #[inline(never)]
    fn full_code<'a>(
        &self,
        quick: &'a Arc<Loaded>,
        full: &'a Successor,
        launch: Occasion,
    ) -> Option<&'a Arc<Loaded>> {
        match self.state(quick, full, None) {
            State::Awaited => Some(quick),
            State::Ready(full) if self.suits(quick, full, launch) => {
                Some(self.specialised_code(full, launch))
            }
            _ => None,
        }
    }

    #[inline]
    fn specialised_code<'a>(&self, loaded: &'a Arc<Loaded>, launch: Occasion) -> &'a Arc<Loaded> {
        let Successors { specialised, limit, profile, .. } = &loaded.successors;
        let Some(profile) = profile else { return loaded };
        let mut is_provided_for = false;
        for (speciality, successor) in (0..).map_while(|index| specialised.get(index)) {
            if speciality.facts.hold(launch.parameters, launch.grid) {
                match self.state(loaded, successor, Some(speciality)) {
                    State::Ready(better) if self.suits(loaded, better, launch) => return better,
                    State::Ready(_) => {}
                    State::Awaited | State::Useless => is_provided_for = true,
                }
            }
        }
        // A launch that finds another thread counting goes uncounted.
        if !is_provided_for
            && specialised.count() < *limit
            && let Some(mut profile) = profile.try_lock()
        {
            let threads = launch.grid.iter().chain(&launch.block);
            let threads = threads.fold(1u64, |all, &extent| all.saturating_mul(extent.into()));
            if let Some(facts) = profile.note(launch.parameters, launch.grid, threads) {
                self.add_speciality(loaded, facts, launch);
            }
        }
        loaded
    }

    #[cold]
    fn add_speciality(&self, loaded: &Loaded, mut facts: Facts, launch: Occasion) {
        facts.0.retain(|&(probe, reading)| match (probe, reading) {
            (Probe::Blocks { .. }, Reading::Large) => false,
            (Probe::Parameter { offset, .. }, Reading::Is(_)) => {
                !self.is_in_address(launch.parameters, offset as usize)
            }
            _ => true,
        });
        let promised = self.kernel.promised_waves(self.device());
        let variant =
            Variant { min_waves_per_simd: (promised > 0).then_some(promised), ..loaded.key };
        let (speciality, successor) = (Speciality { variant, facts }, Successor::default());
        if !speciality.facts.has_numbers() && !loaded.is_provisional() {
            successor.loaded.get_or_init(|| None);
        }
        let all = &loaded.successors.specialised;
        if all.iter().all(|(_, (other, _))| *other != speciality) {
            all.push((speciality, successor));
        }
    }

    /// Whether this byte of the parameters seems to be in a pointer, which a kernel may read in halves.
    /// Code that knew an address would be of no use to the next run.
    fn is_in_address(&self, parameters: &[u8], offset: usize) -> bool {
        /// Where Linux puts a program's heap, its mappings and its stacks.
        const MAPPED: std::ops::Range<u64> = 0x5500_0000_0000..0x8000_0000_0000;
        let provenance = &self.kernel.library.code.memory.provenance;
        let word = parameters[offset & !7..].first_chunk().copied().map(u64::from_le_bytes);
        word.is_some_and(|word| MAPPED.contains(&word) || provenance.find(word).is_some())
    }

    /// Without a speciality, the successor is the full code.
    #[inline]
    fn state<'a>(
        &self,
        old: &Loaded,
        successor: &'a Successor,
        speciality: Option<&Speciality>,
    ) -> State<'a> {
        match successor.loaded.get().or_else(|| self.fetch(old, successor, speciality)) {
            Some(Some(loaded)) => State::Ready(loaded),
            Some(None) => State::Useless,
            None => State::Awaited,
        }
    }

    #[cold]
    fn fetch<'a>(
        &self,
        old: &Loaded,
        successor: &'a Successor,
        speciality: Option<&Speciality>,
    ) -> Option<&'a Option<Arc<Loaded>>> {
        if !successor.is_asked_for.swap(true, Ordering::Relaxed) {
            match speciality {
                Some(speciality) => self.ask_for_specialised(successor, speciality.clone()),
                None => self.ask_for_full(successor, old.compiled.clone()),
            }
        }
        let compiled = successor.compiled.get()?;
        Some(
            successor
                .loaded
                .get_or_init(|| self.load_successor(old, compiled.clone()?, speciality)),
        )
    }

    fn ask_for_full(&self, successor: &Successor, quick: Arc<CompiledKernel>) {
        let code = self.kernel.library.code;
        match code.compiler.finished(&quick) {
            Some(full) => _ = successor.compiled.set(Some(full.into())),
            None => self.compile(&code.finishing, successor, move |it| it.finish(&quick)),
        }
    }

    fn ask_for_specialised(&self, successor: &Successor, speciality: Speciality) {
        let (library, target) = (&self.kernel.library, self.device().target);
        let (code, name) = (library.code, self.kernel.info.name.clone());
        let image = library.live_image();
        let cached =
            image.and_then(|it| code.compiler.specialised(it, &name, &speciality, &target));
        let Some(image) = image.filter(|_| cached.is_none()).map(|it| it.copy()) else {
            _ = successor.compiled.set(cached.map(Arc::new));
            return;
        };
        self.compile(&code.specialising, successor, move |compiler| {
            compiler.specialise(&image, &name, &speciality, &target)
        });
    }

    fn compile(
        &self,
        background: &'static Background,
        successor: &Successor,
        make: impl FnOnce(&Compiler) -> kernel_compiler::Result<CompiledKernel> + Send + 'static,
    ) {
        let compiler: &'static Compiler = &self.kernel.library.code.compiler;
        let place = Arc::downgrade(&successor.compiled);
        let job = move || {
            // Its function may have gone while the job was waiting.
            let Some(place) = place.upgrade() else { return };
            let made =
                make(compiler).inspect_err(|error| tracing::debug!("no better code: {error}"));
            _ = place.set(made.ok().map(Arc::new));
        };
        if compiler.recompile == Recompile::Wait { job() } else { background.add(job) }
    }

    fn load_successor(
        &self,
        old: &Loaded,
        compiled: Arc<CompiledKernel>,
        speciality: Option<&Speciality>,
    ) -> Option<Arc<Loaded>> {
        let spills_more = compiled.private_bytes > old.compiled.private_bytes;
        if !needs_no_more(&compiled, &old.compiled) || (speciality.is_some() && spills_more) {
            return None;
        }
        // No room is made for it: the program's own allocations come first.
        let code = gpu::Code::load(self.device(), &compiled).ok()?;
        let (successors, kind) = match speciality {
            Some(_) => (Successors::default(), "specialised"),
            None => (Successors::of(self, old.key, &compiled), "full"),
        };
        tracing::debug!("{}: changed to {kind} code", self.kernel.info.name);
        let waves_per_simd = occupancy::waves_per_simd(self.device(), &compiled);
        let Loaded { needs_context, host_map, key, .. } = *old;
        Some(Arc::new(Loaded {
            compiled,
            code,
            needs_context,
            host_map,
            key,
            waves_per_simd,
            successors,
        }))
    }

    /// Whether a successor keeps what the program may be counting on in this launch.
    #[inline]
    fn suits(&self, old: &Loaded, new: &Loaded, launch: Occasion) -> bool {
        let (device, threads) = (self.device(), BlockShape::Exact(launch.block).max_threads());
        let holds_grid = |it: &Loaded| {
            occupancy::holds_grid(device, &it.compiled, launch.grid, threads, launch.dynamic_shared)
        };
        new.waves_per_simd >= self.kernel.promised_waves(device)
            && shared::serves(device, &new.compiled, launch.dynamic_shared)
            // Blocks that wait for each other must all be on the GPU at once.
            && (!old.compiled.polls || holds_grid(new) || !holds_grid(old))
    }
}

/// Whether all that was arranged for a launch of `old` is enough for `new`.
fn needs_no_more(new: &CompiledKernel, old: &CompiledKernel) -> bool {
    let needs = |it: &CompiledKernel| {
        let Services { fault, printf, heap, launches, overflow } = it.services;
        let CompiledKernel { uses_atomics, reads_host_map, polls, dynamic_stack, .. } = *it;
        [
            fault,
            printf,
            heap,
            launches,
            overflow,
            uses_atomics,
            reads_host_map,
            polls,
            dynamic_stack,
        ]
    };
    needs(new).into_iter().zip(needs(old)).all(|(new, old)| old || !new)
        && new.services.overflow == old.services.overflow
        && new.traps.iter().all(|trap| old.traps.contains(trap))
}
