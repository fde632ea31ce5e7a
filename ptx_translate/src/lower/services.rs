//! `trap`. The other device services are ordinary calls, to routines that linking supplies.

use super::{Instr, Opcode, op};
use crate::error::Result;
use crate::link::TRAP_ROUTINE;

/// With no debugger to stop in, `brkpt` ends the kernel too.
pub(super) const OPCODES: &[Opcode] = &[op("trap", trap), op("brkpt", trap)];

/// The hardware's trap would make HIP abort the process.
fn trap(i: &Instr) -> Result<()> {
    i.call_named(TRAP_ROUTINE, &[])
}
