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

mod arguments;
mod facts;
pub mod host_map;
pub mod launches;
pub mod processors;
pub mod services;
pub mod shared;
pub mod texture;
mod variant;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::arguments::{HiddenArgs, Param, ParamLayout};
pub use self::facts::{Facts, Probe, Reading};
pub use self::variant::{Atomics, BlockShape, Grid, SharedMemory, Variant};
use crate::ast::{Function, Header, Variable};

/// The name of the kernel in every code object; its descriptor is this with `.kd` appended.
pub fn kernel_symbol(ptx_name: &str) -> String {
    ptx_name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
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
    /// The pool for [shared memory that does not fit in LDS](shared).
    pub overflow: bool,
}

impl Services {
    /// Whether any works through the services block.
    pub fn use_block(self) -> bool {
        self.fault || self.printf || self.heap || self.overflow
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
    /// What the code may assume. Linking gives none.
    pub facts: Facts,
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
