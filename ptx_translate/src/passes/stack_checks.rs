//! Stops a recursion before it overflows the stack.
//!
//! The hardware checks nothing: the thread would write into other waves' memory. So the stack
//! pointer is compared with [`HiddenArgs::stack_end`] before each call, whose frame then fits in the
//! room beyond.

use cranelift_entity::EntitySet;

use super::Options;
use crate::abi::{HiddenArgs, Variant};
use crate::error::Error;
use crate::ir::{Function, Module, Op, Space, Type};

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
    let shift = options.target.stack_save_shift();
    // The kernel's own frame lies before the stack.
    for function in module.functions.values_mut().skip(1) {
        function.rewrite(|b, _, instruction| {
            let Op::Call(_) = instruction.op else { return None };
            let saved = b.effect("llvm.stacksave", Type::ptr(Space::Private), &[]);
            let top = b.or(b.shl(b.ptr_to_int(saved, Type::I32), shift), (1u32 << shift) - 1);
            let end = b.hidden(options.params, HiddenArgs::STACK_END, Type::I32);
            b.when(b.ugt(top, end), || module.traps.raise(b, overflow()));
            None
        });
    }
}

/// Whether the kernel reaches a function that can reach itself.
pub(super) fn recurses(module: &Module) -> bool {
    let mut bounded = EntitySet::new();
    loop {
        let is_bounded = |function: &Function| {
            function.placed().all(|value| match function[value].op {
                Op::Call(callee) => bounded.contains(callee),
                _ => true,
            })
        };
        let open = module.functions.iter().filter(|(id, _)| !bounded.contains(*id));
        let found: Vec<_> = open.filter(|(_, it)| is_bounded(it)).map(|(id, _)| id).collect();
        if found.is_empty() {
            return !bounded.contains(Module::KERNEL);
        }
        bounded.extend(found);
    }
}
