//! Gives every loop a single entry.
//!
//! LLVM 22's own `fix-irreducible` loses phi inputs when both sides of one branch lead to entries of a
//! loop. Here a loop with several entries gets a new header, which the edges from outside and those to
//! its first entry go through, each saying where it was bound.

use rustc_hash::FxHashSet;

use super::{demote, rejoin, ssa};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Builder, Function, Type};

struct Tangle {
    body: FxHashSet<Block>,
    entries: Vec<Block>,
}

pub fn run(function: &mut Function) {
    if outermost_tangle(function).is_none() {
        return;
    }
    demote::phis(function);
    while let Some(tangle) = outermost_tangle(function) {
        add_header(function, &tangle);
    }
    demote::values(function);
    ssa::run(function);
}

fn outermost_tangle(function: &Function) -> Option<Tangle> {
    let cfg = Cfg::new(function);
    cfg.loops().into_iter().find_map(|mut entries| {
        let body: FxHashSet<_> = entries.iter().copied().collect();
        entries.retain(|&block| cfg.predecessors[block].iter().any(|from| !body.contains(from)));
        (entries.len() > 1).then_some(Tangle { body, entries })
    })
}

fn add_header(function: &mut Function, Tangle { body, entries }: &Tangle) {
    let blocks: Vec<_> = function.blocks.keys().collect();
    let (bound_for, header) =
        (function.variables.push(Type::I32), function.blocks.push(Default::default()));
    for (&entry, number) in entries.iter().zip(0u32..) {
        // Edges from inside need a detour of their own, or it would be an entry.
        for inside in [false, true].into_iter().filter(|&inside| !inside || number == 0) {
            let detour = function.blocks.push(Default::default());
            for &block in blocks.iter().filter(|block| body.contains(block) == inside) {
                let targets = function.blocks[block].terminator.successors_mut();
                targets.iter_mut().filter(|to| **to == entry).for_each(|to| *to = detour);
            }
            let b = Builder::new(function, detour);
            b.set(bound_for, number);
            b.jump(header);
        }
    }
    let b = Builder::new(function, header);
    rejoin::pin(&b);
    for (&entry, number) in entries.iter().zip(0u32..).skip(1) {
        b.when(b.eq(b.get(bound_for), number), || b.jump(entry));
    }
    b.jump(entries[0]);
}
