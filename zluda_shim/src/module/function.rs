//! Functions: a kernel in one context, and the variants of it that are loaded there.

use std::sync::Arc;

use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{Atomics, BlockShape, Services, Variant};
use parking_lot::Mutex;

use super::{CUkernel, Kernel, Module, Settings};
use crate::context::{Context, Limit};
use crate::device::Device;
use crate::error::{Error, Result, ensure};
use crate::handle::{Handle, object};
use crate::launch::staged::Staged;
use crate::launch::{host_map, occupancy};
use crate::services::traps;
use crate::{gpu, log, pool};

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
    /// The hidden argument, or 0 if the code does not read it.
    pub host_map: u64,
    block: BlockShape,
    needs: Needs,
    waves_per_simd: u32,
}

/// What the state of the program asks of a kernel's code, besides the block's shape.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Needs {
    atomics: Atomics,
    software_sampling: bool,
    /// `None` for the default.
    stack_bytes: Option<u32>,
}

impl Needs {
    const USUAL: Self =
        Self { atomics: Atomics::Device, software_sampling: false, stack_bytes: None };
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
    pub fn variant(&self, block: [u32; 3]) -> Result<&Arc<Loaded>> {
        let usual = self.usual_variant(block);
        let usual = usual.map_or_else(|| self.specialised(block, Needs::USUAL), Ok)?;
        // The module's managed variables count as host memory.
        self.module.blocks()?;
        match self.needs(usual) {
            Needs::USUAL => Ok(usual),
            needs => self.specialised(block, needs),
        }
    }

    /// The code for one block shape, unless its atomics, its textures or its stack are special.
    #[inline(always)]
    pub fn usual_variant(&self, block: [u32; 3]) -> Option<&Arc<Loaded>> {
        self.find(BlockShape::Exact(block), Needs::USUAL)
    }

    /// Whether code that was chosen earlier is still right.
    pub fn is_current(&self, loaded: &Loaded) -> bool {
        self.needs(loaded) == loaded.needs
    }

    /// What code that is to replace `loaded` must do now.
    fn needs(&self, loaded: &Loaded) -> Needs {
        let (code, context) = (&loaded.compiled, &self.module.context);
        let mut needs = loaded.needs;
        // The parameters are no guide: a pointer may be passed from outside its allocation.
        if code.uses_atomics && host_map::has_any() {
            needs.atomics = Atomics::Host;
        }
        needs.software_sampling |= code.uses_textures && context.textures.need_software_sampling();
        if code.dynamic_stack {
            let limit = context.limits.get(Limit::StackSize);
            let is_raised = limit > Variant::DEFAULT_STACK_LIMIT;
            // A graph keeps the stack that it was made with, if that is larger.
            needs.stack_bytes = needs.stack_bytes.max(is_raised.then(|| Variant::stack_for(limit)));
        }
        needs
    }

    #[inline(always)]
    fn find(&self, shape: BlockShape, needs: Needs) -> Option<&Arc<Loaded>> {
        let promised = self.kernel.promised_waves(self.device());
        let serves = |loaded: &&Arc<Loaded>| {
            (loaded.block, loaded.needs) == (shape, needs) && loaded.waves_per_simd >= promised
        };
        self.all_loaded().find(serves)
    }

    #[inline(always)]
    fn all_loaded(&self) -> impl Iterator<Item = &Arc<Loaded>> {
        (0..).map_while(|index| self.loaded.get(index))
    }

    fn specialised(&self, block: [u32; 3], needs: Needs) -> Result<&Arc<Loaded>> {
        let find = |shape| self.find(shape, needs);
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
        let Needs { atomics, software_sampling, stack_bytes } = needs;
        let mut variant = Variant { atomics, software_sampling, ..Variant::new(shape) };
        variant.stack_bytes = stack_bytes.unwrap_or(variant.stack_bytes);
        let mut compiled = self.kernel.compile(device, variant)?;
        if occupancy::waves_per_simd(device, &compiled) < promised {
            variant.min_waves_per_simd = Some(promised);
            compiled = self.kernel.compile(device, variant)?;
        }
        let waves_per_simd = occupancy::waves_per_simd(device, &compiled).max(promised);
        let (code, host_map) = self.load(&compiled)?;
        traps::learn(&compiled.traps);
        let needs_context = compiled.services != Services::default()
            || compiled.uses_textures
            || compiled.dynamic_stack;
        let loaded =
            Loaded { compiled, code, needs_context, host_map, block: shape, needs, waves_per_simd };
        Ok(&self.loaded[self.loaded.push(Arc::new(loaded))])
    }

    /// Puts code on the GPU, and gives the address of the map that it reads.
    fn load(&self, compiled: &CompiledKernel) -> Result<(gpu::Code, u64)> {
        let device = self.device();
        let loaded = pool::making_room(|| {
            let map = if compiled.reads_host_map { host_map::address(device)? } else { 0 };
            // HIP finds private memory at the launch, and aborts if not even one block's is there.
            let private =
                compiled.private_bytes as usize * compiled.variant.block.max_threads() as usize;
            let fits = private == 0 || gpu::free_memory(device)?.is_none_or(|free| private <= free);
            ensure(fits, Error::OutOfMemory)?;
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
        for loaded in self.all_loaded() {
            if let BlockShape::Exact(shape) = loaded.block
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
