//! `.approx` and `.full`: the hardware's own approximations, within the bounds that PTX documents.
//!
//! AMD's f32 instructions, sine and cosine aside, flush subnormals in any mode, which suits `.ftz`.
//! The other forms scale their operands first.

use super::float::respecting_ftz;
use super::rounding::narrow;
use crate::ast;
use crate::error::Result;
use crate::ir::float::{Rounding, Subnormals, class};
use crate::ir::{Builder, Flags, FloatCompare, Intrinsic, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("div", divide).when(|i| i.has("approx") || i.has("full")),
    op("rcp", |i| unary(i, WIDE_TYPES, reciprocal)).when(is_approximate),
    op("sqrt", |i| unary(i, &[Ty::F32], square_root)).when(is_approximate),
    op("rsqrt", |i| unary(i, WIDE_TYPES, reciprocal_root)),
    op("sin", |i| unary(i, &[Ty::F32], sine)),
    op("cos", |i| unary(i, &[Ty::F32], |b, x, _| loosely(b, Intrinsic::Cos, x))),
    op("lg2", |i| unary(i, &[Ty::F32], logarithm)),
    op("ex2", |i| unary(i, NARROW_TYPES, exponential)),
    op("tanh", |i| unary(i, NARROW_TYPES, |b, x, _| hyperbolic_tangent(b, x))),
];

const WIDE_TYPES: &[Ty] = &[Ty::F32, Ty::F64];
const NARROW_TYPES: &[Ty] = &[Ty::F16, Ty::F16x2, Ty::Bf16, Ty::Bf16x2, Ty::F32];

fn is_approximate(instruction: &ast::Instruction) -> bool {
    instruction.has("approx")
}

/// `function` takes an f32 or an f64, and whether it may flush subnormals.
fn unary(i: &Instr, types: &[Ty], function: fn(&Builder, Value, bool) -> Value) -> Result<()> {
    i.required(&[("approx", ())])?;
    let (ty, ftz) = (i.ty_in(types)?, i.flag("ftz"));
    let result = i.elementwise(&[i.read(1, ty)?], |x| match ty.ir().element() {
        half @ (Type::F16 | Type::BF16) => {
            // An f32 subnormal is far too small to matter to an f16.
            let single = function(i, i.widen(x[0], Type::F32), ftz || half == Type::F16);
            narrow(i, Rounding::Nearest, single, half)
        }
        _ => function(i, x[0], ftz),
    });
    i.write(0, ty, result)
}

fn loosely(b: &Builder, function: Intrinsic, x: Value) -> Value {
    b.flagged(b.intrinsic(function, &[x]), Flags::APPROXIMATE)
}

fn keeping_subnormals(b: &Builder, x: Value) -> Value {
    b.with_subnormals(x, Subnormals::Keep)
}

fn sine(b: &Builder, x: Value, ftz: bool) -> Value {
    // Without `.ftz`, a subnormal and zero are both within the error bound.
    let subnormals = if ftz { Subnormals::Flush } else { Subnormals::Either };
    b.with_subnormals(loosely(b, Intrinsic::Sin, x), subnormals)
}

fn logarithm(b: &Builder, x: Value, ftz: bool) -> Value {
    if ftz {
        b.intrinsic(Intrinsic::NativeLog2, &[x])
    } else {
        keeping_subnormals(b, loosely(b, Intrinsic::Log2, x))
    }
}

fn exponential(b: &Builder, x: Value, ftz: bool) -> Value {
    if ftz {
        b.intrinsic(Intrinsic::NativeExp2, &[x])
    } else {
        keeping_subnormals(b, loosely(b, Intrinsic::Exp2, x))
    }
}

fn hyperbolic_tangent(b: &Builder, x: Value) -> Value {
    /// Below this, `x` is nearer to tanh(x) than the formula, which cancels.
    const LINEAR: f64 = 1.0 / 256.0;
    let magnitude = b.fabs(x);
    let growth = exponential(b, b.fmul(magnitude, 2.0 * std::f64::consts::LOG2_E), true);
    let shortfall = reciprocal(b, b.fadd(growth, 1.0), true);
    let formula = b.fma(shortfall, b.float(Type::F32, -2.0), b.float(Type::F32, 1.0));
    b.select(b.fcmp(FloatCompare::Olt, magnitude, LINEAR), x, b.copysign(formula, x))
}

