//! The contract between generated code and the driver.
//!
//! A kernel's argument segment holds its parameters in CUDA's layout ([`ParamLayout`]), read in
//! place, and then [`HiddenArgs`]. Code holds no address: a module's variables live in two blocks
//! that the driver allocates ([`Block`]), and a function's address is a number
//! ([`function_address`]). So a code object has no relocations, and can be cached.

/// Declares the constants, and a table through which the routines' PTX uses them by name.
macro_rules! layout {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: usize = $value;)*
        pub(crate) const CONSTANTS: &[(&str, usize)] = &[$((stringify!($name), $name)),*];
    };
}

pub mod host_map;
pub mod launches;
pub mod services;
pub mod texture;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ast::{Function, Header, Variable};
use crate::target::WARP_SIZE;

/// The name of the kernel in every code object; its descriptor is this with `.kd` appended.
pub fn kernel_symbol(ptx_name: &str) -> String {
    ptx_name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Where one kernel parameter lies in the argument segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub offset: u32,
    pub size: u32,
}

/// A kernel's parameters, each at the next multiple of its alignment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParamLayout {
    pub params: Vec<Param>,
    /// The end of the last parameter.
    pub size: u32,
}

impl ParamLayout {
    /// CUDA's limit on a kernel's parameters.
    pub const MAX_SIZE: u32 = 32764;

    /// `None` if the parameters exceed [`Self::MAX_SIZE`].
    pub fn of(params: &[Variable]) -> Option<Self> {
        let mut layout = Self::default();
        for param in params {
            let offset = layout.size.checked_next_multiple_of(param.alignment())?;
            let size = u32::try_from(param.size()).ok()?;
            layout.size = offset.checked_add(size).filter(|&end| end <= Self::MAX_SIZE)?;
            layout.params.push(Param { offset, size });
        }
        Some(layout)
    }

    /// Where [`HiddenArgs`] starts.
    #[inline]
    pub fn hidden_offset(&self) -> u32 {
        self.size.next_multiple_of(8)
    }

    /// The size of the whole argument segment.
    #[inline]
    pub fn segment_size(&self) -> u32 {
        self.hidden_offset() + HiddenArgs::SIZE
    }
}

/// What the driver appends to every launch's parameters. The constants are byte offsets from
/// [`ParamLayout::hidden_offset`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HiddenArgs {
    /// The address of the module's [`Block::Data`].
    pub data: u64,
    /// The address of the module's [`Block::Managed`].
    pub managed: u64,
    /// The address of the services block, if the kernel uses any of [`Services`].
    pub services: u64,
    /// A cooperative launch's zeroed workspace of [`Self::GRID_WORKSPACE_SIZE`] bytes, else 0.
    /// `%envreg1` is its high half and `%envreg2` its low half.
    pub grid_workspace: u64,
    /// `%gridid`
    pub grid_id: u64,
    /// `%nctaid`: the whole grid, even when it is launched in pieces.
    pub grid: [u32; 3],
    /// Added to the hardware's work-group id to give `%ctaid`.
    pub block_offset: [u32; 3],
    /// `%ntid`, which only bounded variants read.
    pub block: [u32; 3],
    /// `%dynamic_smem_size`
    pub dynamic_shared: u32,
    /// The address of the grid's launch queue, if the kernel uses [`Services::launches`].
    pub launches: u64,
    /// The device's clock rate, with which programs turn `%clock` into time. That is the
    /// constant-rate counter scaled to this: RDNA3's cycle counter has only 20 bits.
    pub clock_mhz: u32,
    /// The private address that a thread's stack pointer may reach. A frame more lies beyond it.
    pub stack_end: u32,
    /// The address of the device's [`host_map`], if the kernel reads it.
    pub host_map: u64,
}

impl HiddenArgs {
    pub const DATA: u32 = 0;
    pub const MANAGED: u32 = 8;
    pub const SERVICES: u32 = 16;
    pub const GRID_WORKSPACE: u32 = 24;
    pub const GRID_ID: u32 = 32;
    pub const GRID: u32 = 40;
    pub const BLOCK_OFFSET: u32 = 52;
    pub const BLOCK: u32 = 64;
    pub const DYNAMIC_SHARED: u32 = 76;
    pub const LAUNCHES: u32 = 80;
    pub const CLOCK_MHZ: u32 = 88;
    pub const STACK_END: u32 = 92;
    pub const HOST_MAP: u32 = 96;
    pub const SIZE: u32 = 104;

    /// Cooperative groups keep a size and a barrier word in the workspace.
    pub const GRID_WORKSPACE_SIZE: usize = 8;

    #[inline]
    pub fn to_bytes(&self) -> [u8; Self::SIZE as usize] {
        let mut bytes = [0; Self::SIZE as usize];
        let mut put = |offset: u32, value: &[u8]| {
            bytes[offset as usize..][..value.len()].copy_from_slice(value);
        };
        put(Self::DATA, &self.data.to_le_bytes());
        put(Self::MANAGED, &self.managed.to_le_bytes());
        put(Self::SERVICES, &self.services.to_le_bytes());
        put(Self::GRID_WORKSPACE, &self.grid_workspace.to_le_bytes());
        put(Self::GRID_ID, &self.grid_id.to_le_bytes());
        put(Self::GRID, self.grid.map(u32::to_le_bytes).as_flattened());
        put(Self::BLOCK_OFFSET, self.block_offset.map(u32::to_le_bytes).as_flattened());
        put(Self::BLOCK, self.block.map(u32::to_le_bytes).as_flattened());
        put(Self::DYNAMIC_SHARED, &self.dynamic_shared.to_le_bytes());
        put(Self::LAUNCHES, &self.launches.to_le_bytes());
        put(Self::CLOCK_MHZ, &self.clock_mhz.to_le_bytes());
        put(Self::STACK_END, &self.stack_end.to_le_bytes());
        put(Self::HOST_MAP, &self.host_map.to_le_bytes());
        bytes
    }
}

