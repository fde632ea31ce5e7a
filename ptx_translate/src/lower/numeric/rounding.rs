//! Correctly rounded conversion, division and square root, in every direction.
//!
//! A directed result is the nearest one, moved by one step if it fell on the wrong side of the exact
//! value. That needs no change of mode, but it does need subnormals.

use crate::ir::float::{Rounding, Subnormals};
use crate::ir::{Builder, FloatCompare, Intrinsic, Type, Value};

pub(super) const ROUNDINGS: &[(&str, Rounding)] = &[
    ("rn", Rounding::Nearest),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

/// Rounds in the given direction, knowing that the exact magnitude compares with that of `nearest`
/// as `exact` does with `rounded`. If those are unordered, `nearest` is exact.
fn redirect(
    b: &Builder,
    rounding: Rounding,
    nearest: Value,
    exact: Value,
    rounded: Value,
) -> Value {
    let is_f32 = b.type_of(exact) == Type::F32 || b.type_of(nearest) == Type::F32;
    let subnormals = if is_f32 { Subnormals::Keep } else { Subnormals::Either };
    let compare = |comparison| b.with_subnormals(b.fcmp(comparison, exact, rounded), subnormals);
    let bits = b.to_int(nearest);
    let step = |comparison| b.zext(compare(comparison), b.type_of(bits));
    let inwards = || b.sub(bits, step(FloatCompare::Olt));
    let outwards = || b.add(bits, step(FloatCompare::Ogt));
    let bits = match rounding {
        Rounding::Nearest => bits,
        Rounding::Zero => inwards(),
        Rounding::Down => b.select(b.slt(bits, 0), outwards(), inwards()),
        Rounding::Up => b.select(b.slt(bits, 0), inwards(), outwards()),
    };
    b.bitcast(bits, b.type_of(nearest))
}

/// Converts an f32 or an f64 to a smaller float type.
pub(super) fn narrow(b: &Builder, rounding: Rounding, x: Value, to: Type) -> Value {
    let from = b.type_of(x);
    // Without the fence LLVM merges a multiply into the conversion as `a * b + 0`, which loses -0.
    let fenced = if to == Type::F16 { b.opaque(x) } else { x };
    let mut nearest = b.fptrunc(fenced, to);
    if from == Type::F64 && to != Type::F16 {
        nearest = b.with_subnormals(nearest, Subnormals::Keep);
    }
    match rounding {
        Rounding::Nearest => nearest,
        _ => redirect(b, rounding, nearest, b.fabs(x), b.fabs(b.widen(nearest, from))),
    }
}

/// Converts an integer to any float type.
pub(super) fn from_integer(
    b: &Builder,
    rounding: Rounding,
    x: Value,
    signed: bool,
    to: Type,
) -> Value {
    let via = if to == Type::F64 { to } else { Type::F32 };
    let (width, precision) = (b.type_of(x).bits(), if to == Type::F64 { 53 } else { 24 });
    // An integer that f32 cannot hold overflows f16 however it is rounded on the way.
    if width <= precision || to == Type::F16 || (to == via && rounding == Rounding::Nearest) {
        let float = if signed { b.sitofp(x, via) } else { b.uitofp(x, via) };
        return if to == via { float } else { narrow(b, rounding, float, to) };
    }

    let negative = if signed { b.slt(x, 0) } else { b.bool(false) };
    let magnitude = b.select(negative, b.neg(x), x);
    let zeros = b.min(b.intrinsic(Intrinsic::LeadingZeros, &[magnitude]), width - 1, false);
    let excess = b.and(magnitude, b.lshr(b.lshr(b.constant(b.type_of(x), -1), precision), zeros));
    let (truncated, inexact) = (b.to_int(b.uitofp(b.xor(magnitude, excess), via)), b.ne(excess, 0));
    let one_if = |condition| b.zext(condition, via.as_int());
    let bits = match rounding {
        // Rounding to odd leaves the second rounding all that it needs to know.
        _ if to != via => b.or(truncated, one_if(inexact)),
        Rounding::Down => b.add(truncated, one_if(b.and(inexact, negative))),
        Rounding::Up => b.add(truncated, one_if(b.and(inexact, b.not(negative)))),
        Rounding::Zero | Rounding::Nearest => truncated,
    };
    let float = b.bitcast(bits, via);
    let float = b.select(negative, b.fneg(float), float);
    if to == via { float } else { narrow(b, rounding, float, to) }
}

/// A directed quotient. The residual is taken on scaled operands, where it cannot underflow.
pub(super) fn divide(b: &Builder, rounding: Rounding, dividend: Value, divisor: Value) -> Value {
    let nearest = b.fdiv(dividend, divisor);
    let (top, top_exponent) = b.frexp(b.fabs(dividend));
    let (bottom, bottom_exponent) = b.frexp(b.fabs(divisor));
    let scaled = b.ldexp(b.fabs(nearest), b.sub(bottom_exponent, top_exponent));
    let residual = b.fma(b.fneg(scaled), bottom, top);
    redirect(b, rounding, nearest, residual, b.bits(b.type_of(residual), 0))
}

/// Finishes a `.ftz` operation on f32. NVIDIA's GPUs round to 24 bits before they flush, so they
/// flush some results that rounding to a subnormal's fewer bits makes the least normal number.
fn flush_rounded_up(b: &Builder, result: Value, is_tiny: Value) -> Value {
    let bits = b.to_int(result);
    let is_least = b.eq(b.and(bits, u32::MAX >> 1), f32::MIN_POSITIVE.to_bits());
    b.bitcast(b.select(b.and(is_least, is_tiny), b.and(bits, 1u32 << 31), bits), Type::F32)
}

/// [`flush_rounded_up`] for a quotient, which no rounding to 24 bits takes up to a power of two.
pub(super) fn flush_quotient(
    b: &Builder,
    quotient: Value,
    [dividend, divisor]: [Value; 2],
) -> Value {
    let magnitude = |x| b.and(b.to_int(x), u32::MAX >> 1);
    flush_rounded_up(b, quotient, b.ult(b.add(magnitude(dividend), 126 << 23), magnitude(divisor)))
}

/// [`flush_rounded_up`] for the conversion of an f64.
pub(super) fn flush_narrowed(b: &Builder, rounding: Rounding, narrowed: Value, x: Value) -> Value {
    // The number of 24 bits before the least normal one, and the point half-way between them.
    let least = f64::from(f32::MIN_POSITIVE).to_bits();
    let (before, half_way) = (least - (1 << 29), least - (1 << 28));
    let first_normal = if rounding == Rounding::Nearest { half_way } else { before + 1 };
    flush_rounded_up(b, narrowed, b.ult(b.and(b.to_int(x), u64::MAX >> 1), first_normal))
}

/// A directed square root.
pub(super) fn square_root(b: &Builder, rounding: Rounding, x: Value) -> Value {
    let nearest = b.intrinsic(Intrinsic::Sqrt, &[x]);
    let (root, exponent) = b.frexp(nearest);
    let residual = b.fma(b.fneg(root), root, b.ldexp(x, b.mul(exponent, -2)));
    redirect(b, rounding, nearest, residual, b.bits(b.type_of(residual), 0))
}
