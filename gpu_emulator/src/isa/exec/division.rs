//! The three helpers of correctly rounded division.
//!
//! The manual's pseudo-code for them does not add up: it scales by 2^64 and undoes that by 2^32,
//! and only ever upwards. These follow its cases, with the factors that make the documented
//! sequence give IEEE's quotient.

use super::float::Float;

/// The exponent of the scale factor, and the gap between exponents that risks overflow.
#[inline(always)]
fn limits<F: Float>() -> (i32, i32) {
    if F::BIAS == 127 { (64, 96) } else { (128, 768) }
}

/// Scales `value`, which is one of the two others. The flag says that the quotient is scaled.
#[inline(always)]
pub fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let (step, gap) = limits::<F>();
    let large = F::power(F::BIAS - 1);
    let huge_quotient = numerator.exponent() - denominator.exponent() >= gap;
    let tiny_quotient = numerator.abs() * large < denominator.abs();
    let tiny_reciprocal = denominator.abs() > large;
    let only = |which: F, step| if value == which { step } else { 0 };
    let (exponent, flag) = if huge_quotient {
        (only(denominator, step), true)
    } else if denominator.exponent() == 0 {
        (step, false)
    } else if tiny_reciprocal {
        (if tiny_quotient { only(denominator, -step) } else { -step }, tiny_quotient)
    } else if tiny_quotient {
        (only(numerator, step), true)
    } else {
        (if numerator.exponent() <= F::FRACTION_BITS + 1 { step } else { 0 }, false)
    };
    let zero = (numerator == F::ZERO) | (denominator == F::ZERO);
    (if zero { F::INVALID } else { value * F::power(exponent) }, flag & !zero)
}

/// A multiply-add that undoes [`scale`] if `scaled`, and still rounds only once.
#[inline(always)]
pub fn fmas<F: Float>(a: F, b: F, c: F, scaled: bool) -> F {
    if scaled { unscale(a, b, c) } else { a.fma(b, c) }
}

#[cold]
fn unscale<F: Float>(a: F, b: F, c: F) -> F {
    let (step, _) = limits::<F>();
    let sum = a.fma(b, c);
    if c.exponent() >= F::BIAS {
        return sum * F::power(step);
    }
    let result = sum * F::power(-step);
    // Rounding twice goes wrong only if the first lands halfway between two denormals.
    let lost = sum - result * F::power(step);
    let halfway = lost.abs() == F::power(step - F::BIAS - F::FRACTION_BITS);
    let error = a.fma(b, c - sum);
    let beyond = error != F::ZERO && error.is_negative() == lost.is_negative();
    if halfway && beyond { (sum + lost) * F::power(-step) } else { result }
}

/// Gives the special cases their results, and the quotient its sign.
#[inline(always)]
pub fn fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let underflow = numerator.exponent() - denominator.exponent() < -F::BIAS - F::FRACTION_BITS;
    let size = if (bottom == F::ZERO) | (top == F::INFINITY) {
        F::INFINITY
    } else if (bottom == F::INFINITY) | (top == F::ZERO) | underflow {
        F::ZERO
    } else if quotient.is_nan() {
        F::INFINITY
    } else {
        quotient.abs()
    };
    if numerator.is_nan() {
        numerator.quiet()
    } else if denominator.is_nan() {
        denominator.quiet()
    } else if (top == bottom) & ((top == F::ZERO) | (top == F::INFINITY)) {
        F::INVALID
    } else if numerator.is_negative() != denominator.is_negative() {
        -size
    } else {
        size
    }
}