/// The launches that one compilation of a kernel serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub block: BlockShape,
    pub atomics: Atomics,
    /// The code must use few enough registers for this many waves to share a SIMD. An occupancy
    /// answer, once given, binds every later variant through this.
    pub min_waves_per_simd: Option<u32>,
    /// Whether the code can also read an object that [`texture::TextureObject::is_in_software`].
    pub software_sampling: bool,
    /// What each thread has for recursion and `alloca`: see [`Self::stack_for`].
    pub stack_bytes: u32,
}

impl Variant {
    /// The default of CUDA's limit on a thread's stack.
    pub const DEFAULT_STACK_LIMIT: usize = 1024;
    /// The greatest [`Self::stack_bytes`]. It leaves some private memory for the kernel's own frame.
    pub const MAX_STACK_BYTES: u32 = 248 << 10;

    /// A variant for device memory and the default stack, with no occupancy promise.
    pub fn new(block: BlockShape) -> Self {
        Self {
            block,
            atomics: Atomics::Device,
            min_waves_per_simd: None,
            software_sampling: false,
            stack_bytes: Self::stack_for(Self::DEFAULT_STACK_LIMIT),
        }
    }

    /// The stack for a value of CUDA's limit. Programs choose that for NVIDIA's frames, and ours
    /// are larger, since they save more registers.
    pub fn stack_for(limit: usize) -> u32 {
        let bytes = limit.max(Self::DEFAULT_STACK_LIMIT).saturating_mul(4);
        bytes.min(Self::MAX_STACK_BYTES as usize) as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockShape {
    /// `%ntid` is this constant.
    Exact([u32; 3]),
    /// Any shape of at most this many threads.
    AtMost(u32),
}

impl BlockShape {
    /// CUDA's limit on the threads of a block.
    pub const MAX_THREADS: u32 = 1024;

    #[inline]
    pub fn max_threads(self) -> u32 {
        match self {
            Self::Exact([x, y, z]) => x.saturating_mul(y).saturating_mul(z),
            Self::AtMost(threads) => threads,
        }
    }

    /// Whether no warp spans two rows of the block, so that `%tid.x` gives the lane.
    pub(crate) fn rows_are_whole_warps(self) -> bool {
        matches!(self, Self::Exact([x, y, z]) if x % WARP_SIZE == 0 || (y, z) == (1, 1))
    }
}

/// Where the pointers among a kernel's parameters may lead. An atomic through any other pointer
/// always consults the [`host_map`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomics {
    /// To video memory alone.
    Device,
    /// To host memory too, so atomics through them consult the map as well.
    Host,
}

/// The device services that a kernel uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Services {
    /// `__assertfail` or `trap`
    pub fault: bool,
    /// `vprintf`
    pub printf: bool,
    /// `malloc` or `free`
    pub heap: bool,
    /// The device runtime, which works through a launch queue.
    pub launches: bool,
}

impl Services {
    /// Whether any works through the services block.
    pub fn use_block(self) -> bool {
        self.fault || self.printf || self.heap
    }
}

/// One of the two allocations that hold a module's variables. Both are ordinary global memory, so
/// a `.global`, a `.const` and a generic address of a variable are the same 64-bit number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Block {
    /// `.global` and `.const` variables, in device memory.
    Data,
    /// `.attribute(.managed)` variables, in memory that the host can reach too.
    Managed,
}

/// Where a `.global` or `.const` variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Placement {
    pub block: Block,
    pub offset: u64,
}

/// The value of a pointer to a module's `index`th function. Each kernel is compiled alone, so code
/// addresses would not agree between kernels. Never null, and even, since C++ marks a pointer to a
/// virtual member function in bit 0.
pub fn function_address(index: usize) -> u64 {
    (index as u64 + 1) * 16
}

/// The value of a pointer to a kernel, which also tells a launching kernel what it must know.
pub fn kernel_address(index: usize, max_threads: u32, params: &ParamLayout) -> u64 {
    function_address(index)
        | u64::from(max_threads) << launches::ADDRESS_THREADS
        | u64::from(params.size) << launches::ADDRESS_PARAMETER_BYTES
}

/// One kernel with all that it reaches. Linking is done: module-scope names are unique, and a name
/// that a body does not declare itself is in one of these maps, or is a special register or an error.
#[derive(Clone, Debug)]
pub struct KernelInput {
    pub header: Header,
    pub kernel: Function,
    pub params: ParamLayout,
    /// A function without a body is one that the module declares and does not define: `vprintf`.
    pub functions: BTreeMap<String, ModuleFunction>,
    pub variables: BTreeMap<String, ModuleVariable>,
    /// The routines of these services are among the functions.
    pub services: Services,
    /// The `.const` variables are the first so many bytes of [`Block::Data`].
    pub constant_bytes: u64,
    /// Whether the kernel has a texture or a surface instruction.
    pub uses_textures: bool,
}

#[derive(Clone, Debug)]
pub struct ModuleFunction {
    pub function: Function,
    /// The value of a pointer to it.
    pub address: u64,
    /// Whether an indirect call could reach it. If the kernel makes one, every function whose
    /// address is taken anywhere in the module is present and marked.
    pub address_taken: bool,
}

#[derive(Clone, Debug)]
pub struct ModuleVariable {
    /// The declaration, without its initialiser: the driver applies that.
    pub variable: Variable,
    /// `None` for `.shared` and `.local` variables, which the translator lays out per kernel.
    pub placement: Option<Placement>,
}
