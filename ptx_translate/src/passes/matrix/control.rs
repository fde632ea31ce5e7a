//! Where the lanes of a warp are sure to be together, so that a value may change its layout.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::abi::BlockShape;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Collective, Function, Op, Value};
use crate::passes::Options;
use crate::passes::divergence::{Divergence, Uniformity};
use crate::target::WARP_SIZE;

pub const CONVERGE: Op = Op::Collective(Collective::Converge);

pub struct Control {
    /// The blocks that the whole warp runs at once.
    pub whole: EntitySet<Block>,
    /// The blocks that lanes may enter by different ways.
    pub joins: EntitySet<Block>,
    /// The values that are the same in all lanes, wherever they are used.
    pub uniform: EntitySet<Value>,
    pub shape: BlockShape,
}

impl Control {
    pub fn new(function: &Function, options: &Options) -> Self {
        let cfg = Cfg::new(function).without_failures(function);
        let converges = |block: &Block| {
            function.blocks[*block].values.iter().any(|&value| function[value].op == CONVERGE)
        };
        let converging: FxHashSet<_> = cfg.order.iter().copied().filter(converges).collect();
        let shape = options.variant.block;
        let (whole, joins, uniform) = Default::default();
        let mut control = Control { whole, joins, uniform, shape };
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
        let (divergence, mut apart) = (Divergence::new(function, &cfg, options), EntitySet::new());
        for fork in divergence.forks.iter().filter(|fork| fork.parts_a_warp()) {
            let [yes, no] = fork.arms(&cfg);
            // PTX requires a warp to agree on a condition that guards an `.aligned` instruction.
            if yes.symmetric_difference(no).any(|block| converging.contains(block)) {
                continue;
            }
            for &block in yes.union(no) {
                control.whole.remove(block);
                apart.insert(block);
                control.joins.extend(cfg.successors[block].iter().copied());
            }
        }
        // Lanes that leave a loop at different times take different values with them.
        let together = cfg.order.iter().filter(|&&block| !apart.contains(block));
        let values = together.flat_map(|&block| &function.blocks[block].values).copied();
        let is_uniform = |&value: &Value| divergence.uniformity(value) != Uniformity::Divergent;
        control.uniform.extend(values.filter(is_uniform));
        control
    }
}
