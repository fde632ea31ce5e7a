//! Floating-point formulas, and the host's floating-point environment.
//!
//! Directed rounding and denormal flushing come from MXCSR, which the lowering sets around the
//! handlers that need it. Rust assumes the default environment, so that is sound only because each
//! handler is reached through a function pointer and has no constant operands to fold.

use std::arch::asm;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Bits of the MODE register.
pub mod mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    /// VGPR indexing is on.
    pub const INDEXING: u32 = 1 << 27;
}

/// A value of MXCSR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Environment(pub u32);

impl Environment {
    /// Round to nearest, keep denormals, raise no exception.
    pub const DEFAULT: Environment = Environment(0x1f80);

    /// From a rounding field and a denormal field of the MODE register.
    pub fn new(rounding: u32, denormals: u32) -> Environment {
        let rounding = [0, 2, 1, 3][rounding as usize & 3] << 13;
        let flush_inputs = (!denormals & 1) << 6;
        let flush_results = (!denormals & 2) << 14;
        Environment(Self::DEFAULT.0 | rounding | flush_inputs | flush_results)
    }

    pub fn current() -> Environment {
        let mut bits = 0u32;
        // SAFETY: it stores four bytes in a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack)) };
        Environment(bits)
    }

    pub fn install(self) {
        // SAFETY: the value is a valid MXCSR; the module's header says who may see it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack, readonly)) };
    }
}

pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const FRACTION_BITS: i32;
    const BIAS: i32;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    /// What invalid operations give.
    const INVALID: Self;
    const BELOW_ONE: Self;

    /// The biased exponent.
    fn exponent(self) -> i32;
    /// Two to a power in the normal range.
    fn power(exponent: i32) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
    fn is_nan(self) -> bool;
    fn is_negative(self) -> bool;
    fn is_signalling(self) -> bool;
    fn quiet(self) -> Self;
    /// A zero of the same sign in place of a denormal.
    fn flush(self) -> Self;
    /// Orders as numbers do, with -0 below +0.
    fn is_below(self, other: Self) -> bool;
    /// The same sign and fraction under another biased exponent.
    fn with_exponent(self, exponent: i32) -> Self;
}

macro_rules! floats {
    ($($float:ty, $bits:ty, $signed:ty;)*) => {$(
        impl Float for $float {
            const FRACTION_BITS: i32 = <$float>::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = <$float>::MAX_EXP - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = <$float>::INFINITY;
            const INVALID: Self = <$float>::from_bits(!0 << (Self::FRACTION_BITS - 1));
            const BELOW_ONE: Self = (1.0 as $float).next_down();

            #[inline(always)]
            fn exponent(self) -> i32 {
                (self.abs().to_bits() >> Self::FRACTION_BITS) as i32
            }
            #[inline(always)]
            fn power(exponent: i32) -> Self {
                Self::from_bits(((exponent + Self::BIAS) as $bits) << Self::FRACTION_BITS)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn floor(self) -> Self {
                self.floor()
            }
            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }
            #[inline(always)]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }
            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() != self.quiet().to_bits())
            }
            #[inline(always)]
            fn quiet(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::FRACTION_BITS - 1))
            }
            #[inline(always)]
            fn flush(self) -> Self {
                if self.exponent() == 0 { (0.0 as $float).copysign(self) } else { self }
            }
            #[inline(always)]
            fn is_below(self, other: Self) -> bool {
                let key = |bits: $signed| if bits < 0 { bits ^ <$signed>::MAX } else { bits };
                key(self.to_bits() as $signed) < key(other.to_bits() as $signed)
            }
            #[inline(always)]
            fn with_exponent(self, exponent: i32) -> Self {
                let rest = self.to_bits() & !<$float>::INFINITY.to_bits();
                Self::from_bits(rest | (exponent as $bits) << Self::FRACTION_BITS)
            }
        }
    )*};
}

floats! {
    f32, u32, i32;
    f64, u64, i64;
}

/// Minimum and maximum prefer a number to a NaN, except for a signalling NaN in IEEE mode.
#[inline(always)]
fn extremum<F: Float>(a: F, b: F, a_wins: bool, mode: u64) -> F {
    let ieee = mode as u32 & mode::IEEE != 0;
    let plain = if b.is_nan() | (!a.is_nan() & a_wins) { a } else { b };
    let or_b = if ieee & b.is_signalling() { b.quiet() } else { plain };
    if ieee & a.is_signalling() { a.quiet() } else { or_b }
}

#[inline(always)]
pub fn min<F: Float>(a: F, b: F, mode: u64) -> F {
    extremum(a, b, a.is_below(b), mode)
}

#[inline(always)]
pub fn max<F: Float>(a: F, b: F, mode: u64) -> F {
    extremum(a, b, b.is_below(a), mode)
}

