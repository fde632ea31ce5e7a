//! Which variables may still be read, at the start of a block.

use cranelift_entity::SecondaryMap;

use crate::ir::cfg::Edges;
use crate::ir::{Block, Function, Op, Variable};

/// For each block, its live variables in ascending order.
pub type Liveness = SecondaryMap<Block, Vec<Variable>>;

/// Answers only for the variables and blocks that are wanted. Unreachable blocks count too.
pub fn at_starts(
    function: &Function,
    wants_variable: impl Fn(Variable) -> bool,
    wants_block: impl Fn(Block) -> bool,
) -> Liveness {
    let mut predecessors = Edges::new();
    let (mut reads, mut sets): (SecondaryMap<_, Vec<Block>>, SecondaryMap<_, Vec<Block>>) =
        Default::default();
    for (block, data) in &function.blocks {
        data.terminator.successors().iter().for_each(|&next| predecessors[next].push(block));
        for &value in &data.values {
            match function[value].op {
                Op::Get(read) if sets[read].last() != Some(&block) => reads[read].push(block),
                Op::Set(variable) => sets[variable].push(block),
                _ => {}
            }
        }
    }
    let mut live = Liveness::new();
    // Each block is stamped with the variable in hand, so that nothing needs clearing.
    let [mut is_set, mut is_live] = [(); 2].map(|()| SecondaryMap::<_, Option<Variable>>::new());
    for variable in function.variables.keys().filter(|&variable| wants_variable(variable)) {
        sets[variable].iter().for_each(|&block| is_set[block] = Some(variable));
        let mut pending = std::mem::take(&mut reads[variable]);
        while let Some(block) = pending.pop() {
            if is_live[block].replace(variable) != Some(variable) {
                live[block].extend(wants_block(block).then_some(variable));
                pending
                    .extend(predecessors[block].iter().filter(|&&at| is_set[at] != Some(variable)));
            }
        }
    }
    live
}
