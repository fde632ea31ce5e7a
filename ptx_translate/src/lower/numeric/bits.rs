//! Counting, finding and rearranging bits and bytes.

use super::logic::{blend, clamps, right_shift, shift};
use crate::error::Result;
use crate::ir::{Binary, Builder, Intrinsic, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("popc", |i| count(i, population)),
    op("clz", |i| count(i, leading_zeros)),
    op("bfind", bfind),
    op("fns", fns),
    op("brev", brev),
    op("bfe", bfe),
    op("bfi", bfi),
    op("bmsk", bmsk),
    op("szext", szext),
    op("prmt", prmt),
];

const BITS: &[Ty] = &[Ty::B32, Ty::B64];
const INTEGERS: &[Ty] = &[Ty::U32, Ty::U64, Ty::S32, Ty::S64];

fn population(b: &Builder, x: Value) -> Value {
    b.trunc(b.intrinsic(Intrinsic::CountOnes, &[x]), Type::I32)
}

fn leading_zeros(b: &Builder, x: Value) -> Value {
    b.trunc(b.intrinsic(Intrinsic::LeadingZeros, &[x]), Type::I32)
}

fn reverse(b: &Builder, x: Value) -> Value {
    b.intrinsic(Intrinsic::ReverseBits, &[x])
}

fn count(i: &Instr, counter: fn(&Builder, Value) -> Value) -> Result<()> {
    i.write(0, Ty::U32, counter(i, i.read(1, i.ty_in(BITS)?)?))
}

fn bfind(i: &Instr) -> Result<()> {
    let ty = i.ty_in(INTEGERS)?;
    let (mut x, top) = (i.read(1, ty)?, ty.bits() - 1);
    if ty.is_signed() {
        x = i.xor(x, i.ashr(x, top));
    }
    let zeros = leading_zeros(i, x);
    let result = match i.flag("shiftamt") {
        true => i.select(i.ne(x, 0), zeros, -1),
        false => i.sub(i.i32(top), zeros),
    };
    i.write(0, Ty::U32, result)
}

/// Finds the n-th set bit, upwards or downwards from a base.
fn fns(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[Ty::B32])?;
    let [mask, base, offset] = i.sources(ty)?;
    // A downward search is an upward one in the mirror image.
    let downwards = i.slt(offset, 0);
    let mirror = |position| i.select(downwards, i.xor(position, 31), position);
    let start = mirror(i.and(base, 31));
    let ahead = i.lshr(i.select(downwards, reverse(i, mask), mask), start);
    let ahead = i.select(i.eq(offset, 0), i.and(ahead, 1), ahead);
    let wanted = i.max(i.select(downwards, i.neg(offset), offset), 1, false);
    // The most bits that can be passed over while holding fewer than the wanted number.
    let passed = [16, 8, 4, 2, 1].into_iter().fold(i.i32(0), |passed, step| {
        let more = i.add(passed, step);
        let held = population(i, i.and(ahead, low_bits(i, Type::I32, more)));
        i.select(i.ult(held, wanted), more, passed)
    });
    let found = i.uge(population(i, ahead), wanted);
    i.write(0, ty, i.select(found, mirror(i.add(start, passed)), -1))
}

fn brev(i: &Instr) -> Result<()> {
    let ty = i.ty_in(BITS)?;
    i.write(0, ty, reverse(i, i.read(1, ty)?))
}

/// A mask of `count` bits, which may be more than the type has.
fn low_bits(b: &Builder, ty: Type, count: Value) -> Value {
    b.not(shift(b, Binary::Shl, b.constant(ty, -1), count))
}

/// Extends the low `count` bits of `x`; none at all give 0.
fn extend(b: &Builder, ty: Ty, x: Value, count: Value) -> Value {
    if !ty.is_signed() {
        return b.and(x, low_bits(b, ty.ir(), count));
    }
    let unused = b.sub(b.i32(ty.bits()), b.min(count, ty.bits(), false));
    shift(b, Binary::AShr, shift(b, Binary::Shl, x, unused), unused)
}

/// A field's position and length, which PTX restricts to a byte each. Given more, NVIDIA's GPUs take
/// the low byte in the 32-bit forms and the whole number in the 64-bit ones.
fn field(i: &Instr, index: usize, ty: Ty) -> Result<(Value, Value)> {
    let mask = if ty.bits() == 32 { 0xff } else { u32::MAX };
    Ok((i.and(i.read(index, Ty::U32)?, mask), i.and(i.read(index + 1, Ty::U32)?, mask)))
}

fn bfe(i: &Instr) -> Result<()> {
    let ty = i.ty_in(INTEGERS)?;
    let (position, length) = field(i, 2, ty)?;
    i.write(0, ty, extend(i, ty, shift(i, right_shift(ty), i.read(1, ty)?, position), length))
}

fn bfi(i: &Instr) -> Result<()> {
    let ty = i.ty_in(BITS)?;
    let [inserted, into] = i.sources(ty)?;
    let (position, length) = field(i, 3, ty)?;
    let place = |x| shift(i, Binary::Shl, x, position);
    i.write(0, ty, blend(i, place(low_bits(i, ty.ir(), length)), place(inserted), into))
}

fn wrapped(b: &Builder, amount: Value, clamp: bool) -> Value {
    if clamp { amount } else { b.and(amount, 31) }
}

fn bmsk(i: &Instr) -> Result<()> {
    let (clamp, ty) = (clamps(i)?, i.ty_in(&[Ty::B32])?);
    let [position, length] = i.sources(ty)?.map(|amount| wrapped(i, amount, clamp));
    i.write(0, ty, shift(i, Binary::Shl, low_bits(i, Type::I32, length), position))
}

fn szext(i: &Instr) -> Result<()> {
    let (clamp, ty) = (clamps(i)?, i.ty_in(&[Ty::U32, Ty::S32])?);
    let [x, length] = i.sources(ty)?;
    i.write(0, ty, extend(i, ty, x, wrapped(i, length, clamp)))
}

/// For each of `prmt`'s modes, the generic selectors that controls 3, 2, 1 and 0 stand for.
const PERMUTE_MODES: &[(&str, u64)] = &[
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

fn prmt(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[Ty::B32])?;
    let [low, high, mut selector] = i.sources(ty)?;
    if let Some(selectors) = i.choice(PERMUTE_MODES) {
        let position = i.zext(i.shl(i.and(selector, 3), 4), Type::I64);
        selector = i.and(i.trunc(i.lshr(i.i64(selectors), position), Type::I32), 0x7777);
    }
    // PTX has a nibble for each byte of the result, and AMD a byte.
    let spread = |x, by: u32, keep: u32| i.and(i.or(x, i.shl(x, by)), keep);
    let selector = spread(spread(i.and(selector, 0xffff), 8, 0x00ff_00ff), 4, 0x0f0f_0f0f);
    let bytes = i.intrinsic(Intrinsic::PermuteBytes, &[high, low, i.and(selector, 0x0707_0707)]);
    let fill_from_bit = |x, bit: u32| i.mul(i.and(i.lshr(x, bit), 0x0101_0101), 0xff);
    i.write(0, ty, blend(i, fill_from_bit(selector, 3), fill_from_bit(bytes, 7), bytes))
}
