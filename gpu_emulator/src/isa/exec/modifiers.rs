//! The steps before and after an instruction's own formula: selecting part of a register,
//! converting halves, and input and output modifiers.

use super::float::{self, Float, flush_f16};
use super::lanes::{lanes, write_lanes};
use super::simd::{self, kernel};
use crate::isa::wave::{Handler, Row};

/// Shifts left, shifts right with sign, and then applies two masks.
#[derive(Clone, Copy)]
pub struct Field {
    pub left: u32,
    pub right: u32,
    pub and: u32,
    /// For a source, bits to flip. For a destination, old bits to keep.
    pub other: u32,
}

impl Field {
    pub const WHOLE: Field = Field { left: 0, right: 0, and: u32::MAX, other: 0 };

    /// What [`EXTRACT`] makes of a value.
    pub fn of(self, value: u32) -> u32 {
        let [shifts, masks] = self.constants(0);
        extract(value, shifts, masks)
    }

    /// The constants of an operation, with some of [`half`]'s options.
    pub fn constants(self, options: u64) -> [u64; 2] {
        let shifts = u64::from(self.left | self.right << 8);
        [shifts | options, u64::from(self.and) | u64::from(self.other) << 32]
    }
}

/// Options of the conversions from and to half precision.
pub mod half {
    pub const FLUSH: u64 = 1 << 16;
    /// An overflow gives the largest number rather than infinity.
    pub const SATURATE: u64 = 1 << 17;
}

#[inline(always)]
fn shifted(value: u32, shifts: u64) -> u32 {
    (value.wrapping_shl(shifts as u32) as i32).wrapping_shr(shifts as u32 >> 8) as u32
}

#[inline(always)]
fn extract(value: u32, shifts: u64, masks: u64) -> u32 {
    shifted(value, shifts) & masks as u32 ^ (masks >> 32) as u32
}

#[inline(always)]
fn insert(value: u32, old: u32, shifts: u64, masks: u64) -> u32 {
    shifted(value, shifts) & masks as u32 | old & (masks >> 32) as u32
}

pub const MOVE: Handler = lanes!(|a: u32| a);
pub const EXTRACT: Handler = lanes!([shifts, masks] |a: u32| extract(a, shifts, masks));
pub const INSERT: Handler =
    lanes!([shifts, masks] |a: u32, old: u32| insert(a, old, shifts, masks));

/// [`EXTRACT`]s a half and widens it, making a signalling NaN quiet.
pub const WIDEN_QUIETLY: Handler = kernel!(|wave, _, op| {
    let source = wave.source(op, 0);
    let halves = Row::from_fn(|lane| extract(source[lane], op.k[0], op.k[1]));
    *wave.row_mut(op.dst) = simd::widen(&halves);
    Ok(())
});

pub const WIDEN: Handler = lanes!([options, masks] |a: u32| {
    let bits = extract(a, options, masks);
    float::widen(if options & half::FLUSH != 0 { flush_f16(bits) } else { bits })
});

/// [`NARROW`] with none of the options.
pub const NARROW_PLAINLY: Handler = kernel!(|wave, _, op| {
    let (halves, old) = (simd::narrow(&wave.source(op, 0)), wave.source(op, 1));
    write_lanes(
        wave,
        op,
        #[inline(always)]
        |lane| insert(halves[lane], old[lane], op.k[0], op.k[1]),
    );
    Ok(())
});

/// Narrows to a half and [`INSERT`]s it.
pub const NARROW: Handler = lanes!([options, masks] |a: f32, old: u32| {
    let bits = float::narrow(a);
    let overflowed = (bits & 0x7fff == 0x7c00) & a.is_finite();
    let bits = bits - u32::from(overflowed & (options & half::SATURATE != 0));
    insert(if options & half::FLUSH != 0 { flush_f16(bits) } else { bits }, old, options, masks)
});

/// Takes each half from the half that a shift in `k[0]` names, and flips the bits of `k[1]`.
pub const REPACK: Handler = lanes!([shifts, flips] |a: u32| {
    let [low, high] = [a.wrapping_shr(shifts as u32), a.wrapping_shr(shifts as u32 >> 8)];
    (low & 0xffff | high << 16) ^ flips as u32
});

/// Each is for single and for double precision.
pub const FLUSH: [Handler; 2] = [lanes!(|a: f32| a.flush()), lanes!(|a: f64| a.flush())];
pub const CLAMP: [Handler; 2] = [
    lanes!([mode, _] |a: f32| float::clamp(a, mode)),
    lanes!([mode, _] |a: f64| float::clamp(a, mode)),
];
/// The output modifier, whose exponent is `k[0]`. It turns -0 into +0.
pub const SCALE: [Handler; 2] = [
    lanes!([exponent, _] |a: f32| scale(a, exponent)),
    lanes!([exponent, _] |a: f64| scale(a, exponent)),
];

#[inline(always)]
fn scale<F: Float>(a: F, exponent: u64) -> F {
    let product = a * F::power(exponent as i32);
    if product == F::ZERO { F::ZERO } else { product }
}

pub const CLAMP_INTEGER: Handler = lanes!([low, high] |a: i32| a.max(low as i32).min(high as i32));
