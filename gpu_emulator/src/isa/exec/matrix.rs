//! RDNA3's WMMA: D = A x B + C on 16x16 matrices, whatever EXEC holds.
//!
//! Lane `i` holds row `i` of A and column `i` of B, and every further group of 16 lanes repeats
//! them. With `g` such groups, register `r` of C and D holds row `g * r + lane / 16`.

use super::dot::{self, Extremes, Factors};
use super::float::{Float, narrow, widen};
use super::integer;
use super::simd::{self, kernel};
use crate::isa::FaultKind;
use crate::isa::wave::{Handler, Op, Row, Shared, Step, TEMPORARY_ROWS, Wave, lanes_of, vgpr_row};

/// The modifiers, which go in `k[0]`.
pub mod option {
    /// Three bits, for A, B and C: negate the low halves, or for integers, treat as signed.
    pub const NEG_LO: u32 = 0;
    /// Three bits: negate the high halves of A and B; take C's absolute value.
    pub const NEG_HI: u32 = 3;
    /// A 16-bit C and D are in the high halves.
    pub const HIGH: u32 = 6;
    pub const CLAMP: u32 = 7;
}

pub(super) fn has(op: &Op, bit: u32) -> bool {
    op.k[0] >> bit & 1 != 0
}

/// The registers of A or B, checked to be the same in every group of lanes.
#[inline(always)]
fn operand<const N: usize>(
    wave: &Wave,
    shared: &Shared,
    first: u16,
) -> Result<[Row; N], Box<FaultKind>> {
    let rows: [Row; N] = std::array::from_fn(|index| *wave.row(first + index as u16));
    let upper = first + vgpr_row(0, (shared.config.wave_size / 64) as u8) - vgpr_row(0, 0);
    let mut is_repeated = true;
    for (row, index) in rows.iter().zip(0..) {
        is_repeated &= simd::repeats_halves(row, wave.row(upper + index));
    }
    match is_repeated {
        true => Ok(rows),
        false => Err(FaultKind::Hazard("WMMA's A or B differs between groups of 16 lanes").into()),
    }
}

/// Calls `update` with each row of C, the matrix row of its first 16 lanes, and the old row of D.
#[inline(always)]
fn accumulate(
    wave: &mut Wave,
    shared: &Shared,
    op: &Op,
    update: impl Fn(&Row, usize, &Row) -> Row,
) {
    let halves = (shared.config.wave_size / 32) as u16;
    let place = |first: u16, index: u16| match first {
        // A constant fills one temporary row.
        ..TEMPORARY_ROWS => first,
        _ => first + vgpr_row(index / halves, (index % halves) as u8) - vgpr_row(0, 0),
    };
    let mut results = [Row::default(); 8];
    for (result, index) in results.iter_mut().zip(0..) {
        let (c, d) = (wave.row(place(op.src[2], index)), wave.row(place(op.dst, index)));
        *result = update(c, 2 * usize::from(index), d);
    }
    for (result, index) in results.iter().zip(0..) {
        *wave.row_mut(place(op.dst, index)) = *result;
    }
}

/// The two values of `a` that the two groups of lanes multiply by.
#[inline(always)]
fn spread(a: &Row, row: usize) -> Row {
    simd::select(0xffff, &Row::splat(a[row % 16]), &Row::splat(a[(row + 1) % 16]))
}

/// The words of A and of B, negated as the modifiers ask.
#[inline(always)]
fn float_operands(wave: &Wave, shared: &Shared, op: &Op) -> Result<[[Row; 8]; 2], Box<FaultKind>> {
    let mut both = [operand(wave, shared, op.src[0])?, operand(wave, shared, op.src[1])?];
    for (rows, source) in both.iter_mut().zip(0..) {
        let flips = sign(op, option::NEG_LO + source) >> 16 | sign(op, option::NEG_HI + source);
        for row in rows {
            *row = Row::from_fn(|lane| row[lane] ^ flips);
        }
    }
    Ok(both)
}

#[inline(always)]
fn sign(op: &Op, bit: u32) -> u32 {
    u32::from(has(op, bit)) << 31
}

/// An element of C whose sign is its top bit, as the modifiers leave it.
#[inline(always)]
pub(super) fn modified(op: &Op, c: u32) -> u32 {
    c & !sign(op, option::NEG_HI + 2) ^ sign(op, option::NEG_LO + 2)
}

/// The pairs of words that make the element in this lane, of the register that starts with `row`.
fn words([a, b]: &[[Row; 8]; 2], row: usize, lane: usize) -> impl Iterator<Item = (u32, u32)> {
    a.iter().zip(b).map(move |(a, b)| (a[(row + lane / 16) % 16], b[lane]))
}

#[inline(always)]
fn factors<const BRAIN: bool>(operands: &[[Row; 8]; 2]) -> [[[Factors; 2]; 8]; 2] {
    let mut factors = [[[Factors::default(); 2]; 8]; 2];
    for (pair, row) in factors.as_flattened_mut().iter_mut().zip(operands.as_flattened()) {
        let high = Row::from_fn(|lane| row[lane] >> 16);
        *pair = [Factors::new::<BRAIN>(row), Factors::new::<BRAIN>(&high)];
    }
    factors
}

