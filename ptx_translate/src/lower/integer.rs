//! Integer arithmetic.

use super::Ty::{S16, S16x2, S32, S64, U16, U16x2, U32, U64};
use super::{Instr, Opcode, Ty, op};
use crate::error::Result;
use crate::ir::{Binary, Flags, Intrinsic, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[
    op("add", |i| add_or_sub(i, Binary::Add, Intrinsic::SaturatingAdd { signed: true })),
    op("sub", |i| add_or_sub(i, Binary::Sub, Intrinsic::SaturatingSub { signed: true })),
    op("mul", |i| product(i).and_then(|(ty, product)| i.write(0, ty, product))),
    op("mad", |i| accumulate(i, product(i)?)),
    op("mul24", |i| product24(i).and_then(|(ty, product)| i.write(0, ty, product))),
    op("mad24", |i| accumulate(i, product24(i)?)),
    op("sad", sad),
    op("div", |i| divide(i, Binary::SDiv, Binary::UDiv)),
    op("rem", |i| divide(i, Binary::SRem, Binary::URem)),
    op("abs", |i| signed_unary(i, |a| i.intrinsic(Intrinsic::Abs, &[a]))),
    op("neg", |i| signed_unary(i, |a| i.neg(a))),
    op("min", |i| extreme(i, |a, b, signed| i.min(a, b, signed))),
    op("max", |i| extreme(i, |a, b, signed| i.max(a, b, signed))),
    op("dp4a", dp4a),
    op("dp2a", dp2a),
];

const SCALARS: &[Ty] = &[U16, U32, U64, S16, S32, S64];
const WITH_PAIRS: &[Ty] = &[U16, U32, U64, S16, S32, S64, U16x2, S16x2];

fn add_or_sub(i: &Instr, op: Binary, saturating: Intrinsic) -> Result<()> {
    let ty = i.ty_in(WITH_PAIRS)?;
    let [a, b] = i.sources(ty)?;
    let saturates = ty == S32 && i.flag("sat");
    i.write(0, ty, if saturates { i.intrinsic(saturating, &[a, b]) } else { i.binary(op, a, b) })
}

/// The part of the product of operands 1 and 2 that the modifiers ask for, and its type.
fn product(i: &Instr) -> Result<(Ty, Value)> {
    let ty = i.ty_in(SCALARS)?;
    let [a, b] = i.sources(ty)?;
    let (bits, signed) = (ty.bits(), ty.is_signed());
    let whole = || {
        let [a, b] = [a, b].map(|factor| i.resize(factor, Type::int(2 * bits), signed));
        let exact = if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        i.flagged(i.mul(a, b), exact)
    };
    match i.any_of(&["lo", "hi", "wide"]) {
        Some("lo") => Ok((ty, i.mul(a, b))),
        Some("hi") => Ok((ty, i.trunc(i.lshr(whole(), bits), ty.ir()))),
        Some(_) if bits < 64 => Ok((Ty::integer(2 * bits, signed), whole())),
        _ => Err(i.invalid("needs .lo, .hi or, below 64 bits, .wide")),
    }
}

/// Bits 0 to 31 or 16 to 47 of the product of two 24-bit numbers.
fn product24(i: &Instr) -> Result<(Ty, Value)> {
    let ty = i.ty_in(&[U32, S32])?;
    let high = i.required(&[("lo", false), ("hi", true)])?;
    let wide = if high { Type::I64 } else { Type::I32 };
    let widen = |factor| i.resize(i.trunc(factor, Type::int(24)), wide, ty.is_signed());
    let [a, b] = i.sources(ty)?.map(widen);
    let product = i.mul(a, b);
    Ok((ty, if high { i.trunc(i.lshr(product, 16), Type::I32) } else { product }))
}

fn accumulate(i: &Instr, (ty, product): (Ty, Value)) -> Result<()> {
    let addend = i.read(3, ty)?;
    if ty == S32 && i.has("hi") && i.flag("sat") {
        return i.write(
            0,
            ty,
            i.intrinsic(Intrinsic::SaturatingAdd { signed: true }, &[product, addend]),
        );
    }
    i.write(0, ty, i.add(product, addend))
}

fn sad(i: &Instr) -> Result<()> {
    let ty = i.ty_in(SCALARS)?;
    let [a, b, c] = i.sources(ty)?;
    i.write(0, ty, i.add(i.sub(i.max(a, b, ty.is_signed()), i.min(a, b, ty.is_signed())), c))
}

fn divide(i: &Instr, signed: Binary, unsigned: Binary) -> Result<()> {
    let ty = i.ty_in(SCALARS)?;
    let [a, b] = i.sources(ty)?;
    // Division by zero gives an unspecified value in PTX. LLVM may delete the path that leads to it.
    let quotient = match ty.is_signed() {
        true => i.binary(signed, a, i.select(i.ne(b, 0), b, 1)),
        false => i.binary(unsigned, a, i.max(b, 1, false)),
    };
    i.write(0, ty, quotient)
}

fn signed_unary(i: &Instr, apply: impl Fn(Value) -> Value) -> Result<()> {
    let ty = i.ty_in(&[S16, S32, S64])?;
    i.write(0, ty, apply(i.read(1, ty)?))
}

fn extreme(i: &Instr, pick: impl Fn(Value, Value, bool) -> Value) -> Result<()> {
    let ty = i.ty_in(WITH_PAIRS)?;
    let [a, b] = i.sources(ty)?;
    let picked = pick(a, b, ty.is_signed());
    let relu = matches!(ty, S32 | S16x2) && i.flag("relu");
    i.write(0, ty, if relu { i.max(picked, 0, true) } else { picked })
}

fn dot_signs(i: &Instr) -> Result<[bool; 2]> {
    Ok([i.ty_in(&[U32, S32])?.is_signed(), i.ty_in(&[U32, S32])?.is_signed()])
}

fn dp4a(i: &Instr) -> Result<()> {
    let dot = Intrinsic::IntDot { bits: 8, signed: dot_signs(i)? };
    i.write(0, U32, i.intrinsic(dot, &i.sources::<3>(U32)?))
}

fn dp2a(i: &Instr) -> Result<()> {
    let first_byte = i.required(&[("lo", 0), ("hi", 2)])?;
    let [a_signed, b_signed] = dot_signs(i)?;
    let [a, b, c] = i.sources(U32)?;
    let bytes = i.fields(b, 8, b_signed);
    i.write(0, U32, i.sum_of_products(&i.fields(a, 16, a_signed), &bytes[first_byte..], c))
}
