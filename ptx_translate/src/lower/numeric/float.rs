//! Correctly rounded arithmetic on f16, bf16, f32 and f64, alone and packed.

use super::rounding::{self, ROUNDINGS, narrow, widen};
use super::{elementwise, names_a_float, read_sources};
use crate::error::Result;
use crate::ir::float::{Arithmetic, Rounding, class};
use crate::ir::{Builder, Flags, FloatCompare, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("add", |i| arithmetic(i, Arithmetic::Add)).when(names_a_float),
    op("sub", |i| arithmetic(i, Arithmetic::Sub)).when(names_a_float),
    op("mul", |i| arithmetic(i, Arithmetic::Mul)).when(names_a_float),
    op("mad", |i| arithmetic(i, Arithmetic::Fma)).when(names_a_float),
    op("fma", |i| arithmetic(i, Arithmetic::Fma)),
    op("div", divide).when(names_a_float),
    op("rcp", divide),
    op("sqrt", square_root),
    op("abs", |i| change_sign(i, |b, x| b.fabs(x))).when(names_a_float),
    op("neg", |i| change_sign(i, |b, x| b.fneg(x))).when(names_a_float),
    op("copysign", copysign),
    op("min", |i| extreme(i, "llvm.minimumnum")).when(names_a_float),
    op("max", |i| extreme(i, "llvm.maximumnum")).when(names_a_float),
];

const TYPES: &[Ty] = &[Ty::F16, Ty::F16x2, Ty::Bf16, Ty::Bf16x2, Ty::F32, Ty::F64];
const WIDE_TYPES: &[Ty] = &[Ty::F32, Ty::F64];

/// Takes `.ftz`, for the types that can have it.
pub(super) fn takes_ftz(i: &Instr, ty: Ty) -> bool {
    matches!(ty.ir().element(), Type::F16 | Type::F32) && i.flag("ftz")
}

/// Builds one operation that flushes its subnormal operands and result, or that keeps them. For f32
/// this only marks the operation, and the `subnormals` pass does the rest.
pub(super) fn respecting_ftz(
    b: &Builder,
    ftz: bool,
    args: &[Value],
    build: impl FnOnce(&[Value]) -> Value,
) -> Value {
    match (b.type_of(args[0]), ftz) {
        (Type::F32, true) => b.flagged(build(args), Flags::FTZ),
        (Type::F32, false) => b.flagged(build(args), Flags::KEEPS_SUBNORMALS),
        (_, true) => flushing(b, args, build),
        (_, false) => build(args),
    }
}

/// Flushes the operands and the result of any computation.
fn flushing(b: &Builder, args: &[Value], build: impl FnOnce(&[Value]) -> Value) -> Value {
    let result = build(&args.iter().map(|&arg| b.flush(arg)).collect::<Vec<_>>());
    if b.type_of(result).is_float() { b.flush(result) } else { result }
}

/// `.sat`: clamps to [+0, 1], and NaN gives +0.
pub(super) fn clamp_to_unit(b: &Builder, x: Value) -> Value {
    let bound = |number| b.float(b.type_of(x), number);
    b.math("llvm.minimumnum", &[b.math("llvm.maximumnum", &[x, bound(0.0)]), bound(1.0)])
}

/// `.relu`: anything negative gives +0, and NaN stays.
pub(super) fn relu(b: &Builder, x: Value) -> Value {
    b.select(b.is_class(x, class::NEGATIVE), b.bits(b.type_of(x), 0), x)
}

fn arithmetic(i: &Instr, operation: Arithmetic) -> Result<()> {
    let ty = i.ty_in(&[TYPES, &[Ty::F32x2]].concat())?;
    let is_half = ty.ir().element().bits() == 16;
    let roundings = if is_half { &ROUNDINGS[..1] } else { ROUNDINGS };
    let (count, rounding) = match operation {
        Arithmetic::Fma => (3, Some(i.required(roundings)?)),
        _ => (2, i.choice(roundings)),
    };
    // With a second type, as in `add.f32.f16`, all sources but the last are of that type.
    let leading = match ty {
        Ty::F32 => i.choice(&[("f16", Ty::F16), ("bf16", Ty::Bf16)]),
        _ => None,
    };
    let mut args = read_sources(i, count - 1, leading.unwrap_or(ty))?;
    if leading.is_some() {
        args.iter_mut().for_each(|arg| *arg = widen(i, *arg, Type::F32));
    }
    args.push(i.read(count, ty)?);

    let ftz = takes_ftz(i, ty);
    let flags = if rounding.is_none() { Flags::CONTRACT } else { Flags::NONE };
    let rounding = rounding.unwrap_or(Rounding::Nearest);
    let native = |args: &[Value]| {
        respecting_ftz(i, ftz, args, |args| {
            i.flagged(i.arithmetic(i.target(), operation, rounding, args), flags)
        })
    };
    let mut result = match ty {
        Ty::Bf16 | Ty::Bf16x2 => elementwise(i, &args, |args| in_bfloat(i, operation, args)),
        Ty::F32x2 => elementwise(i, &args, native),
        _ => native(&args),
    };
    if matches!(ty, Ty::F16 | Ty::F16x2 | Ty::F32) && i.flag("sat") {
        result = clamp_to_unit(i, result);
    } else if is_half && operation == Arithmetic::Fma && i.flag("relu") {
        result = relu(i, result);
    }
    i.write(0, ty, result)
}

