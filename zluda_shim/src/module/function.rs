//! Functions: a kernel in one context, and the variants of it that are loaded there.

use std::sync::Arc;

use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{Atomics, BlockShape, Services, Variant};
use parking_lot::Mutex;

use super::{CUkernel, Kernel, Module, Settings};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, ensure};
use crate::gpu;
use crate::handle::{Handle, object};
use crate::launch::occupancy;
use crate::launch::staged::Staged;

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
    pub staged: Mutex<Staged>,
    /// It only grows, so launches read it without a lock.
    loaded: boxcar::Vec<Arc<Loaded>>,
    /// Held while a variant is made, so that launches of those that exist need not wait.
    loading: Mutex<()>,
}

/// One variant, ready to launch.
pub struct Loaded {
    pub compiled: Arc<CompiledKernel>,
    pub code: gpu::Code,
    /// Whether it uses services, textures or a stack of unknown depth.
    pub needs_context: bool,
    variant: Variant,
    waves_per_simd: u32,
}

impl Function {
    pub(super) fn new(module: Arc<Module>, kernel: Arc<Kernel>) -> Result<Arc<Self>> {
        let (settings, staged, loaded, loading) = Default::default();
        Handle::create(|handle| Self { handle, module, kernel, settings, staged, loaded, loading })
    }

    /// The function that a handle names in a context. Launches also take a `CUkernel`.
    #[inline(always)]
    pub fn in_context(handle: CUfunction, context: &Arc<Context>) -> Result<Arc<Self>> {
        match handle.get() {
            Ok(function) => {
                ensure(function.module.context.handle == context.handle, Error::InvalidHandle)?;
                Ok(function)
            }
            Err(_) => CUkernel::from_bits(handle.bits()).get()?.function(context),
        }
    }

    pub fn device(&self) -> &'static Device {
        self.module.context.device
    }

    /// The code for a launch, compiled now if this is the first of its kind.
    pub fn variant(
        &self,
        block: [u32; 3],
        reaches_host: impl Fn() -> bool,
    ) -> Result<&Arc<Loaded>> {
        let usual = self.usual_variant(block);
        let loaded = usual.map_or_else(|| self.specialised(block, Atomics::Device, false), Ok)?;
        let on_host = loaded.compiled.uses_atomics && reaches_host();
        let software_sampling = self.lacks_software_sampling(loaded);
        if on_host || software_sampling {
            let atomics = if on_host { Atomics::Host } else { Atomics::Device };
            return self.specialised(block, atomics, software_sampling);
        }
        Ok(loaded)
    }

    /// The code for one block shape, unless its atomics or its textures are special.
    #[inline(always)]
    pub fn usual_variant(&self, block: [u32; 3]) -> Option<&Arc<Loaded>> {
        self.find(BlockShape::Exact(block), Atomics::Device, false)
    }

    /// Whether the code could be handed a texture that it cannot read.
    #[inline]
    pub fn lacks_software_sampling(&self, loaded: &Loaded) -> bool {
        loaded.compiled.uses_textures
            && !loaded.variant.software_sampling
            && self.module.context.textures.need_software_sampling()
    }

    #[inline(always)]
    fn find(
        &self,
        shape: BlockShape,
        atomics: Atomics,
        software_sampling: bool,
    ) -> Option<&Arc<Loaded>> {
        let promised = self.kernel.promised_waves(self.device());
        let serves = |loaded: &&Arc<Loaded>| {
            (loaded.variant.block, loaded.variant.atomics) == (shape, atomics)
                && loaded.variant.software_sampling == software_sampling
                && loaded.waves_per_simd >= promised
        };
        self.all_loaded().find(serves)
    }

    #[inline(always)]
    fn all_loaded(&self) -> impl Iterator<Item = &Arc<Loaded>> {
        (0..).map_while(|index| self.loaded.get(index))
    }

    fn specialised(
        &self,
        block: [u32; 3],
        atomics: Atomics,
        software_sampling: bool,
    ) -> Result<&Arc<Loaded>> {
        let find = |shape| self.find(shape, atomics, software_sampling);
        if let Some(loaded) = find(BlockShape::Exact(block)).or_else(|| find(self.bounded(block))) {
            return Ok(loaded);
        }

        let _loading = self.loading.lock();
        let shape = self.shape_to_compile(block);
        if let Some(loaded) = find(shape) {
            return Ok(loaded);
        }
        let device = self.device();
        let promised = self.kernel.promised_waves(device);
        // Most code keeps the promise unasked, and is then shared with runs that made none.
        let mut variant = Variant { atomics, software_sampling, ..Variant::new(shape) };
        let mut compiled = self.kernel.compile(device, variant)?;
        if occupancy::waves_per_simd(device, &compiled) < promised {
            variant.min_waves_per_simd = Some(promised);
            compiled = self.kernel.compile(device, variant)?;
        }
        let waves_per_simd = occupancy::waves_per_simd(device, &compiled).max(promised);
        let code = gpu::Code::load(device, &compiled)?;
        let needs_context = compiled.services != Services::default()
            || compiled.uses_textures
            || compiled.dynamic_stack;
        let loaded = Arc::new(Loaded { compiled, code, needs_context, variant, waves_per_simd });
        Ok(&self.loaded[self.loaded.push(loaded)])
    }

    fn shape_to_compile(&self, block: [u32; 3]) -> BlockShape {
        let mut exact = Vec::new();
        for loaded in self.all_loaded() {
            if let BlockShape::Exact(shape) = loaded.variant.block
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
