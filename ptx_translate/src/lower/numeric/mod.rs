//! Floating-point, conversion, comparison, carry, bit, video and matrix instructions.

use super::Opcode;
use crate::abi::KernelInput;

pub(super) const FAMILIES: &[&[Opcode]] = &[];

/// Whether the hardware should flush f32 subnormals throughout this kernel.
pub(super) fn flushes_f32(_input: &KernelInput) -> bool {
    false
}