/// IEEE 754-2019's `minimumNumber`, or its `maximumNumber`: any NaN loses to a number.
#[inline(always)]
pub fn number<const MAX: bool, F: Float>(a: F, b: F) -> F {
    let chosen = if MAX { max(a, b, 0) } else { min(a, b, 0) };
    if chosen.is_nan() { chosen.quiet() } else { chosen }
}

/// Its `minimum` or `maximum`: a NaN wins, and a signalling one first.
#[inline(always)]
pub fn propagating<const MAX: bool, F: Float>(a: F, b: F) -> F {
    let nan = if a.is_signalling() | (a.is_nan() & !b.is_signalling()) { a } else { b };
    if nan.is_nan() { nan.quiet() } else { number::<MAX, F>(a, b) }
}

/// The multiply-add that rounds its product too, and flushes whatever the mode.
#[inline(always)]
pub fn unfused(a: f32, b: f32, c: f32) -> f32 {
    ((a.flush() * b.flush()).flush() + c.flush()).flush()
}

/// The same in half precision.
#[inline(always)]
pub fn unfused_f16(a: f32, b: f32, c: f32) -> f32 {
    let flushed = |value: f32| widen(flush_f16(narrow(value)));
    let product = flushed(flushed(a) * flushed(b));
    flushed(round_to_odd(f64::from(product) + f64::from(flushed(c))))
}

#[inline(always)]
pub fn median(a: f32, b: f32, c: f32, mode: u64) -> f32 {
    let least = min(min(a, b, mode), c, mode);
    let middle = max(min(a, b, 0), min(max(a, b, 0), c, 0), 0);
    if a.is_nan() | b.is_nan() | c.is_nan() { least } else { middle }
}

/// The `clamp` modifier.
#[inline(always)]
pub fn clamp<F: Float>(a: F, mode: u64) -> F {
    let keep_nan = a.is_nan() & (mode as u32 & mode::DX10_CLAMP == 0);
    let positive = if keep_nan | (a > F::ZERO) { a } else { F::ZERO };
    if positive > F::ONE { F::ONE } else { positive }
}

/// The fractional part, which stays below `limit`'s successor, one.
#[inline(always)]
pub fn fract<F: Float>(a: F, limit: F) -> F {
    let fraction = a - a.floor();
    if fraction > limit { limit } else { fraction }
}

/// A fraction in [0.5, 1) and its exponent; zero, infinity and NaN pass through with exponent 0.
#[inline(always)]
pub fn frexp<F: Float>(a: F) -> (F, i32) {
    let boost = if a.exponent() == 0 { 64 } else { 0 };
    let normal = a * F::power(boost);
    if (a == F::ZERO) | (a.exponent() > 2 * F::BIAS) {
        (a, 0)
    } else {
        (normal.with_exponent(F::BIAS - 1), normal.exponent() - F::BIAS + 1 - boost)
    }
}

/// `a` times two to the `n`, rounded once.
#[inline(always)]
pub fn ldexp<F: Float>(a: F, n: i32) -> F {
    let (fraction, exponent) = frexp(a);
    let total = (exponent + n.clamp(-4096, 4096)).clamp(-F::BIAS - 64, F::BIAS + 64);
    // The first product is exact.
    fraction * F::power(total / 2) * F::power(total - total / 2)
}

/// Whether `mask` has the bit for the class of a number with these fields.
#[inline(always)]
fn in_class(
    mask: u32,
    negative: bool,
    top: bool,
    bottom: bool,
    fraction: bool,
    quiet: bool,
) -> bool {
    let size = if top {
        3
    } else if bottom {
        u32::from(fraction)
    } else {
        2
    };
    let number = if negative { 5 - size } else { 6 + size };
    mask >> if top & fraction { u32::from(quiet) } else { number } & 1 != 0
}

#[inline(always)]
pub fn class<F: Float>(a: F, mask: u32) -> bool {
    let fraction = a.with_exponent(F::BIAS).abs() != F::ONE;
    let (top, bottom) = (a.exponent() > 2 * F::BIAS, a.exponent() == 0);
    in_class(mask, a.is_negative(), top, bottom, fraction, !a.is_signalling())
}

#[inline(always)]
pub fn class_f16(a: u32, mask: u32) -> bool {
    let exponent = a >> 10 & 31;
    in_class(mask, a & 0x8000 != 0, exponent == 31, exponent == 0, a & 0x3ff != 0, a & 0x200 != 0)
}

/// The low 16 bits, as a half-precision number. A signalling NaN stays one.
#[inline(always)]
pub fn widen(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let denormal = (magnitude as i32 as f32 * f32::power(-24)).to_bits();
    let rebias = if magnitude >= 0x7c00 { 224 << 23 } else { 112 << 23 };
    let bits = if magnitude < 0x400 { denormal } else { (magnitude << 13) + rebias };
    f32::from_bits(bits | (half & 0x8000) << 16)
}

