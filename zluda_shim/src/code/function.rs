//! Functions: a kernel in one context, and the variants of it that are loaded there.

use std::sync::Arc;

use guest::log;
use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{Atomics, BlockShape, Grid, Services, SharedMemory, Variant};

use super::kernel::Need;
use super::staged::Staged;
use super::successors::Successors;
use super::{Kernel, Module, Settings, occupancy, shared};
use crate::base::error::{Error, Result};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, rank};
use crate::device::{Device, Limit, gpu};
use crate::memory::{host_map, room};

pub type CUfunction = Handle<Function>;
object!(Function, Function, InvalidHandle);

/// How many block shapes get code of their own before further ones share bounded variants.
const EXACT_SHAPES: usize = 4;
/// A lower bound than this frees no further registers.
const SMALLEST_BOUND: u32 = 256;

pub struct Function {
    pub handle: CUfunction,
    pub module: Arc<Module>,
    pub kernel: Arc<Kernel>,
    pub settings: Settings,
    pub(super) staged: Mutex<rank::StagedLaunch, Staged>,
    /// It only grows, so launches read it without a lock.
    loaded: boxcar::Vec<Arc<Loaded>>,
    /// What [`Self::full_variant`] has made.
    waited_for: boxcar::Vec<Arc<Loaded>>,
    /// Held while a variant is made, so that launches of those that exist need not wait.
    loading: Mutex<rank::Loading, ()>,
}

/// One variant, ready to launch.
pub struct Loaded {
    pub compiled: Arc<CompiledKernel>,
    pub code: gpu::Code,
    /// Whether it uses services, textures, a stack of unknown depth, or atomics that the bus lacks.
    pub needs_context: bool,
    /// The hidden argument, or 0 if the code does not read it.
    pub host_map: u64,
    /// What it was asked for. An occupancy promise is no part of that, since most code keeps one
    /// unasked: `waves_per_simd` says whether this does.
    pub(super) key: Variant,
    pub(super) waves_per_simd: u32,
    pub(super) successors: Successors,
}

impl Loaded {
    /// Whether it is quick code, or stands in for that of the launch's own shape.
    #[inline]
    pub fn is_provisional(&self) -> bool {
        self.compiled.is_quick() || self.compiled.variant.block != self.key.block
    }
}

impl Function {
    pub(super) fn new(module: Arc<Module>, kernel: Arc<Kernel>) -> Result<Arc<Self>> {
        let (settings, staged, loaded, waited_for, loading) = Default::default();
        let table = &module.library.code.functions;
        table.create(|handle| Self {
            handle,
            module,
            kernel,
            settings,
            staged,
            loaded,
            waited_for,
            loading,
        })
    }

