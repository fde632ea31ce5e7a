//! Folds constant branches, empties unreachable blocks, and joins blocks that always follow one
//! another.

use cranelift_entity::EntitySet;

use crate::ir::cfg::Cfg;
use crate::ir::{BlockData, Function, Op, Replacements, Terminator};

pub fn run(function: &mut Function) {
    for block in function.blocks.keys() {
        if let Terminator::Branch(condition, [yes, no]) = function.blocks[block].terminator {
            let taken = match function[condition].op {
                Op::Const(1) => yes,
                // Branching on an uninitialised predicate must not be undefined behaviour.
                Op::Const(_) | Op::Undefined => no,
                _ => continue,
            };
            function.blocks[block].terminator = Terminator::Jump(taken);
        }
    }
    let cfg = Cfg::new(function);
    let mut reachable = EntitySet::new();
    reachable.extend(cfg.order.iter().copied());
    for (block, data) in function.blocks.iter_mut() {
        if !reachable.contains(block) {
            *data = BlockData::default();
        }
        for &value in &data.values {
            let phi = &mut function.values[value];
            let Op::Phi(sources) = &mut phi.op else { break };
            let edges = &cfg.predecessors[block];
            if sources.len() != edges.len() {
                let input =
                    |edge| Some(phi.args[sources.iter().position(|source| source == edge)?]);
                phi.args = edges.iter().filter_map(input).collect();
                *sources = edges.to_vec();
            }
        }
    }

    let mut replacements = Replacements::default();
    for &block in &cfg.order {
        while let Terminator::Jump(next) = function.blocks[block].terminator
            && cfg.predecessors[next].len() == 1
        {
            let BlockData { values, terminator } = std::mem::take(&mut function.blocks[next]);
            for &value in &values {
                if let Op::Phi(_) = function[value].op {
                    replacements.insert(value, function[value].args[0]);
                }
            }
            for &successor in terminator.successors() {
                function.rename_predecessor(successor, next, block);
            }
            function.blocks[block].values.extend(values);
            function.blocks[block].terminator = terminator;
        }
    }
    function.replace(&replacements);
}
