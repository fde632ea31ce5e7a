//! Correctly rounded arithmetic on f16, bf16, f32 and f64, alone and packed.

use super::rounding::{self, ROUNDINGS};
use super::{names_a_float, read_sources};
use crate::error::Result;
use crate::ir::float::{Arithmetic, Rounding, Subnormals, class};
use crate::ir::{Builder, Flags, FloatCompare, Intrinsic, Type, Value};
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
    op("min", |i| extreme(i, Intrinsic::FMin)).when(names_a_float),
    op("max", |i| extreme(i, Intrinsic::FMax)).when(names_a_float),
];

const TYPES: &[Ty] = &[Ty::F16, Ty::F16x2, Ty::Bf16, Ty::Bf16x2, Ty::F32, Ty::F64];
const WIDE_TYPES: &[Ty] = &[Ty::F32, Ty::F64];

/// Takes `.ftz`, for the types that can have it.
pub(super) fn takes_ftz(i: &Instr, ty: Ty) -> bool {
    matches!(ty.ir().element(), Type::F16 | Type::F32) && i.flag("ftz")
}

/// Builds one operation that flushes its subnormal operands and result, or that keeps them. This
/// only marks the operation, so that it can still be fused; the `subnormals` pass does the rest.
pub(super) fn respecting_ftz(
    b: &Builder,
    ftz: bool,
    args: &[Value],
    build: impl FnOnce(&[Value]) -> Value,
) -> Value {
    match (b.type_of(args[0]), ftz) {
        (_, true) => b.with_subnormals(build(args), Subnormals::Flush),
        (Type::F32, false) => b.with_subnormals(build(args), Subnormals::Keep),
        (_, false) => build(args),
    }
}

/// `.sat`: clamps to [+0, 1], and NaN gives +0.
pub(super) fn clamp_to_unit(b: &Builder, x: Value) -> Value {
    let bound = |number| b.float(b.type_of(x), number);
    b.intrinsic(Intrinsic::FMin, &[b.intrinsic(Intrinsic::FMax, &[x, bound(0.0)]), bound(1.0)])
}

/// `.relu`: anything negative gives +0, and NaN stays.
pub(super) fn relu(b: &Builder, x: Value) -> Value {
    b.select(b.is_class(x, class::NEGATIVE), b.bits(b.type_of(x), 0), x)
}

fn arithmetic(i: &Instr, operation: Arithmetic) -> Result<()> {
    let ty = i.ty_in(&[TYPES, &[Ty::F32x2]].concat())?;
    let is_half = ty.ir().element().bits() == 16;
    let is_fma = operation == Arithmetic::Fma;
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
        args.iter_mut().for_each(|arg| *arg = i.widen(*arg, Type::F32));
    }
    args.push(i.read(count, ty)?);

    let ftz = takes_ftz(i, ty);
    let flags = if rounding.is_none() { Flags::CONTRACT } else { Flags::NONE };
    let rounding = rounding.unwrap_or(Rounding::Nearest);
    let native = |args: &[Value]| {
        respecting_ftz(i, ftz, args, |args| {
            i.flagged(i.arithmetic(operation, rounding, args), flags)
        })
    };
    let mut result = match ty {
        Ty::F32x2 => i.elementwise(&args, native),
        _ => native(&args),
    };
    if is_half && is_fma && i.flag("oob") {
        result = zero_if_out_of_bounds(i, &args, result);
    }
    if matches!(ty, Ty::F16 | Ty::F16x2 | Ty::F32) && i.flag("sat") {
        result = clamp_to_unit(i, result);
        if ty == Ty::F32 && !ftz {
            i.with_subnormals(result, Subnormals::Keep);
        }
    } else if is_half && is_fma && i.flag("relu") {
        result = relu(i, result);
    }
    i.write(0, ty, result)
}

