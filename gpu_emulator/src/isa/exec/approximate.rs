//! Instructions whose results the manual only bounds.
//!
//! Each computes the true value in double precision and adds an error that depends on nothing but
//! the seed and the operand. In single precision that error is under half a unit in the last place
//! before rounding, so that the result is within the documented one unit, and exact results stay
//! exact. All formulas are free of calls and branches, so that they vectorise.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::float::{Float, frexp, ldexp};

/// A number in (-1, 1).
#[inline(always)]
fn noise(operand: u32, seed: u64) -> f64 {
    let mixed = (operand ^ seed as u32).wrapping_mul(0x9e37_79b1);
    f64::from((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) as i32) * (0.98 * f64::power(-31))
}

/// Rounds `exact`, a function of `operand`, with the seeded error.
#[inline(always)]
pub fn single(exact: f64, operand: f32, seed: u64) -> f32 {
    (exact * (1.0 + noise(operand.to_bits(), seed) * f64::power(-25))) as f32
}

/// A single-precision instruction that flushes denormals, whatever the mode.
#[inline(always)]
pub fn flushed(function: impl Fn(f64) -> f64, operand: f32, seed: u64) -> f32 {
    single(function(operand.flush().into()), operand, seed).flush()
}

/// Newton's iteration, and so division, needs the nearest reciprocal of a fraction of all ones.
#[inline(always)]
pub fn reciprocal(a: f32, seed: u64) -> f32 {
    let exact = 1.0 / f64::from(a.flush());
    let all_ones = a.to_bits() & 0x7f_ffff == 0x7f_ffff;
    (if all_ones { exact as f32 } else { single(exact, a, seed) }).flush()
}

/// Adds the error of a double-precision instruction: half of the documented 2^29 units. Operands
/// next to a power of two get none, as division and square root rely on that.
#[inline(always)]
pub fn double(exact: f64, operand: f64, seed: u64) -> f64 {
    let bits = operand.to_bits();
    let near_power = matches!(bits >> 28 & 0xff_ffff, 0 | 0xff_ffff);
    let error = noise((bits >> 28) as u32, seed) * f64::power(-25);
    exact * if near_power { 1.0 } else { 1.0 + error }
}

#[inline(always)]
pub fn inverse_root(x: f64) -> f64 {
    1.0 / x.sqrt()
}

/// The sum of `term(i) * x^i` for `i` below `N`.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let mut sum = 0.0;
    for term in terms.into_iter().rev() {
        sum = sum * x + term;
    }
    sum
}

/// The reciprocals of `first!`, `(first + step)!` and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut value, mut n) = ([0.0; N], 1.0, 0);
    while n < first + step * N {
        if n >= first && (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = value;
        }
        n += 1;
        value /= n as f64;
    }
    terms
}

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    /// Adding this leaves the nearest integer in the low bits.
    const SHIFTER: f64 = 1.5 * (1u64 << 52) as f64;
    let x = x.clamp(-200.0, 200.0);
    let shifted = x + SHIFTER;
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    polynomial((x - (shifted - SHIFTER)) * LN_2, const { inverse_factorials::<10>(0, 1) }) * scale
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let fraction = x.with_exponent(1023);
    let high = fraction > SQRT_2;
    let fraction = if high { fraction * 0.5 } else { fraction };
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let terms = [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0];
    let whole = f64::from(x.exponent() - 1023 + i32::from(high));
    let ordinary = whole + 2.0 * LOG2_E * ratio * polynomial(ratio * ratio, terms);
    let negative = if x == 0.0 { f64::NEG_INFINITY } else { f64::INVALID };
    if x <= 0.0 {
        negative
    } else if x < f64::INFINITY {
        ordinary
    } else {
        x
    }
}

/// The sine of an angle within a quarter turn of zero.
#[inline(always)]
fn small_sine(turns: f64) -> f64 {
    let angle = turns * TAU;
    angle * polynomial(-angle * angle, const { inverse_factorials::<8>(1, 2) })
}

#[inline(always)]
pub fn sine(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { small_sine(folded) }
}

#[inline(always)]
pub fn cosine(turns: f64) -> f64 {
    small_sine(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The binary fraction of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// `v_trig_preop_f64`: 53 bits of 2/pi, from the first that matters for `a`.
pub fn two_over_pi_segment(a: f64, segment: u32) -> f64 {
    let shift = (segment & 31) as i32 * 53 + (a.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(shift / 64) << 64 | word(shift / 64 + 1);
    let bits = (window << (shift % 64) >> 75) as u64;
    let scale = -53 - shift + if a.exponent() >= 1968 { 128 } else { 0 };
    // Bits that a denormal cannot hold are cut off, not rounded.
    let cut = (-1074 - scale).clamp(0, 63);
    let (fraction, exponent) = frexp((bits >> cut << cut) as f64);
    ldexp(fraction, exponent + scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_seeded_and_within_one_unit() {
        type Function = fn(f64) -> f64;
        let functions: [(Function, Function); 5] = [
            (exp2, f64::exp2),
            (log2, f64::log2),
            (f64::sqrt, f64::sqrt),
            (sine, |x| (x * TAU).sin()),
            (cosine, |x| (x * TAU).cos()),
        ];
        for (ours, exact) in functions {
            let mut differences = 0;
            for x in (0x3a00_0001..0x42f0_0000).step_by(4099).map(f32::from_bits) {
                let (result, exact) = (flushed(ours, x, 1), exact(x.into()));
                let (below, above) = (f64::from(result.next_down()), f64::from(result.next_up()));
                assert!(below < exact && exact < above || exact.abs() < 1e-9, "{x}");
                differences += u32::from(result != flushed(ours, x, 2));
            }
            assert!(differences > 1000);
        }
    }

    #[test]
    fn exact_results_stay_exact() {
        for seed in 0..100 {
            assert_eq!(reciprocal(4.0, seed), 0.25);
            assert_eq!(flushed(f64::sqrt, 9.0, seed), 3.0);
            assert_eq!(flushed(exp2, 0.0, seed), 1.0);
            assert_eq!(flushed(log2, 8.0, seed), 3.0);
            assert_eq!(flushed(cosine, 0.5, seed), -1.0);
            assert_eq!(flushed(sine, 0.5, seed), 0.0);
        }
    }
}
