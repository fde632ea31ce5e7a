//! `trap`. The other device services are ordinary calls, to routines that linking supplies.

use super::{Instr, Opcode, op};
use crate::error::Result;
use crate::ir::{Flags, Function, Op, Terminator};
use crate::link::TRAP_ROUTINE;

/// With no debugger to stop in, `brkpt` ends the kernel too.
pub(super) const OPCODES: &[Opcode] = &[op("trap", trap), op("brkpt", trap)];

/// The hardware's trap would make HIP abort the process.
fn trap(i: &Instr) -> Result<()> {
    i.call_named(TRAP_ROUTINE, &[])
}

/// Records what holds for every routine: it never waits, and it ends a thread only on failure.
pub(super) fn mark(routine: &mut Function) {
    let could_wait = |op: &Op| op.accesses_memory() || matches!(op, Op::Fence(..));
    for instruction in routine.values.values_mut().filter(|it| could_wait(&it.op)) {
        instruction.flags = instruction.flags | Flags::WAIT_FREE;
    }
    for block in routine.blocks.values_mut().filter(|it| it.terminator == Terminator::Exit) {
        block.terminator = Terminator::Abort;
    }
}
