//! Rotates a 64-bit word by two funnel shifts of its halves.
//!
//! PTX has no such instruction, so hashes and random generators shift both ways and join the two.
//! LLVM keeps those shifts, and shifts of 64 bits are slow.

use crate::ir::{Binary, Builder, Function, Instruction, Intrinsic, Op, Type, Value};

pub fn run(function: &mut Function) {
    if function.placed().any(|value| rotation(function, &function[value]).is_some()) {
        function.rewrite(|b, _, instruction| {
            let (word, by) = rotation(&b.function(), instruction)?;
            Some(rotate_left(b, word, by))
        });
    }
}

/// The word that `it` rotates left, and by how much.
fn rotation(function: &Function, it: &Instruction) -> Option<(Value, u32)> {
    // The two parts share no bit, so all three join them alike.
    if it.ty != Type::I64 || !matches!(it.op, Op::Binary(Binary::Add | Binary::Or | Binary::Xor)) {
        return None;
    }
    let shift = |direction| {
        let mut parts = it.args.iter().map(|&part| &function[part]);
        let part = parts.find(|part| part.op == Op::Binary(direction))?;
        Some((part.args[0], function.constant(part.args[1]).filter(|&by| by < 64)? as u32))
    };
    let (word, by) = shift(Binary::Shl)?;
    (shift(Binary::LShr)? == (word, 64 - by)).then_some((word, by))
}

fn rotate_left(b: &Builder, word: Value, by: u32) -> Value {
    let mut halves = b.elements(b.bitcast(word, Type::I32.vector(2)));
    halves.rotate_left(by as usize / 32);
    let shifted = |own: usize| {
        let operands = [halves[own], halves[1 - own], b.i32(by % 32)];
        b.intrinsic(Intrinsic::FunnelShift { left: true }, &operands)
    };
    b.bitcast(b.vector(&[0, 1].map(shifted)), Type::I64)
}
