//! Marks the generic pointers that can only point to global memory.
//!
//! The host cannot name shared or local memory, so a kernel's arguments never point there. If no
//! code makes such an address generic, then no generic pointer at all does.

use crate::ir::{Cast, Function, Input, Module, Op, Space, Type, Value};

pub fn run(module: &mut Module) {
    let all_global = !module.functions.values().any(makes_generic);
    let (flat, global) = (Type::ptr(Space::Flat), Type::ptr(Space::Global));
    for function in module.functions.values_mut() {
        function.rewrite(|b, _, instruction| {
            let first = *instruction.args.first()?;
            if instruction.op == Op::Cast(Cast::IntToPtr) && instruction.ty == flat {
                let is_global = all_global || is_argument(&b.function(), first);
                return is_global
                    .then(|| b.cast(Cast::AddrSpace, b.pointer(first, Space::Global), flat));
            }
            // LLVM's own inference leaves volatile accesses alone.
            (all_global && instruction.op.accesses_memory() && b.type_of(first) == flat).then(
                || {
                    let mut direct = instruction.clone();
                    direct.args[0] = b.cast(Cast::AddrSpace, first, global);
                    b.append(direct)
                },
            )
        });
    }
}

fn makes_generic(function: &Function) -> bool {
    function.placed().map(|value| &function[value]).any(|instruction| {
        instruction.op == Op::Cast(Cast::AddrSpace)
            && matches!(
                function[instruction.args[0]].ty.space(),
                Some(Space::Shared | Space::Private)
            )
    })
}

fn is_argument(function: &Function, mut value: Value) -> bool {
    if let Op::Extract(_) = function[value].op {
        value = function[value].args[0];
    }
    matches!(function[value].op, Op::Load(_))
        && function[function.base_of(function[value].args[0])].op == Op::Input(Input::Arguments)
}
