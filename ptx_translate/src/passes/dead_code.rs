//! Removes the instructions that nothing with an effect depends on, and the unused stack slots.

use cranelift_entity::EntitySet;

use crate::ir::{Function, Op, Space, Type};

pub fn run(function: &mut Function) {
    let mut live = EntitySet::with_capacity(function.values.len());
    live.extend(function.blocks.values().filter_map(|block| block.terminator.condition()));
    // One sweep backwards reads memory in order. Only an operand that it has passed needs more.
    let (mut passed, mut pending) = (EntitySet::with_capacity(function.values.len()), Vec::new());
    for &value in function.blocks.values().rev().flat_map(|block| block.values.iter().rev()) {
        passed.insert(value);
        if live.contains(value) || function[value].op.has_effects() {
            live.insert(value);
            pending.push(value);
        }
        while let Some(user) = pending.pop() {
            for &arg in &function[user].args {
                if live.insert(arg) && passed.contains(arg) {
                    pending.push(arg);
                }
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.values.retain(|&value| live.contains(value));
    }
    for slot in function.slots.keys() {
        if !live.contains(function.floating(Op::Slot(slot), Type::ptr(Space::Private))) {
            function.slots[slot].count = 0;
        }
    }
}
