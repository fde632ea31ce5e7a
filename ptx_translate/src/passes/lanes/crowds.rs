//! Finds the blocks that too few lanes come to for them to hold each other up.

use cranelift_entity::EntitySet;

use super::polling::when_equal;
use crate::ir::cfg::Cfg;
use crate::ir::{Binary, Block, Function, Input, Instruction, Op, Terminator, Value};
use crate::passes::Options;
use crate::passes::divergence::PAIR;
use crate::passes::per_thread::PerThread;
use crate::target::WARP_SIZE;

/// The blocks behind a test such as `if (lane == 0)`, which at most one lane of a warp passes.
pub fn with_one_lane(function: &Function, cfg: &Cfg, options: &Options) -> EntitySet<Block> {
    let is_distinct = |index: Value| {
        let index = match &function[index] {
            Instruction { op: Op::Binary(Binary::And), args, .. }
                if function.constant(args[1]) == Some((WARP_SIZE - 1).into()) =>
            {
                args[0]
            }
            _ => index,
        };
        match function[index].op {
            Op::Input(Input::Lane) => true,
            Op::Input(Input::ThreadId(0)) => options.variant.block.rows_are_whole_warps(),
            _ => false,
        }
    };
    behind(cfg, |fork, block| {
        when_equal(function, fork).is_some_and(|([index, number], side)| {
            side == block && is_distinct(index) && function.constant(number).is_some()
        })
    })
}

/// The blocks that at most one warp of a wave comes to, as behind `if (threadIdx.x < 32)`.
pub fn with_one_warp(function: &Function, cfg: &Cfg, options: &Options) -> EntitySet<Block> {
    if !options.pairs_warps() {
        let mut all = EntitySet::new();
        all.extend(cfg.order.iter().copied());
        return all;
    }
    let mut per_thread = PerThread::new(function, options.variant.block);
    behind(cfg, |fork, block| {
        let Terminator::Branch(condition, [yes, no]) = function.blocks[fork].terminator else {
            return false;
        };
        let passes = |warp: &[u128]| warp.contains(&u128::from(block == yes));
        let both_pass = |wave: &[u128]| wave.chunks(PAIR / 2).filter(|it| passes(it)).count() > 1;
        // A shorter list stands for every warp.
        let table = per_thread.values(condition).filter(|it| it.len() >= PAIR && yes != no);
        table.is_some_and(|it| !it.chunks(PAIR).any(both_pass))
    })
}

/// The blocks that can be reached only by an edge for which `narrows` holds.
fn behind(cfg: &Cfg, mut narrows: impl FnMut(Block, Block) -> bool) -> EntitySet<Block> {
    let (dominators, mut found) = (cfg.dominators(), EntitySet::new());
    for &block in &cfg.order {
        let Some(parent) = dominators.parent(block) else { continue };
        let mut ways_in =
            cfg.predecessors[block].iter().filter(|&&it| !dominators.dominates(block, it));
        if found.contains(parent)
            || (ways_in.next(), ways_in.next()) == (Some(&parent), None) && narrows(parent, block)
        {
            found.insert(block);
        }
    }
    found
}
