//! Replaces variables by phis: Cytron's placement on dominance frontiers, then renaming down the
//! dominator tree. A variable that is read before it is set is undefined.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::cfg::{Cfg, Dominators, Edges};
use crate::ir::{Block, Function, Instruction, Op, Replacements, Value, Variable};

type Phis = SecondaryMap<Block, Vec<(Variable, Value)>>;

pub fn run(function: &mut Function) {
    if function.variables.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let phis = place_phis(function, &cfg, &dominators);
    rename(function, &cfg, &dominators, &phis);
    function.variables.clear();
}

fn place_phis(function: &mut Function, cfg: &Cfg, dominators: &Dominators) -> Phis {
    let mut frontiers = Edges::new();
    let mut set_in = SecondaryMap::<Variable, Vec<Block>>::new();
    // Only a variable that some block reads before setting it can need a phi.
    let mut crosses_blocks = EntitySet::new();
    for &block in &cfg.order {
        for &source in &cfg.predecessors[block] {
            let mut runner = Some(source);
            while let Some(at) = runner.filter(|_| runner != dominators.parent(block)) {
                if frontiers[at].last() == Some(&block) {
                    break;
                }
                frontiers[at].push(block);
                runner = dominators.parent(at);
            }
        }
        for &value in &function.blocks[block].values {
            match function[value].op {
                Op::Get(variable) if set_in[variable].last() != Some(&block) => {
                    crosses_blocks.insert(variable);
                }
                Op::Set(variable) if set_in[variable].last() != Some(&block) => {
                    set_in[variable].push(block);
                }
                _ => {}
            }
        }
    }
    let mut phis = Phis::new();
    for variable in crosses_blocks.iter() {
        let mut pending = std::mem::take(&mut set_in[variable]);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if phis[join].last().is_none_or(|&(last, _)| last != variable) {
                    let phi =
                        Instruction::new(Op::Phi(Vec::new()), function.variables[variable], &[]);
                    phis[join].push((variable, function.values.push(phi)));
                    pending.push(join);
                }
            }
        }
    }
    phis
}

fn rename(function: &mut Function, cfg: &Cfg, dominators: &Dominators, phis: &Phis) {
    let types: Vec<_> = function.variables.values().copied().collect();
    let mut current: Vec<Value> =
        types.into_iter().map(|ty| function.floating(Op::Undefined, ty)).collect();
    let mut undo: Vec<(usize, Value)> = Vec::new();
    let mut replacements = Replacements::default();
    // Each block to visit, with the length that the undo log had at the end of its dominator.
    let mut pending = vec![(Function::ENTRY, 0)];
    while let Some((block, mark)) = pending.pop() {
        undo.drain(mark..).rev().for_each(|(variable, old)| current[variable] = old);
        let mut assign = |current: &mut [Value], variable: Variable, value| {
            let index = variable.as_u32() as usize;
            undo.push((index, std::mem::replace(&mut current[index], value)));
        };
        let mut kept = Vec::new();
        for &(variable, phi) in &phis[block] {
            assign(&mut current, variable, phi);
            kept.push(phi);
        }
        for &value in &function.blocks[block].values {
            match function[value].op {
                Op::Get(variable) => {
                    replacements.insert(value, current[variable.as_u32() as usize])
                }
                Op::Set(variable) => {
                    assign(&mut current, variable, replacements.resolve(function[value].args[0]));
                }
                _ => kept.push(value),
            }
        }
        function.blocks[block].values = kept;
        for &successor in &cfg.successors[block] {
            for &(variable, phi) in &phis[successor] {
                function.add_phi_input(phi, block, current[variable.as_u32() as usize]);
            }
        }
        pending.extend(dominators.children[block].iter().map(|&child| (child, undo.len())));
    }
    function.replace(&replacements);
}
