//! The Open Compute Project's 8-bit floats: FP8 (E4M3, which has no infinity) and BF8 (E5M2).

use super::float::{self, Float, mode};
use super::integer::Wide;

/// The low byte, as a single-precision number.
#[inline(always)]
pub fn widen<const BF8: bool>(byte: u32) -> f32 {
    let value = match BF8 {
        true => float::widen(byte << 8),
        // As a half, its exponent has a bias that is 8 too large.
        false => float::widen((byte & 0x80) << 8 | (byte & 0x7f) << 7) * 256.0,
    };
    let is_nan = if BF8 { value.is_nan() } else { byte & 0x7f == 0x7f };
    if is_nan { f32::INVALID } else { value }
}

#[inline(always)]
pub fn widen_pair<const BF8: bool>(bytes: u32) -> Wide {
    Wide { low: widen::<BF8>(bytes).to_bits(), high: widen::<BF8>(bytes >> 8).to_bits() }
}

/// Rounds to nearest, or down after adding the top bits of `random` to those that do not fit. With
/// FP16_OVFL, a finite number stays finite. The host must round to nearest.
#[inline(always)]
pub fn narrow<const BF8: bool>(a: f32, random: Option<u32>, mode: u64) -> u32 {
    let (fraction, least, beyond, nan) =
        if BF8 { (2, -14, 0x7c, 0xfe) } else { (3, -6, 0x7f, 0xff) };
    let exponent = (a.exponent() - f32::BIAS).clamp(least, 20);
    // The magnitude, in units of the result's last place.
    let units = (a.abs() * f32::power(fraction - exponent)).min(64.0);
    let dropped = f32::FRACTION_BITS - fraction;
    let rounded = match random {
        None => float::to_u32(units.round_ties_even()),
        Some(random) => {
            (float::to_u32(units * f32::power(dropped)) + (random >> (32 - dropped))) >> dropped
        }
    };
    let saturates = (mode as u32 & mode::FP16_OVERFLOW != 0) & a.is_finite();
    let magnitude = (((exponent - least) as u32) << fraction) + rounded;
    let bits = a.to_bits() >> 24 & 0x80 | magnitude.min(beyond - u32::from(saturates));
    if a.is_nan() { nan } else { bits }
}

#[inline(always)]
pub fn narrow_pair<const BF8: bool>(low: f32, high: f32, mode: u64) -> u32 {
    narrow::<BF8>(low, None, mode) | narrow::<BF8>(high, None, mode) << 8
}
