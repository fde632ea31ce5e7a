//! Replaces variables by phis: Cytron's placement on dominance frontiers, then renaming down the
//! dominator tree. A variable that is read before it is set is undefined.
//!
//! Only phis that something reads are made. Otherwise a block that many early exits lead to would
//! get a phi for every register, each with an input for every exit.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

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
    let mut accesses = SecondaryMap::<Variable, Accesses>::with_capacity(function.variables.len());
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
            let (Op::Get(variable) | Op::Set(variable)) = function[value].op else { continue };
            let Accesses { sets, reads } = &mut accesses[variable];
            if sets.last() != Some(&block) {
                let blocks = if function[value].op == Op::Get(variable) { reads } else { sets };
                blocks.extend((blocks.last() != Some(&block)).then_some(block));
            }
        }
    }
    let mut phis = Phis::new();
    let mut last_joined = SecondaryMap::<Block, Option<Variable>>::new();
    for (variable, Accesses { sets, reads }) in accesses.iter() {
        let sees_only =
            |set| reads.iter().all(|&read| read != set && dominators.dominates(set, read));
        if reads.is_empty() || matches!(sets[..], [only] if sees_only(only)) {
            continue;
        }
        let (mut joins, mut pending) = (Vec::new(), sets.to_vec());
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if last_joined[join].replace(variable) != Some(variable) {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        for join in Definitions::new(dominators, sets, &joins).phis_seen_by(reads, cfg) {
            let phi = Instruction::new(Op::Phi(Vec::new()), function.variables[variable], &[]);
            phis[join].push((variable, function.values.push(phi)));
        }
    }
    phis
}

/// The blocks that set one variable, and those that read it before they do.
#[derive(Clone, Default)]
struct Accesses {
    sets: SmallVec<[Block; 4]>,
    reads: SmallVec<[Block; 4]>,
}

/// A block that sets a variable, or could have a phi for it, or both.
struct Definition {
    block: Block,
    sets: bool,
    joins: bool,
    phi_is_read: bool,
    /// The nearest other definition that dominates it.
    outer: Option<usize>,
}

/// All definitions of one variable, in the dominator tree's preorder.
struct Definitions<'a> {
    dominators: &'a Dominators,
    all: Vec<Definition>,
}

impl<'a> Definitions<'a> {
    fn new(dominators: &'a Dominators, sets: &[Block], joins: &[Block]) -> Self {
        let mut places: Vec<_> =
            sets.iter().map(|&it| (it, true)).chain(joins.iter().map(|&it| (it, false))).collect();
        places.sort_unstable_by_key(|&(block, is_set)| (dominators.preorder(block), is_set));
        let mut this = Definitions { dominators, all: Vec::with_capacity(places.len()) };
        for same in places.chunk_by(|a, b| a.0 == b.0) {
            let ((block, first_is_set), (_, sets)) = (same[0], same[same.len() - 1]);
            let outer = this.nearest(block);
            this.all.push(Definition {
                block,
                sets,
                joins: !first_is_set,
                phi_is_read: false,
                outer,
            });
        }
        this
    }

    /// The nearest definition that dominates `block`, which may be in it.
    fn nearest(&self, block: Block) -> Option<usize> {
        let place = |block| self.dominators.preorder(block);
        let before = self.all.partition_point(|it| place(it.block) <= place(block)).checked_sub(1);
        std::iter::successors(before, |&at| self.all[at].outer)
            .find(|&at| self.dominators.dominates(self.all[at].block, block))
    }

    /// The blocks whose phis give the variable its value at the start of any of `reads`.
    fn phis_seen_by(mut self, reads: &[Block], cfg: &Cfg) -> Vec<Block> {
        let mut seen = Vec::new();
        // Blocks, each with whether the value is wanted at its end.
        let mut pending: Vec<_> = reads.iter().map(|&block| (block, false)).collect();
        while let Some((block, at_end)) = pending.pop() {
            let Some(at) = self.nearest(block) else { continue };
            let found = &mut self.all[at];
            if found.sets && (at_end || found.block != block) {
                continue;
            }
            if !found.joins {
                pending.extend(self.dominators.parent(block).map(|parent| (parent, true)));
            } else if !std::mem::replace(&mut found.phi_is_read, true) {
                seen.push(found.block);
                pending.extend(cfg.predecessors[found.block].iter().map(|&from| (from, true)));
            }
        }
        seen
    }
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