/// bf16 arithmetic, done in f32. That has enough bits to round a sum or a product twice, but a fused
/// multiply-add must be rounded to odd first: of the results below and above, the one that is odd.
fn in_bfloat(i: &Instr, operation: Arithmetic, args: &[Value]) -> Value {
    let args: Vec<_> = args.iter().map(|&arg| widen(i, arg, Type::F32)).collect();
    let rounded = |rounding| {
        respecting_ftz(i, false, &args, |args| i.arithmetic(i.target(), operation, rounding, args))
    };
    let single = match operation {
        Arithmetic::Fma => {
            let below = rounded(Rounding::Down);
            i.select(i.trunc(i.to_int(below), Type::I1), below, rounded(Rounding::Up))
        }
        _ => rounded(Rounding::Nearest),
    };
    narrow(i, Rounding::Nearest, single, Type::BF16)
}

/// An operation for which LLVM has only the form that rounds to nearest.
fn rounded_in_software(
    i: &Instr,
    ty: Ty,
    args: &[Value],
    nearest: impl FnOnce(&[Value]) -> Value,
    directed: impl FnOnce(Rounding, &[Value]) -> Value,
) -> Result<()> {
    let result = match (i.required(ROUNDINGS)?, takes_ftz(i, ty)) {
        (Rounding::Nearest, ftz) => respecting_ftz(i, ftz, args, nearest),
        (rounding, true) => flushing(i, args, |args| directed(rounding, args)),
        (rounding, false) => directed(rounding, args),
    };
    i.write(0, ty, result)
}

fn divide(i: &Instr) -> Result<()> {
    let ty = i.ty_in(WIDE_TYPES)?;
    let args = match i.opcode() {
        "rcp" => [i.float(ty.ir(), 1.0), i.read(1, ty)?],
        _ => i.sources(ty)?,
    };
    let directed = |rounding, x: &[Value]| rounding::divide(i, rounding, x[0], x[1]);
    rounded_in_software(i, ty, &args, |x| i.fdiv(x[0], x[1]), directed)
}

fn square_root(i: &Instr) -> Result<()> {
    let ty = i.ty_in(WIDE_TYPES)?;
    let directed = |rounding, x: &[Value]| rounding::square_root(i, rounding, x[0]);
    rounded_in_software(i, ty, &[i.read(1, ty)?], |x| i.math("llvm.sqrt", x), directed)
}

fn change_sign(i: &Instr, change: fn(&Builder, Value) -> Value) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    let x = i.read(1, ty)?;
    // Without `.ftz` this touches one bit, whatever the hardware's mode.
    let result = match takes_ftz(i, ty) {
        true => respecting_ftz(i, true, &[x], |x| change(i, x[0])),
        false => change(i, x),
    };
    i.write(0, ty, result)
}

fn copysign(i: &Instr) -> Result<()> {
    let ty = i.ty_in(WIDE_TYPES)?;
    let [sign, magnitude] = i.sources(ty)?;
    i.write(0, ty, i.copysign(magnitude, sign))
}

/// `min` and `max`. LLVM's `name` agrees with them: it skips any NaN, and orders -0 below +0.
fn extreme(i: &Instr, name: &'static str) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    let count = if ty == Ty::F32 && i.operand_count() == 4 { 3 } else { 2 };
    let sources = read_sources(i, count, ty)?;
    let (ftz, keeps_nan, absolute) = (takes_ftz(i, ty), i.flag("NaN"), i.flag("abs"));
    let of_two = |pair: &[Value]| {
        let result = respecting_ftz(i, ftz, pair, |pair| i.math(name, pair));
        if !keeps_nan {
            return result;
        }
        let ty = i.type_of(result);
        i.select(i.fcmp(FloatCompare::Ord, pair[0], pair[1]), result, i.bits(ty, ty.mask() >> 1))
    };
    let of_two_bfloats = |pair: &[Value]| {
        let single = of_two(&[pair[0], pair[1]].map(|x| widen(i, x, Type::F32)));
        i.bitcast(i.trunc(i.lshr(i.to_int(single), 16), Type::I16), Type::BF16)
    };
    let operand = |x| if absolute { i.fabs(x) } else { x };
    let mut result =
        sources[1..].iter().fold(operand(sources[0]), |so_far, &next| match ty.ir().element() {
            Type::BF16 => elementwise(i, &[so_far, operand(next)], of_two_bfloats),
            _ => of_two(&[so_far, operand(next)]),
        });
    if absolute && count == 2 && i.flag("xorsign") {
        let sign = i.bitcast(i.xor(i.to_int(sources[0]), i.to_int(sources[1])), ty.ir());
        result = i.select(i.is_class(result, class::NAN), result, i.copysign(result, sign));
    }
    i.write(0, ty, result)
}
