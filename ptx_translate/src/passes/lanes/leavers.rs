//! Lanes that write and exit, while others of their warp come to a barrier and then read.
//!
//! A barrier waits for every thread that has not exited, so it ends only after those writes. But a
//! wave may run the side with the barrier first.

use cranelift_entity::EntitySet;

use super::events::writes;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Collective, Function, Instruction, Op, Space, Value};

/// The branches with a side that may write and meets no barrier, and a side that may read the same
/// kind of memory after one. It is exact only if every barrier starts a block.
pub fn forks(function: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let having = |test: &dyn Fn(Value) -> bool| -> Vec<Block> {
        let has = |&at: &Block| function.blocks[at].values.iter().any(|&value| test(value));
        cfg.order.iter().copied().filter(has).collect()
    };
    let before = |blocks: Vec<Block>| cfg.leading_to(blocks, |_| true);
    let barriers = having(&|value| {
        matches!(function[value].op, Op::Barrier { .. } | Op::Collective(Collective::Sync))
    });
    let mut forks = EntitySet::new();
    if barriers.is_empty() {
        return forks;
    }
    let stays = before(barriers.clone());
    for space in [Space::Shared, Space::Global] {
        let touches = |value| may_touch(function, value, space);
        let will_write = before(having(&|value| writes(function, value) && touches(value)));
        let will_read = before(having(&|value| reads(&function[value].op) && touches(value)));
        let is_exposed =
            before(barriers.iter().copied().filter(|&at| will_read.contains(at)).collect());
        forks.extend(cfg.order.iter().copied().filter(|&at| {
            let sides = &cfg.successors[at];
            sides.iter().any(|&side| will_write.contains(side) && !stays.contains(side))
                && sides.iter().any(|&side| is_exposed.contains(side))
        }));
    }
    forks
}

fn reads(op: &Op) -> bool {
    match op {
        Op::Load(access) => access.kind.sees_writes(),
        _ => matches!(op, Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_)),
    }
}

fn may_touch(function: &Function, access: Value, space: Space) -> bool {
    match &function[access] {
        Instruction { op: Op::Call(_), .. } => true,
        Instruction { args, .. } => {
            function.space_behind(args[0]).is_some_and(|it| it == space || it == Space::Flat)
        }
    }
}
