//! A stack that each lane has to itself, in an array of the kernel's frame. It grows upwards.
//!
//! It holds what `alloca` takes, and the frames of the calls that the lane scheduler has joined.

use super::Options;
use crate::error::Error;
use crate::ir::{Block, Builder, Function, Instruction, Op, Space, Type, Value, Variable};
use crate::trap::Traps;

/// The top stays a multiple of this.
pub const WORD: u32 = 4;

/// The failure of a thread that needs more than [`crate::abi::Variant::stack_bytes`].
pub fn overflow() -> Error {
    Error::limit(
        "a thread's stack overflowed; enlarge it with cudaDeviceSetLimit(cudaLimitStackSize, ...)",
    )
}

/// The bytes of such a stack: what the variant asks for, or what a lane has left beside the
/// kernel's frame and `extra` bytes.
pub fn room(kernel: &Function, extra: u32, options: &Options) -> u32 {
    let taken = kernel.slots.values().map(|slot| slot.bytes()).fold(extra, u32::saturating_add);
    options.variant.stack_bytes.min(options.target.max_stack_bytes().saturating_sub(taken))
}

/// The stack, as one function sees it. Whoever makes this must set both variables.
pub struct LaneStack<'t> {
    /// The first free address.
    pub top: Variable,
    pub end: Variable,
    /// Where lanes go that have run out of it. It stays empty until something is allocated.
    overflow: Block,
    traps: &'t Traps,
}

impl<'t> LaneStack<'t> {
    pub fn new(function: &mut Function, traps: &'t Traps) -> Self {
        let [top, end] = [(); 2].map(|()| function.variables.push(Type::I32));
        LaneStack { top, end, overflow: function.blocks.push(Default::default()), traps }
    }

    pub fn allocate(&self, b: &Builder, bytes: Value, align: u32) -> Value {
        let round_up = |value, to: u32| b.and(b.add(value, to - 1), !(to - 1));
        let start = if align > WORD { round_up(b.get(self.top), align) } else { b.get(self.top) };
        let (wanted, fits) =
            (b.add(b.zext(start, Type::I64), b.zext(bytes, Type::I64)), b.new_block());
        b.branch(b.ugt(wanted, b.zext(b.get(self.end), Type::I64)), self.overflow, fits);
        if b.function().blocks[self.overflow].values.is_empty() {
            b.switch_to(self.overflow);
            self.traps.raise(b, overflow());
        }
        b.switch_to(fits);
        b.set(self.top, b.add(start, round_up(bytes, WORD)));
        b.pointer(start, Space::Private)
    }

    /// Carries out `alloca`, `stacksave` or `stackrestore`, and gives its pointer.
    pub fn carry_out(&self, b: &Builder, instruction: &Instruction) -> Option<Value> {
        match (&instruction.op, &instruction.args[..]) {
            (&Op::Alloca(align), &[bytes]) => Some(self.allocate(b, bytes, align)),
            (Op::StackSave, _) => Some(b.pointer(b.get(self.top), Space::Private)),
            (Op::StackRestore, &[top]) => {
                b.set(self.top, b.ptr_to_int(top, Type::I32));
                Some(top)
            }
            _ => None,
        }
    }
}