    pub fn device(&self) -> &'static Device {
        self.module.tenant.device
    }

    /// The code for a launch, compiled now if this is the first of its kind.
    pub fn variant(
        &self,
        grid: Grid,
        block: [u32; 3],
        dynamic_shared: u32,
    ) -> Result<&Arc<Loaded>> {
        let (device, plain) = (self.device(), Variant::new(BlockShape::Exact(block)));
        let with = |shared| self.specialised(block, Variant { grid, shared, ..plain });
        // Only the code knows all that comes before the dynamic part, but it is not compiled in vain.
        let least = self.kernel.known_static_shared(device).saturating_add(dynamic_shared);
        let may_fit = dynamic_shared == 0 || least <= device.target.lds.per_block;
        let usual = match may_fit.then(|| with(SharedMemory::InLds)).transpose()? {
            Some(loaded) if shared::serves(device, &loaded.compiled, dynamic_shared) => loaded,
            _ => with(SharedMemory::Overflowing)?,
        };
        // The module's managed variables count as host memory.
        self.module.blocks()?;
        match self.key_now(usual) {
            key if key == usual.key => Ok(usual),
            key => self.specialised(block, key),
        }
    }

    /// The like of `loaded` that can run a part of a grid.
    pub fn in_pieces(&self, loaded: &Loaded, block: [u32; 3]) -> Result<&Arc<Loaded>> {
        self.specialised(block, Variant { grid: Grid::InPieces, ..loaded.key })
    }

    /// What a launch waits for if provisional code will not do.
    pub fn full_variant(&self, provisional: &Loaded) -> Result<&Arc<Loaded>> {
        let (_loading, key) = (self.loading.lock(), provisional.key);
        match self.find_in(&self.waited_for, key) {
            Some(loaded) => Ok(loaded),
            None => Ok(&self.waited_for[self.waited_for.push(self.make(key, Need::Full)?)]),
        }
    }

    /// The code for one block shape, unless its grid, atomics, textures, stack or shared memory are special.
    #[inline(always)]
    pub fn usual_variant(&self, block: [u32; 3]) -> Option<&Arc<Loaded>> {
        self.find(Variant::new(BlockShape::Exact(block)))
    }

    /// Whether code that was chosen earlier is still right.
    pub fn is_current(&self, loaded: &Loaded) -> bool {
        self.key_now(loaded) == loaded.key
    }

    /// What the state of the program now asks of code that is to replace `loaded`.
    fn key_now(&self, loaded: &Loaded) -> Variant {
        let (code, environment) = (&loaded.compiled, &self.module.environment);
        let mut key = loaded.key;
        // The parameters are no guide: a pointer may be passed from outside its allocation.
        if code.uses_atomics && environment.code.memory.host_map.has_any() {
            key.atomics = Atomics::Host;
        }
        key.software_sampling |=
            code.uses_textures && environment.textures.need_software_sampling();
        if code.dynamic_stack {
            let limit = environment.tenant.limits.get(Limit::StackSize);
            // A graph keeps the stack that it was made with, if that is larger.
            key.stack_bytes = key.stack_bytes.max(Variant::stack_for(limit));
        }
        key
    }

    #[inline(always)]
    fn find(&self, key: Variant) -> Option<&Arc<Loaded>> {
        self.find_in(&self.loaded, key)
    }

    #[inline(always)]
    fn find_in<'a>(
        &self,
        list: &'a boxcar::Vec<Arc<Loaded>>,
        key: Variant,
    ) -> Option<&'a Arc<Loaded>> {
        let promised = self.kernel.promised_waves(self.device());
        let mut all = (0..).map_while(|index| list.get(index));
        all.find(|loaded| loaded.key == key && loaded.waves_per_simd >= promised)
    }

    /// The code for `wanted`, in whichever shape serves `block`.
    fn specialised(&self, block: [u32; 3], wanted: Variant) -> Result<&Arc<Loaded>> {
        let find = |shape| self.find(Variant { block: shape, ..wanted });
        if let Some(loaded) = find(BlockShape::Exact(block)).or_else(|| find(self.bounded(block))) {
            return Ok(loaded);
        }

        let _loading = self.loading.lock();
        let key = Variant { block: self.shape_to_compile(block), ..wanted };
        if let Some(loaded) = self.find(key) {
            return Ok(loaded);
        }
        Ok(&self.loaded[self.loaded.push(self.make(key, Need::First)?)])
    }

    fn make(&self, key: Variant, need: Need) -> Result<Arc<Loaded>> {
        let device = self.device();
        let promised = self.kernel.promised_waves(device);
        let compiled = self.kernel.code_for(device, key, promised, need)?;
        let waves_per_simd = occupancy::waves_per_simd(device, &compiled).max(promised);
        let (code, host_map) = self.load(&compiled)?;
        device.devices.mailboxes.expect(&compiled.traps);
        let needs_context = compiled.services != Services::default()
            || compiled.uses_textures
            || (compiled.has_global_atomics && !device.properties.host_atomics)
            || compiled.dynamic_stack;
        let successors = Successors::of(self, key, &compiled);
        Ok(Arc::new(Loaded {
            compiled,
            code,
            needs_context,
            host_map,
            key,
            waves_per_simd,
            successors,
        }))
    }

    /// Puts code on the GPU, and gives the address of the map that it reads.
    fn load(&self, compiled: &CompiledKernel) -> Result<(gpu::Code, u64)> {
        let (device, memory) = (self.device(), self.module.library.code.memory);
        let loaded = room::making_room(memory, || {
            let map = if compiled.reads_host_map { host_map::address(memory, device)? } else { 0 };
            Ok((gpu::Code::load(device, compiled)?, map))
        });
        if matches!(loaded, Err(Error::OutOfMemory)) {
            let name = ptx_translate::error::demangle(&self.kernel.info.name);
            log::once(format_args!("the GPU has no memory left to load kernel {name}"));
        }
        loaded
    }

    fn shape_to_compile(&self, block: [u32; 3]) -> BlockShape {
        let mut exact = Vec::new();
        for (_, loaded) in &self.loaded {
            if let BlockShape::Exact(shape) = loaded.key.block
                && !exact.contains(&shape)
            {
                exact.push(shape);
            }
        }
        if exact.len() < EXACT_SHAPES || exact.contains(&block) {
            BlockShape::Exact(block)
        } else {
            self.bounded(block)
        }
    }

    fn bounded(&self, block: [u32; 3]) -> BlockShape {
        let bound = BlockShape::Exact(block).max_threads().next_power_of_two().max(SMALLEST_BOUND);
        BlockShape::AtMost(bound.min(self.kernel.info.max_threads()))
    }
}
