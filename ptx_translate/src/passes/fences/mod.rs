//! Lets a barrier order only shared memory, where it has nothing to order in global memory.
//!
//! In full, a barrier's release waits for all of the wave's loads and stores, and its acquire empties
//! the first-level cache. When all warps take the same barriers, the code between two is one *phase*,
//! and accesses in different phases need only this:
//!
//! | Accesses | Need |
//! |---|---|
//! | A write, and any access in a later phase | Both halves, at the barrier that ends the write's phase |
//! | A read, and a write in a later phase | The release, at the barrier that starts the write's phase |
//!
//! Whatever can synchronise with other blocks counts as a write, since a barrier hands that on.

mod in_step;

use cranelift_entity::SecondaryMap;

use crate::ir::cfg::Cfg;
use crate::ir::{
    Access, AccessKind, Block, Flags, Function, Instruction, Intrinsic, Module, Op, Ordering,
    Scope, Space, Value,
};

const BARRIER: Op = Op::Intrinsic(Intrinsic::BlockBarrier);

pub fn run(module: &mut Module) {
    let has_barrier = |function: &Function| function.placed().any(|it| function[it].op == BARRIER);
    // Old code polls with plain loads, and gets fresh values only by a barrier's grace.
    if module.polls
        || !has_barrier(module.kernel())
        || module.functions.values().skip(1).any(has_barrier)
        || !in_step::holds(module.kernel())
    {
        return;
    }
    let kernel = module.kernel_mut();
    let cfg = Cfg::new(kernel);
    let ahead = flow(kernel, &cfg, Way::Backwards, |value, after| match touch(kernel, value) {
        Some(Touch::Barrier) => Seen { write: false, ..after },
        Some(Touch::Write) => Seen { access: true, write: true },
        Some(Touch::Read | Touch::UnfencedRead) => Seen { access: true, ..after },
        None => after,
    });
    let behind = flow(kernel, &cfg, Way::Forwards, |value, before| match touch(kernel, value) {
        Some(Touch::Barrier) => Seen { access: before.access && !ahead[value].write, write: false },
        Some(Touch::Write) => Seen { write: true, ..before },
        Some(Touch::Read) => Seen { access: true, ..before },
        Some(Touch::UnfencedRead) | None => before,
    });
    let mut narrowed = Vec::new();
    for three in cfg.order.iter().flat_map(|&block| kernel.blocks[block].values.windows(3)) {
        let [release, barrier, acquire] = [0, 1, 2].map(|at| three[at]);
        let is_own = |fence: Value| kernel[fence].flags.contains(Flags::OF_BARRIER);
        if kernel[barrier].op == BARRIER
            && is_own(release)
            && is_own(acquire)
            && !(behind[barrier].write && ahead[barrier].access)
        {
            narrowed.push(acquire);
            narrowed.extend((!(behind[barrier].access && ahead[barrier].write)).then_some(release));
        }
    }
    for fence in narrowed {
        kernel[fence].flags = kernel[fence].flags | Flags::SHARED_ONLY;
    }
}

/// What an instruction does to global memory.
enum Touch {
    Read,
    /// A read that later writes need not wait for.
    UnfencedRead,
    Write,
    Barrier,
}

fn touch(function: &Function, value: Value) -> Option<Touch> {
    let Instruction { op, args, flags, .. } = &function[value];
    let is_local =
        || matches!(function.space_behind(args[0]), Some(Space::Shared | Space::Private));
    Some(match *op {
        Op::Intrinsic(Intrinsic::BlockBarrier) => Touch::Barrier,
        Op::Fence(_, scope) if scope == Scope::Warp || flags.contains(Flags::OF_BARRIER) => {
            return None;
        }
        Op::Fence(..)
        | Op::Call(_)
        | Op::Intrinsic(Intrinsic::ImageStore { .. } | Intrinsic::BufferStore) => Touch::Write,
        _ if op.reads_texels() => Touch::Read,
        Op::Load(Access { kind: AccessKind::Atomic(ordering, _), .. })
        | Op::Store(Access { kind: AccessKind::Atomic(ordering, _), .. })
        | Op::Atomic(_, ordering, _)
        | Op::CompareExchange(ordering, _)
            if ordering != Ordering::Relaxed =>
        {
            Touch::Write
        }
        _ if !op.accesses_memory() || is_local() => return None,
        Op::Load(access) if access.kind == AccessKind::Invariant => return None,
        Op::Load(_) if flags.contains(Flags::UNFENCED) => Touch::UnfencedRead,
        Op::Load(access) if !access.kind.is_observable() => Touch::Read,
        _ => Touch::Write,
    })
}

/// What may lie on one side of an instruction.
#[derive(Clone, Copy, Default, PartialEq)]
struct Seen {
    /// Ahead, any access at all. Behind, a read that may still be under way.
    access: bool,
    /// A write in the same phase.
    write: bool,
}

#[derive(Clone, Copy)]
enum Way {
    Forwards,
    Backwards,
}

/// What each barrier has seen on any path that comes to it this way.
fn flow(
    function: &Function,
    cfg: &Cfg,
    way: Way,
    step: impl Fn(Value, Seen) -> Seen,
) -> SecondaryMap<Value, Seen> {
    fn in_order<T: Copy>(items: &[T], way: Way) -> impl Iterator<Item = T> {
        (0..items.len()).map(move |at| match way {
            Way::Forwards => items[at],
            Way::Backwards => items[items.len() - 1 - at],
        })
    }
    let edges = match way {
        Way::Forwards => &cfg.successors,
        Way::Backwards => &cfg.predecessors,
    };
    let (mut at_blocks, mut at_barriers) =
        (SecondaryMap::<Block, Seen>::new(), SecondaryMap::new());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in in_order(&cfg.order, way) {
            let mut seen = at_blocks[block];
            for value in in_order(&function.blocks[block].values, way) {
                if function[value].op == BARRIER {
                    at_barriers[value] = seen;
                }
                seen = step(value, seen);
            }
            for &next in &edges[block] {
                let old = at_blocks[next];
                at_blocks[next] =
                    Seen { access: old.access || seen.access, write: old.write || seen.write };
                changed |= at_blocks[next] != old;
            }
        }
    }
    at_barriers
}
