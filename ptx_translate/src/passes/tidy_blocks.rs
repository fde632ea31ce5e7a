//! Folds constant branches, empties unreachable blocks, and joins blocks that always follow one
//! another.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::cfg::Cfg;
use crate::ir::{Block, BlockData, Function, Op, Replacements, Terminator, Value};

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
    let mut inputs = SecondaryMap::<Block, Option<Value>>::new();
    for (block, data) in function.blocks.iter_mut() {
        if !reachable.contains(block) {
            *data = BlockData::default();
        }
        for &value in &data.values {
            let phi = &mut function.values[value];
            let Op::Phi(sources) = &mut phi.op else { break };
            let edges = &cfg.predecessors[block];
            if sources.len() != edges.len() {
                sources.iter().zip(&phi.args).for_each(|(&from, &arg)| inputs[from] = Some(arg));
                phi.args = edges.iter().filter_map(|&edge| inputs[edge]).collect();
                *sources = edges.to_vec();
            }
        }
    }

    let mut replacements = Replacements::default();
    let mut joined_to = SecondaryMap::<Block, Option<Block>>::new();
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
            joined_to[next] = Some(block);
            function.blocks[block].values.extend(values);
            function.blocks[block].terminator = terminator;
        }
    }
    function.rename_predecessors(&joined_to);
    function.replace(&replacements);
}
