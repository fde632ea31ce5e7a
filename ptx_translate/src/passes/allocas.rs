//! Carries out `alloca`, `stacksave` and `stackrestore` on a [`LaneStack`].
//!
//! LLVM 22's own `alloca` takes 32 times the room that is asked for, and on RDNA3 its `stackrestore`
//! rounds the stack pointer down. Here each lane has its own top. A function gets that and the
//! array's end as two more parameters, so returning frees what it took.

use super::Options;
use super::call_graph::recurses;
use super::lane_stack::{LaneStack, room};
use crate::ir::{Function, Module, Op, Type};

fn uses_top(function: &Function) -> bool {
    let is_of_stack = |op: &Op| matches!(op, Op::Alloca(_) | Op::StackSave | Op::StackRestore);
    function.placed().any(|value| is_of_stack(&function[value].op))
}

pub fn run(module: &mut Module, options: &Options) {
    if !module.functions.values().any(uses_top) {
        return;
    }
    module.uses_stack = true;
    // Calls need their share of what the hardware has.
    let bytes = room(module.kernel(), 0, options) / if recurses(module) { 2 } else { 1 };
    for (id, function) in module.functions.iter_mut() {
        let stack = LaneStack::new(function, &module.traps);
        let (top, end) = (stack.top, stack.end);
        let first = function.parameters.len() as u32;
        if id != Module::KERNEL {
            function.parameters.extend([Type::I32; 2]);
        }
        function.prepend(|b| {
            if id == Module::KERNEL {
                b.set(top, b.ptr_to_int(b.stack_slot(bytes, 16), Type::I32));
                b.set(end, b.add(b.get(top), bytes));
            } else {
                b.set(top, b.push(Op::Parameter(first), Type::I32, &[]));
                b.set(end, b.push(Op::Parameter(first + 1), Type::I32, &[]));
            }
        });
        function.rewrite(|b, _, instruction| match instruction.op {
            Op::Call(_) => {
                let mut call = instruction.clone();
                call.args.extend([b.get(top), b.get(end)]);
                Some(b.append(call))
            }
            _ => stack.carry_out(b, instruction),
        });
    }
}
