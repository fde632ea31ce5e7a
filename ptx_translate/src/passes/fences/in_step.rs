//! Whether all warps of a block take the same barriers. PTX lets them meet at different ones.

use cranelift_entity::EntitySet;

use super::BARRIER;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Input, Instruction, Op, Space, Value};

/// True if no barrier depends on a branch that the block's threads may take differently.
pub fn holds(kernel: &Function) -> bool {
    let cfg = Cfg::new(kernel).without_failures(kernel);
    let post_dominators = cfg.post_dominators(|block| cfg.successors[block].is_empty());
    // The values that may differ between threads, and the blocks that only some may run.
    let (mut varying, mut apart) = (EntitySet::<Value>::new(), EntitySet::<Block>::new());
    let mut forks = EntitySet::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for &value in &kernel.blocks[block].values {
                let Instruction { op, args, .. } = &kernel[value];
                if apart.contains(block) && *op == BARRIER {
                    return false;
                }
                if apart.contains(block)
                    || !follows_operands(kernel, value)
                    || args.iter().any(|&arg| varying.contains(arg))
                {
                    changed |= varying.insert(value);
                }
            }
            // A fork in the arm of another adds nothing to it.
            let condition = kernel.blocks[block].terminator.condition();
            if cfg.successors[block].len() > 1
                && condition.is_some_and(|it| varying.contains(it))
                && !apart.contains(block)
                && forks.insert(block)
            {
                let meeting = post_dominators.parent(block);
                let arm = |&side: &Block| cfg.reach(side, |at| Some(at) != meeting);
                for reached in cfg.successors[block].iter().flat_map(arm) {
                    match Some(reached) == meeting {
                        true => varying.extend(kernel.phis(reached).copied()),
                        false => _ = apart.insert(reached),
                    }
                }
                changed = true;
            }
        }
    }
    true
}

/// Whether threads with the same operands get the same result. A plain load that gave them different
/// ones would be racing with a write.
fn follows_operands(kernel: &Function, value: Value) -> bool {
    let Instruction { op, args, .. } = &kernel[value];
    match op {
        Op::Input(Input::ThreadId(_) | Input::Lane) => false,
        Op::Load(access) => {
            !access.kind.is_observable()
                && !matches!(kernel.space_behind(args[0]), Some(Space::Private | Space::Flat))
        }
        _ => op.is_pure() || matches!(op, Op::Phi(_) | Op::Freeze),
    }
}
