//! Stops a recursion before it overflows the stack.
//!
//! The hardware checks nothing: the thread would write into other waves' memory. So the stack
//! pointer is compared with [`HiddenArgs::stack_end`] before each call, whose frame then fits in the
//! room beyond.

use super::Options;
use super::call_graph::recurses;
use crate::abi::{HiddenArgs, Variant};
use crate::error::Error;
use crate::ir::{Function, Intrinsic, Module, Op, Type};

/// The failure of a thread that needs more than [`Variant::stack_bytes`].
pub(super) fn overflow() -> Error {
    Error::limit(
        "a thread's stack overflowed; enlarge it with cudaDeviceSetLimit(cudaLimitStackSize, ...)",
    )
}

/// The bytes of a stack in the kernel's frame: what the variant asks for, or what a lane has left
/// beside the frame and `extra` bytes.
pub(super) fn room(kernel: &Function, extra: u32, options: &Options) -> u32 {
    let taken = kernel.slots.values().map(|slot| slot.bytes()).fold(extra, u32::saturating_add);
    options.variant.stack_bytes.min(Variant::MAX_STACK_BYTES.saturating_sub(taken))
}

pub fn run(module: &mut Module, options: &Options) {
    if !recurses(module) {
        return;
    }
    module.uses_stack = true;
    // The kernel's own frame lies before the stack.
    for function in module.functions.values_mut().skip(1) {
        function.rewrite(|b, _, instruction| {
            let Op::Call(_) = instruction.op else { return None };
            let top = b.intrinsic(Intrinsic::CallStackTop, &[]);
            let end = b.hidden(options.params, HiddenArgs::STACK_END, Type::I32);
            b.when(b.ugt(top, end), || module.traps.raise(b, overflow()));
            None
        });
    }
}
