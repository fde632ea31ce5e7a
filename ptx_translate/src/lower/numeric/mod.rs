//! Floating-point, conversion, comparison, carry, bit, video and matrix instructions.

mod approximate;
mod bits;
mod carry;
mod compare;
mod convert;
mod float;
mod logic;
mod matrix;
mod minifloat;
mod rounding;
mod video;

use super::{Instr, Opcode, Ty};
use crate::ast;
use crate::error::Result;
use crate::ir::{Builder, Value};

pub(super) const FAMILIES: &[&[Opcode]] = &[
    logic::OPCODES,
    bits::OPCODES,
    carry::OPCODES,
    compare::OPCODES,
    // Before `float`, which takes the other forms of the same opcodes.
    approximate::OPCODES,
    float::OPCODES,
    convert::OPCODES,
    video::OPCODES,
    matrix::OPCODES,
];

fn names_a_float(instruction: &ast::Instruction) -> bool {
    instruction.modifiers.iter().any(|name| Ty::from_name(name).is_some_and(Ty::is_float))
}

/// Operands 1 to `count`.
fn read_sources(i: &Instr, count: usize, ty: Ty) -> Result<Vec<Value>> {
    (1..=count).map(|index| i.read(index, ty)).collect()
}

/// Limits an integer to the range of one with `bits` bits.
fn saturate(b: &Builder, mut x: Value, is_signed: bool, bits: u32, to_signed: bool) -> Value {
    let range = |bits: u32, signed| {
        let top = u128::MAX >> (128 - bits + u32::from(signed));
        (if signed { !top as i128 } else { 0 }, top)
    };
    let ty = b.type_of(x);
    let ((from_low, from_high), (low, high)) =
        (range(ty.bits(), is_signed), range(bits, to_signed));
    if from_low < low {
        x = b.max(x, b.bits(ty, low as u128), true);
    }
    if from_high > high {
        x = b.min(x, b.bits(ty, high), is_signed);
    }
    x
}