/// `.oob`: gives +0 where a factor is the NaN with which tensor copies fill what is out of bounds.
fn zero_if_out_of_bounds(b: &Builder, factors: &[Value], result: Value) -> Value {
    const FILLER: u32 = 0x7ff7;
    let ty = b.type_of(result);
    let is_filler = |x| b.eq(b.bitcast(b.fabs(x), ty.as_int()), FILLER);
    b.select(b.or(is_filler(factors[0]), is_filler(factors[1])), b.bits(ty, 0), result)
}

/// An operation for which LLVM has only the form that rounds to nearest.
fn rounded_in_software(
    i: &Instr,
    ty: Ty,
    args: &[Value],
    nearest: impl FnOnce(&[Value]) -> Value,
    directed: impl FnOnce(Rounding, &[Value]) -> Value,
) -> Result<Value> {
    Ok(match (i.required(ROUNDINGS)?, takes_ftz(i, ty)) {
        (Rounding::Nearest, ftz) => respecting_ftz(i, ftz, args, nearest),
        (rounding, true) => i.flushing(args, |args| directed(rounding, args)),
        (rounding, false) => directed(rounding, args),
    })
}

fn divide(i: &Instr) -> Result<()> {
    let ty = i.ty_in(WIDE_TYPES)?;
    let args = match i.opcode() {
        "rcp" => {
            if ty == Ty::F64 {
                // NVIDIA's assembler accepts this, and flushes nothing.
                i.flag("ftz");
            }
            [i.float(ty.ir(), 1.0), i.read(1, ty)?]
        }
        _ => i.sources(ty)?,
    };
    let directed = |rounding, x: &[Value]| rounding::divide(i, rounding, x[0], x[1]);
    let mut quotient = rounded_in_software(i, ty, &args, |x| i.fdiv(x[0], x[1]), directed)?;
    if ty == Ty::F32 && i.has("ftz") {
        quotient = rounding::flush_quotient(i, quotient, args);
    }
    i.write(0, ty, quotient)
}

fn square_root(i: &Instr) -> Result<()> {
    let ty = i.ty_in(WIDE_TYPES)?;
    let directed = |rounding, x: &[Value]| rounding::square_root(i, rounding, x[0]);
    let root = rounded_in_software(
        i,
        ty,
        &[i.read(1, ty)?],
        |x| i.intrinsic(Intrinsic::Sqrt, x),
        directed,
    )?;
    i.write(0, ty, root)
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

/// `min` and `max`. Like `pick`, they skip any NaN, and order -0 below +0.
fn extreme(i: &Instr, pick: Intrinsic) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    let count = if ty == Ty::F32 && i.operand_count() == 4 { 3 } else { 2 };
    let sources = read_sources(i, count, ty)?;
    let (ftz, keeps_nan, absolute) = (takes_ftz(i, ty), i.flag("NaN"), i.flag("abs"));
    let of_two = |pair: &[Value]| {
        let result = respecting_ftz(i, ftz, pair, |pair| i.intrinsic(pick, pair));
        if !keeps_nan {
            return result;
        }
        let ty = i.type_of(result);
        i.select(i.fcmp(FloatCompare::Ord, pair[0], pair[1]), result, i.bits(ty, ty.mask() >> 1))
    };
    let of_two_bfloats = |pair: &[Value]| {
        let single = of_two(&[pair[0], pair[1]].map(|x| i.widen(x, Type::F32)));
        i.bitcast(i.trunc(i.lshr(i.to_int(single), 16), Type::I16), Type::BF16)
    };
    let operand = |x| if absolute { i.fabs(x) } else { x };
    let mut result =
        sources[1..].iter().fold(operand(sources[0]), |so_far, &next| match ty.ir().element() {
            Type::BF16 => i.elementwise(&[so_far, operand(next)], of_two_bfloats),
            _ => of_two(&[so_far, operand(next)]),
        });
    if absolute && count == 2 && i.flag("xorsign") {
        let sign = i.bitcast(i.xor(i.to_int(sources[0]), i.to_int(sources[1])), ty.ir());
        result = i.select(i.is_class(result, class::NAN), result, i.copysign(result, sign));
    }
    i.write(0, ty, result)
}
