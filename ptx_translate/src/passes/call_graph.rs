//! Which functions call which.

use cranelift_entity::EntitySet;

use crate::ir::{Function, FunctionId, Module, Op};

pub fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    function.placed().filter_map(|value| match function[value].op {
        Op::Call(callee) => Some(callee),
        _ => None,
    })
}

/// Whether the kernel reaches a function that can reach itself.
pub fn recurses(module: &Module) -> bool {
    let mut earlier = EntitySet::new();
    callees_first(module).into_iter().any(|id| {
        callees(&module.functions[id]).any(|callee| !earlier.contains(callee))
            || !earlier.insert(id)
    })
}

/// The functions that the kernel reaches, in postorder.
pub fn callees_first(module: &Module) -> Vec<FunctionId> {
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut pending = vec![(Module::KERNEL, false)];
    while let Some((id, finished)) = pending.pop() {
        if finished {
            order.push(id);
        } else if seen.insert(id) {
            pending.push((id, true));
            pending.extend(callees(&module.functions[id]).map(|callee| (callee, false)));
        }
    }
    order
}