/// With C and D in single precision.
#[inline(always)]
fn single<const BRAIN: bool>(wave: &mut Wave, shared: &Shared, op: &Op) -> Step {
    let operands = float_operands(wave, shared, op)?;
    let [a, b] = &factors::<BRAIN>(&operands);
    let (of_rows, of_columns) = (Extremes::of(a.as_flattened()), Extremes::of(b.as_flattened()));
    let number = f32::from_bits;
    accumulate(
        wave,
        shared,
        op,
        #[inline(always)]
        |c, row, _| {
            let c = Row::from_fn(|lane| number(modified(op, c[lane])).flush().to_bits());
            let mut sums = c;
            for ([low, high], b) in a.iter().zip(b) {
                let pair = [spread_factors(low, row), spread_factors(high, row)];
                sums = dot::add_rows(&pair, b, &sums);
            }
            // Ordinary products change neither an infinity nor a NaN.
            let is_finite = simd::mask(|lane| number(c[lane]).is_finite());
            let quiet = |c: f32| if c.is_nan() { c.quiet() } else { c };
            let kept = Row::from_fn(|lane| quiet(number(c[lane])).to_bits());
            let mut sums = simd::select(is_finite, &sums, &kept);
            let (least, greatest) = (spread(&of_rows.least, row), spread(&of_rows.greatest, row));
            for lane in lanes_of(!dot::ordinary(&Extremes { least, greatest }, &of_columns, &c)) {
                let add = |sum, (a, b)| dot::add_to_single::<BRAIN>(a, b, sum);
                sums[lane] = words(&operands, row, lane).fold(number(c[lane]), add).to_bits();
            }
            sums
        },
    );
    Ok(())
}

#[inline(always)]
fn spread_factors(a: &Factors, row: usize) -> Factors {
    Factors { values: spread(&a.values, row), grids: spread(&a.grids, row) }
}

/// With C and D in 16 bits, to which the sum is narrowed after every pair of products.
#[inline(always)]
fn short<const BRAIN: bool>(wave: &mut Wave, shared: &Shared, op: &Op) -> Step {
    let operands = float_operands(wave, shared, op)?;
    let [a, b] = &factors::<BRAIN>(&operands);
    let (of_rows, of_columns) = (Extremes::of(a.as_flattened()), Extremes::of(b.as_flattened()));
    let shift = 16 * u32::from(has(op, option::HIGH));
    let add = |sum, (a, b)| match BRAIN {
        true => dot::add_to_brain(a, b, sum),
        false => narrow(dot::add_to_half(a, b, widen(sum))),
    };
    accumulate(
        wave,
        shared,
        op,
        #[inline(always)]
        |c, row, old| {
            let c = Row::from_fn(|lane| modified(op, c[lane] >> shift << 16) >> 16);
            let (mut sums, mut slow) = (c, u32::MAX);
            if !BRAIN {
                // The greatest magnitude met, which shows whether all was finite.
                let mut peak = spread(&of_rows.greatest, row);
                peak = Row::from_fn(|lane| peak[lane].max(of_columns.greatest[lane]));
                sums = simd::widen(&c);
                for ([low, high], b) in a.iter().zip(b) {
                    peak = Row::from_fn(|lane| peak[lane].max(sums[lane] << 1 >> 1));
                    let pair = [spread_factors(low, row), spread_factors(high, row)];
                    sums = dot::add_half_rows(&pair, b, &sums);
                }
                sums = simd::narrow(&sums);
                slow = simd::mask(|lane| !f32::from_bits(peak[lane]).is_finite());
            }
            for lane in lanes_of(slow) {
                sums[lane] = words(&operands, row, lane).fold(c[lane], add);
            }
            Row::from_fn(|lane| old[lane] & !(0xffff << shift) | sums[lane] << shift)
        },
    );
    Ok(())
}

#[inline(always)]
fn integer<const BITS: u32, const N: usize>(wave: &mut Wave, shared: &Shared, op: &Op) -> Step {
    let a = operand::<N>(wave, shared, op.src[0])?;
    let b = operand::<N>(wave, shared, op.src[1])?;
    let (signs, clamp) = (op.k[0] >> option::NEG_LO, has(op, option::CLAMP));
    accumulate(
        wave,
        shared,
        op,
        #[inline(always)]
        |c, row, _| {
            let mut sum = Row::default();
            for (a, b) in a.iter().zip(&b) {
                let a = spread(a, row);
                sum = Row::from_fn(|i| {
                    sum[i].wrapping_add_signed(integer::dot::<BITS>(a[i], b[i], signs))
                });
            }
            Row::from_fn(|lane| {
                let (c, sum) = (c[lane] as i32, sum[lane] as i32);
                (if clamp { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32
            })
        },
    );
    Ok(())
}

pub const F16: Handler = kernel!(|wave, shared, op| single::<false>(wave, shared, op));
pub const BF16: Handler = kernel!(|wave, shared, op| single::<true>(wave, shared, op));
pub const SHORT_F16: Handler = kernel!(|wave, shared, op| short::<false>(wave, shared, op));
pub const SHORT_BF16: Handler = kernel!(|wave, shared, op| short::<true>(wave, shared, op));
pub const INT8: Handler = kernel!(|wave, shared, op| integer::<8, 4>(wave, shared, op));
pub const INT4: Handler = kernel!(|wave, shared, op| integer::<4, 2>(wave, shared, op));
