//! Takes a function out of SSA form, so that a pass can redirect its edges. The `ssa` pass undoes this.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Function, Instruction, Op, Terminator, Value};

/// Turns each phi into a variable that its predecessors set.
pub fn phis(function: &mut Function) {
    for value in function.placed().collect::<Vec<_>>() {
        let Instruction { op: Op::Phi(sources), args, ty, .. } = function[value].clone() else {
            continue;
        };
        let variable = function.variables.push(ty);
        function[value] = Instruction::new(Op::Get(variable), ty, &[]);
        for (source, input) in sources.into_iter().zip(args) {
            Builder::new(function, source).set(variable, input);
        }
    }
}

/// Passes every value that is used outside its block through a variable, since its definition may no
/// longer dominate the use.
pub fn values(function: &mut Function) {
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for (block, data) in &function.blocks {
        data.values.iter().for_each(|&value| home[value] = Some(block));
    }
    let mut variables = FxHashMap::default();
    let mut sets = Vec::new();
    for block in function.blocks.keys() {
        let values = std::mem::take(&mut function.blocks[block].values);
        let b = Builder::new(function, block);
        let mut local = |value: Value| match home[value] {
            Some(from) if from != block => b.get(*variables.entry(value).or_insert_with(|| {
                let variable = b.declare(b.type_of(value));
                sets.push((from, variable, value));
                variable
            })),
            _ => value,
        };
        for value in values {
            let args = b.definition(value).args.into_iter().map(&mut local).collect();
            let mut function = b.function_mut();
            function[value].args = args;
            function.blocks[block].values.push(value);
        }
        let terminator = b.function().blocks[block].terminator.clone();
        if let Terminator::Branch(condition, targets) = terminator {
            let terminator = Terminator::Branch(local(condition), targets);
            b.function_mut().blocks[block].terminator = terminator;
        }
    }
    for (block, variable, value) in sets {
        Builder::new(function, block).set(variable, value);
    }
}
