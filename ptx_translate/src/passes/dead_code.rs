//! Removes the instructions that nothing with an effect depends on, and the unused stack slots.

use cranelift_entity::EntitySet;

use crate::ir::{Function, Op};

pub fn run(function: &mut Function) {
    let conditions = function.blocks.values().filter_map(|block| block.terminator.condition());
    let effects = function.placed().filter(|&value| function[value].op.has_effects());
    let mut pending: Vec<_> = conditions.chain(effects).collect();
    let mut live = EntitySet::with_capacity(function.values.len());
    let mut live_slots = EntitySet::new();
    while let Some(value) = pending.pop() {
        if live.insert(value) {
            pending.extend_from_slice(&function[value].args);
            if let Op::Slot(slot) = function[value].op {
                live_slots.insert(slot);
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.values.retain(|&value| live.contains(value));
    }
    for (slot, data) in function.slots.iter_mut() {
        if !live_slots.contains(slot) {
            data.count = 0;
        }
    }
}
