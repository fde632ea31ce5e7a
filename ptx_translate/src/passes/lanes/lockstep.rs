//! What a wave runs while the lanes on the other side of a branch are held.
//!
//! LLVM brings lanes together at the first block that all of them pass in the same trip of every
//! loop, and at the end of each trip. So this is post-dominance, in a graph whose back edges lead to
//! an imaginary end of the trip, and from there to the loop's exits.

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashSet;

use crate::ir::cfg::{Cfg, Dominators, Edges, Nest};
use crate::ir::{Block, Function};

pub struct Lockstep<'a> {
    cfg: &'a Cfg,
    nest: &'a Nest,
    /// The blocks from which an event can be reached. Lanes that go elsewhere no longer matter.
    matters: EntitySet<Block>,
    /// The ends of trips are numbered from here.
    first_end: usize,
    joins: Dominators,
}

impl<'a> Lockstep<'a> {
    pub fn new(
        function: &Function,
        cfg: &'a Cfg,
        nest: &'a Nest,
        is_event: impl Fn(Block) -> bool,
    ) -> Self {
        let matters =
            cfg.leading_to(cfg.order.iter().copied().filter(|&it| is_event(it)), |_| true);
        let first_end = function.blocks.len();
        let end_of = |index: usize| Block::new(first_end + index);
        let mut edges = Edges::new();
        for &block in &cfg.order {
            for &next in cfg.successors[block].iter().filter(|&&next| matters.contains(next)) {
                let repeated = nest.around(block).find(|&it| nest.loops[it][0] == next);
                let target = repeated.map_or(next, end_of);
                edges[block].push(target);
                for left in nest.around(block).filter(|&it| !nest.contains(it, next)) {
                    edges[end_of(left)].push(target);
                }
            }
        }
        let trips = Cfg::from_edges(edges);
        let joins = trips.post_dominators(|block| trips.successors[block].is_empty());
        Lockstep { cfg, nest, matters, first_end, joins }
    }

    /// The blocks that each side of `fork` may run without the other, if both sides matter.
    pub fn arms(&self, fork: Block) -> Option<[FxHashSet<Block>; 2]> {
        let &[first, second] = &self.cfg.successors[fork][..] else { return None };
        if !self.matters.contains(first) || !self.matters.contains(second) {
            return None;
        }
        let join =
            self.joins.parent(fork).map(|join| match join.index().checked_sub(self.first_end) {
                Some(index) => self.nest.loops.get(index).map_or(join, |blocks| blocks[0]),
                None => join,
            });
        let is_apart = |at: Block| Some(at) != join && self.matters.contains(at);
        Some([first, second].map(|side| {
            let mut arm = self.cfg.reach(side, |at| at != fork && is_apart(at));
            arm.retain(|&at| is_apart(at));
            arm
        }))
    }
}
