//! Stops a recursion before it overflows the stack.
//!
//! The hardware checks nothing: the thread would write into other waves' memory. So the stack
//! pointer is compared with [`HiddenArgs::stack_end`] before each call, whose frame then fits in the
//! room beyond.

use super::Options;
use super::call_graph::recurses;
use super::lane_stack::overflow;
use crate::abi::HiddenArgs;
use crate::ir::{Intrinsic, Module, Op, Type};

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