fn reciprocal(b: &Builder, x: Value, ftz: bool) -> Value {
    if b.type_of(x) == Type::F64 {
        return in_high_word(b, Intrinsic::NativeRcp, x);
    }
    if ftz {
        return b.intrinsic(Intrinsic::NativeRcp, &[x]);
    }
    let (fraction, exponent) = b.frexp(x);
    keeping_subnormals(b, b.ldexp(b.intrinsic(Intrinsic::NativeRcp, &[fraction]), b.neg(exponent)))
}

fn square_root(b: &Builder, x: Value, ftz: bool) -> Value {
    root(b, Intrinsic::NativeSqrt, -16, x, ftz)
}

fn reciprocal_root(b: &Builder, x: Value, ftz: bool) -> Value {
    match (b.type_of(x), ftz) {
        (Type::F64, true) => in_high_word(b, Intrinsic::NativeRsqrt, x),
        // NVIDIA's is good to the last bit or so: refine the estimate with one third-order step.
        (Type::F64, false) => {
            let number = |number| b.float(Type::F64, number);
            let estimate = b.intrinsic(Intrinsic::NativeRsqrt, &[x]);
            let error = b.fma(b.fmul(b.fneg(estimate), x), estimate, number(1.0));
            let series = b.fma(error, number(0.375), number(0.5));
            let refined = b.fma(b.fmul(estimate, error), series, estimate);
            b.select(b.is_class(estimate, class::NORMAL), refined, estimate)
        }
        _ => root(b, Intrinsic::NativeRsqrt, 16, x, ftz),
    }
}

/// An f32 root. Multiplying by 2 to the `correction` undoes multiplying its operand by 2^32.
fn root(b: &Builder, function: Intrinsic, correction: i32, x: Value, ftz: bool) -> Value {
    if ftz {
        return b.intrinsic(function, &[x]);
    }
    let tiny = b.is_class(x, class::SUBNORMAL);
    let scale = |x, exponent: i32| b.ldexp(x, b.select(tiny, b.i32(exponent), 0));
    scale(b.intrinsic(function, &[keeping_subnormals(b, scale(x, 32))]), correction)
}

/// The coarse f64 approximations, which read and write only the upper 32 bits.
fn in_high_word(b: &Builder, function: Intrinsic, x: Value) -> Value {
    let high = |bits| b.flush(b.bitcast(b.and(bits, u64::MAX << 32), Type::F64));
    high(b.add(b.to_int(b.intrinsic(function, &[high(b.to_int(x))])), 1u64 << 31))
}

/// `a * (1 / b)`. `.approx` gives 0 where the reciprocal is subnormal, as on NVIDIA; `.full` scales
/// such operands down.
fn divide(i: &Instr) -> Result<()> {
    let full = i.required(&[("approx", false), ("full", true)])?;
    let (ty, ftz) = (i.ty_in(&[Ty::F32])?, i.flag("ftz"));
    let [mut dividend, mut divisor] = i.sources(ty)?;
    let multiply = |a, b| respecting_ftz(i, ftz, &[a, b], |x| i.fmul(x[0], x[1]));
    let scale_if =
        |outside, factor, otherwise| i.select(outside, i.float(Type::F32, factor), otherwise);
    if full || !ftz {
        let mut scale = i.float(Type::F32, 1.0);
        if full {
            scale =
                scale_if(i.fcmp(FloatCompare::Ogt, i.fabs(divisor), 2f64.powi(126)), 0.25, scale);
        }
        if !ftz {
            scale = scale_if(i.is_class(divisor, class::SUBNORMAL), 2f64.powi(24), scale);
        }
        (dividend, divisor) = (multiply(dividend, scale), multiply(divisor, scale));
    }
    i.write(0, ty, multiply(dividend, reciprocal(i, divisor, true)))
}
