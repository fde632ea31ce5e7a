//! Where the lanes of a warp are sure to be together, so that a value may change its layout.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::abi::BlockShape;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Collective, Function, Op};
use crate::passes::Options;
use crate::passes::divergence::Divergence;
use crate::target::WARP_SIZE;

pub const CONVERGE: Op = Op::Collective(Collective::Converge);

#[derive(Default)]
pub struct Control {
    /// The blocks that the whole warp runs at once.
    pub whole: EntitySet<Block>,
    /// The blocks that lanes may enter by different ways.
    pub joins: EntitySet<Block>,
}

impl Control {
    pub fn new(function: &Function, options: &Options) -> Self {
        let cfg = Cfg::new(function).without_failures(function);
        let converges = |block: &Block| {
            function.blocks[*block].values.iter().any(|&value| function[value].op == CONVERGE)
        };
        let converging: FxHashSet<_> = cfg.order.iter().copied().filter(converges).collect();
        let mut control = Control::default();
        let shape = options.variant.block;
        if matches!(shape, BlockShape::Exact(_)) && shape.max_threads().is_multiple_of(WARP_SIZE) {
            control.whole.extend(cfg.order.iter().copied());
        } else {
            // A warp may lack lanes, but not one that has got as far as an `.aligned` instruction.
            let dominators = cfg.dominators();
            for &block in &cfg.order {
                let follows = dominators.parent(block).is_some_and(|it| control.whole.contains(it));
                control.whole.extend((follows || converging.contains(&block)).then_some(block));
            }
        }
        let forks = Divergence::new(function, &cfg, options).forks;
        for fork in forks.iter().filter(|fork| fork.parts_a_warp()) {
            let [yes, no] = fork.arms(&cfg);
            // PTX requires a warp to agree on a condition that guards an `.aligned` instruction.
            if yes.symmetric_difference(no).any(|block| converging.contains(block)) {
                continue;
            }
            for &block in yes.union(no) {
                control.whole.remove(block);
                control.joins.extend(cfg.successors[block].iter().copied());
            }
        }
        control
    }
}
