//! Device services: traps, asserts, printf and the heap.

use super::Opcode;

pub(super) const OPCODES: &[Opcode] = &[];
