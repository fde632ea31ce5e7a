//! The translator's SSA form: one kernel and the functions that it calls.
//!
//! An instruction and its result are one [`Value`], an index into its function's arena. Blocks list
//! their values in order; constants and addresses of variables float outside all blocks. Analyses
//! live in side tables. The header of `verify.rs` lists the invariants.

mod builder;
pub mod cfg;
mod compact;
pub mod float;
pub mod float8;
mod function;
pub mod image;
mod instruction;
mod intrinsic;
pub mod mma;
mod op;
mod print;
mod types;
mod verify;

use cranelift_entity::{PrimaryMap, entity_impl};

pub use builder::{Builder, Operand};
pub use function::{BlockData, Function, Replacements, SlotData, Terminator, Users};
pub use instruction::{Flags, Instruction};
pub use intrinsic::{Dpp, Effects, Intrinsic};
pub use op::*;
pub use types::{Space, Type};
pub use verify::verify;

macro_rules! index {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

index! {
    /// An instruction, and its result.
    Value "v";
    Block "b";
    /// Something that is assigned more than once, such as a PTX register.
    Variable "var";
    /// A piece of a lane's stack frame.
    Slot "slot";
    /// A variable in shared memory.
    SharedId "shared";
    FunctionId "f";
}

/// A kernel and everything that it reaches.
#[derive(Default)]
pub struct Module {
    /// The kernel comes first.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub shared: PrimaryMap<SharedId, SharedVariable>,
    pub traps: crate::trap::Traps,
    /// Whether another [`crate::abi::Variant::stack_bytes`] would give the kernel another stack.
    pub uses_stack: bool,
    /// Whether [`crate::abi::Atomics::Host`] would give other code.
    pub trusts_parameters: bool,
    /// Whether any of its atomics may be outside shared memory.
    pub has_global_atomics: bool,
    /// Whether the code reads [`crate::abi::host_map`], or the table that follows it.
    pub reads_host_map: bool,
    /// Whether the kernel may run until something outside its grid has written to memory.
    pub polls: bool,
    /// If shared memory [goes on beyond LDS](crate::abi::shared), where its dynamic part starts.
    pub overflow: Option<u32>,
    /// Whether the hardware is to flush f32 subnormals throughout.
    pub flush_f32: bool,
    /// What the kernel reads from its launch, and could be told instead.
    pub probes: Vec<crate::abi::Probe>,
    /// Whether a pointer may have become the constant 0. An access through it must still fault.
    pub may_know_nulls: bool,
    /// The chip's matrix instructions, once it is known that the kernel can use them.
    pub matrices: crate::target::Matrices,
    /// The words of the barriers that are carried out in software, once there are any.
    pub barrier_words: Option<SharedId>,
    /// Whether functions have become parts of the kernel that many calls jump to.
    pub has_joined_calls: bool,
    /// How many regions of the kernel the lane scheduler has taken. The listing says so.
    pub scheduled_regions: usize,
}

impl Module {
    pub const KERNEL: FunctionId = FunctionId(0);

    pub fn kernel(&self) -> &Function {
        &self.functions[Self::KERNEL]
    }

    pub fn kernel_mut(&mut self) -> &mut Function {
        &mut self.functions[Self::KERNEL]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedVariable {
    /// `None` for the launch's dynamic shared memory.
    pub bytes: Option<u32>,
    pub align: u32,
    /// Whether the program declares it, and so whether CUDA counts it.
    pub is_declared: bool,
}

impl SharedVariable {
    /// As much alignment as the size allows costs no padding, and lets LLVM use the widest accesses.
    pub fn best_align(&self) -> u32 {
        self.align.max(1 << (self.bytes.unwrap_or(0) | 16).trailing_zeros())
    }
}
