//! Whether both warps of a wave come to some instructions as one, whatever the block's shape.

use cranelift_entity::EntitySet;

use super::lockstep::Lockstep;
use super::{ops, polling};
use crate::abi::Variant;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Op, Value};
use crate::passes::Options;
use crate::passes::divergence::Divergence;

/// True if a warp that does not come to each of the `wanted` has ended, or failed. The scheduler can
/// then take them for places where the wave gathers.
pub fn holds(kernel: &Function, options: &Options, wanted: impl Fn(&Op) -> bool) -> bool {
    if options.schedules_all_lanes || kernel.placed().any(|it| matches!(kernel[it].op, Op::Call(_)))
    {
        return false;
    }
    let cfg = &Cfg::new(kernel).without_failures(kernel);
    let has_wanted = |at: Block| ops(kernel, at).any(&wanted);
    // One with a count of threads may be a wait like any other.
    let has_barrier = |at: Block, has_count: bool| {
        kernel.blocks[at].values.iter().any(|&it: &Value| {
            matches!(kernel[it].op, Op::Barrier { .. })
                && has_count == (kernel.constant(kernel[it].args[1]) != Some(0))
        })
    };

    // After a wait, the warps are apart until the next barrier for the whole block.
    let spins =
        cfg.loops().into_iter().filter(|it| !polling::spinning_loads(kernel, it).is_empty());
    let waits = (polling::find(kernel, cfg).into_keys())
        .chain(spins.map(|blocks| blocks[0]))
        .chain(cfg.order.iter().copied().filter(|&at| has_barrier(at, true)));
    let mut apart = EntitySet::new();
    for wait in waits {
        apart.extend(cfg.reach(wait, |at| at == wait || !has_barrier(at, false)));
    }
    if apart.iter().any(has_wanted) {
        return false;
    }

    let any_shape = Options { variant: &Variant::default(), ..*options };
    let forks = Divergence::with_lanes_apart(kernel, cfg, &any_shape, &apart).forks;
    let nest = cfg.nest();
    let lockstep = Lockstep::new(kernel, cfg, &nest, |at| ops(kernel, at).any(Op::has_effects));
    let mut arms = forks.iter().filter_map(|fork| lockstep.arms(fork.block)).flatten().flatten();
    !arms.any(|at| has_wanted(at) || has_barrier(at, false))
}
