//! Keeps loads of other threads' data out of the scalar cache, which no fence invalidates.
//!
//! LLVM loads a uniform address through that cache unless a write that may alias comes before it in
//! the kernel, and counts neither fences nor barriers nor atomics on other addresses as such. So
//! wherever a thread acquires, LLVM is told that all memory has been written.

use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Intrinsic, Op, Ordering, Scope};

pub fn run(kernel: &mut Function) {
    let barriers_acquire = has_rival_barriers(kernel);
    kernel.rewrite(|b, _, instruction| {
        let acquires = match instruction.op {
            Op::Fence(ordering, scope)
            | Op::Atomic(_, ordering, scope)
            | Op::CompareExchange(ordering, scope) => {
                scope != Scope::Warp && !matches!(ordering, Ordering::Relaxed | Ordering::Release)
            }
            Op::Barrier { .. } => barriers_acquire,
            _ => false,
        };
        if acquires {
            b.intrinsic(Intrinsic::ClobberMemory, &[]);
        }
        None
    });
}

/// Whether warps may meet at barriers on separate paths. Otherwise whatever one warp writes before a
/// barrier is also on the others' way to it, where LLVM sees it.
fn has_rival_barriers(kernel: &Function) -> bool {
    let cfg = Cfg::new(kernel);
    let has_barrier = |block: &Block| {
        kernel.blocks[*block].values.iter().any(|&it| matches!(kernel[it].op, Op::Barrier { .. }))
    };
    let barriers: Vec<_> = cfg.order.iter().copied().filter(has_barrier).collect();
    barriers.windows(2).any(|pair| {
        !cfg.reach(pair[0], |block| block == pair[0] || !has_barrier(&block)).contains(&pair[1])
    })
}
