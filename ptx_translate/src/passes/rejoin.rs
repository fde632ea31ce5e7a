//! Makes lanes rejoin at the head of each loop that holds a barrier or a collective.
//!
//! Where one lane takes a branch of its own at the end of such a loop and again at its head, as in a
//! queue of work, LLVM sends the other lanes straight past the head. That makes an inner loop, which
//! they run for ever while the one lane waits for them to leave it.

use crate::ir::cfg::Cfg;
use crate::ir::{Block, Builder, Function, Intrinsic, Op};

pub fn run(function: &mut Function) {
    let meets = |block: &Block| {
        function.blocks[*block].values.iter().any(|&value| {
            matches!(function[value].op, Op::Barrier { .. } | Op::Collective(_) | Op::Call(_))
        })
    };
    let loops = Cfg::new(function).loops().into_iter();
    let exposed = loops.filter(|body| !meets(&body[0]) && body.iter().any(meets));
    for head in exposed.map(|body| body[0]).collect::<Vec<_>>() {
        pin(&Builder::new(function, head));
    }
}

/// Adds something that costs no instruction and that LLVM may not copy, so that it cannot thread an
/// edge past the current block.
pub fn pin(b: &Builder) {
    b.intrinsic(Intrinsic::Pin, &[]);
}
