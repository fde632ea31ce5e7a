//! Lets wide `.cg` accesses overlap, in a kernel that does not wait for other threads.
//!
//! Lowering makes them volatile, since older code polls 16 bytes that way and needs them in one
//! piece. But LLVM waits for each volatile access before it goes on. A load need only pass the nearer
//! caches by, which a relaxed one of 8 bytes does, and a plain store goes through to L2 anyway.

use super::call_graph::callees;
use super::lanes::polling;
use crate::ir::cfg::Cfg;
use crate::ir::{AccessKind, Flags, Function, Op, Ordering, Scope, Type};

pub fn run(kernel: &mut Function) {
    if !kernel.placed().any(|value| kernel[value].flags.contains(Flags::ONLY_HINTED))
        || callees(kernel).next().is_some()
        || !polling::find(kernel, &Cfg::new(kernel)).is_empty()
    {
        return;
    }
    kernel.rewrite(|b, _, access| {
        let pointer = *access.args.first().filter(|_| access.flags.contains(Flags::ONLY_HINTED))?;
        if let Op::Store(_) = access.op {
            b.store(pointer, access.args[1]);
            return Some(pointer);
        }
        let relaxed = AccessKind::Atomic(Ordering::Relaxed, Scope::Device);
        let piece = |at| b.load_as(relaxed, Type::I64, b.offset(pointer, 8 * at));
        let pieces = Vec::from_iter((0..access.ty.bytes() / 8).map(piece));
        Some(b.bitcast(b.vector(&pieces), access.ty))
    });
}