/// To half precision, in the current rounding mode.
#[inline(always)]
pub fn narrow(a: f32) -> u32 {
    const SMALLEST_NORMAL: u32 = 0x3880_0000;
    let (sign, magnitude) = (a.to_bits() & 1 << 31, a.abs().to_bits());
    // Anything larger rounds as this does: to infinity, or to the largest number.
    let bounded = magnitude.min(0x477f_ffff);
    let exponent = (bounded & 0x7f80_0000).max(SMALLEST_NORMAL);
    // Adding a number 2^13 times as large makes the host round away the bits that do not fit.
    let sum = f32::from_bits(sign | bounded) + f32::from_bits(sign | (exponent + (13 << 23)));
    let finite = ((exponent - SMALLEST_NORMAL) >> 13) + (sum.to_bits() & 0x7f_ffff);
    let special = 0x7c00 | u32::from(a.is_nan()) << 9 | magnitude >> 13 & 0x3ff;
    sign >> 16 | if magnitude >= 0x7f80_0000 { special } else { finite }
}

/// To half precision, towards zero.
#[inline(always)]
pub fn narrow_towards_zero(a: f32) -> u32 {
    let nearest = narrow(a);
    nearest - u32::from(widen(nearest).abs() > a.abs())
}

#[inline(always)]
pub fn flush_f16(half: u32) -> u32 {
    if half & 0x7c00 == 0 { half & 0x8000 } else { half }
}

/// To single precision, with an odd last bit if inexact, so that a second rounding does no harm.
#[inline(always)]
pub fn round_to_odd(a: f64) -> f32 {
    let rounded = a as f32;
    let (size, wanted) = (f64::from(rounded).abs(), a.abs());
    let inexact = (size > wanted) | (size < wanted);
    f32::from_bits((rounded.to_bits() - u32::from(size > wanted)) | u32::from(inexact))
}

/// A dot product as two fused multiply-adds.
#[inline(always)]
pub fn fused_dot2(a: u32, b: u32, c: f32) -> f32 {
    widen(a >> 16).mul_add(widen(b >> 16), widen(a).mul_add(widen(b), c))
}

/// The same, with no subnormal among its operands or its result.
#[inline(always)]
pub fn flushed_dot2(a: u32, b: u32, c: f32) -> f32 {
    let flushed = |pair: u32| flush_f16(pair & 0xffff) | flush_f16(pair >> 16) << 16;
    fused_dot2(flushed(a), flushed(b), c.flush()).flush()
}

/// DirectX 9's multiply-add, in which zero times anything is zero.
pub fn legacy_fma(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 + c } else { a.mul_add(b, c) }
}

/// Truncates and saturates; NaN gives 0. Unlike `as`, it vectorises.
#[inline(always)]
pub fn to_i32(a: f32) -> i32 {
    let fits = a.abs() < 2_147_483_648.0;
    // SAFETY: the operand is within the range of `i32`.
    let exact = unsafe { (if fits { a } else { 0.0 }).to_int_unchecked() };
    if fits | a.is_nan() { exact } else { i32::MAX ^ (a.to_bits() as i32 >> 31) }
}

/// As [`to_i32`].
#[inline(always)]
pub fn to_u32(a: f32) -> u32 {
    let too_large = a >= 4_294_967_296.0;
    // SAFETY: the operand is within the range of `u32`.
    let exact = unsafe { (if (a > 0.0) & !too_large { a } else { 0.0 }).to_int_unchecked() };
    if too_large { u32::MAX } else { exact }
}

/// Rounds once, and unlike `as` gives +0 for zero in every rounding mode.
#[inline(always)]
pub fn from_u32(a: u32) -> f32 {
    f32::from((a >> 16) as u16).mul_add(65536.0, f32::from(a as u16))
}

pub fn signed_normalised(a: f32) -> u32 {
    (f64::from(a).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i32 as u32
}

pub fn unsigned_normalised(a: f32) -> u32 {
    (f64::from(a).clamp(0.0, 1.0) * 65535.0).round_ties_even() as u32
}

/// A cube map's face, S and T coordinates, and twice the major axis.
pub fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    #[test]
    fn every_half_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (widen(bits.into()), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        }
    }

    #[test]
    fn narrowing_rounds_to_nearest_even() {
        for top in 0..1u32 << 20 {
            for bits in [top << 12, top << 12 | 1, top << 12 | 0xfff] {
                let value = f32::from_bits(bits);
                assert_eq!(narrow(value), u32::from(f16::from_f32(value).to_bits()), "{bits:#x}");
            }
        }
    }
}
