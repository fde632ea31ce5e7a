//! WMMA: D = A x B + C on 16x16 matrices, whatever EXEC holds.
//!
//! Lane `i` holds row `i` of A and column `i` of B, and every further group of 16 lanes repeats
//! them. With `g` such groups, register `r` of C and D holds row `g * r + lane / 16`.

use super::float::{narrow, narrow_bf16, widen};
use super::integer::dot;
use super::simd::{self, kernel};
use crate::isa::FaultKind;
use crate::isa::wave::{Handler, Op, Row, Shared, Step, TEMPORARY_ROWS, Wave, vgpr_row};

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

fn has(op: &Op, bit: u32) -> bool {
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
    let repeated =
        |(row, index): (&Row, u16)| row[..16] == row[16..] && row == wave.row(upper + index);
    match rows.iter().zip(0..).all(repeated) {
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

#[inline(always)]
fn float<const BRAIN: bool>(wave: &mut Wave, shared: &Shared, op: &Op, short: bool) -> Step {
    let to_f32 = |half: u32| if BRAIN { half << 16 } else { widen(half).to_bits() };
    let sign = |bit| u32::from(has(op, bit)) << 31;
    let mut factors = [[Row::default(); 16]; 2];
    for (factor, source) in factors.iter_mut().zip(0..) {
        let rows = operand::<8>(wave, shared, op.src[source as usize])?;
        for (k, row) in factor.iter_mut().enumerate() {
            let negate = sign(source + if k % 2 == 0 { option::NEG_LO } else { option::NEG_HI });
            *row = Row::from_fn(|lane| to_f32(rows[k / 2][lane] >> (k % 2 * 16)) ^ negate);
        }
    }
    let [a, b] = &factors;
    let shift = 16 * u32::from(has(op, option::HIGH));
    let (clear, negate) = (sign(option::NEG_HI + 2), sign(option::NEG_LO + 2));
    accumulate(
        wave,
        shared,
        op,
        #[inline(always)]
        |c, row, old| {
            let c = if short { Row::from_fn(|lane| to_f32(c[lane] >> shift)) } else { *c };
            let mut sum = Row::from_fn(|lane| c[lane] & !clear ^ negate);
            for (a, b) in a.iter().zip(b) {
                let a = spread(a, row);
                let number = f32::from_bits;
                sum =
                    Row::from_fn(|i| number(a[i]).mul_add(number(b[i]), number(sum[i])).to_bits());
            }
            if !short {
                return sum;
            }
            Row::from_fn(|lane| {
                let sum = f32::from_bits(sum[lane]);
                let half = if BRAIN { narrow_bf16(sum) } else { narrow(sum) };
                old[lane] & !(0xffff << shift) | half << shift
            })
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
                sum = Row::from_fn(|i| sum[i].wrapping_add_signed(dot::<BITS>(a[i], b[i], signs)));
            }
            Row::from_fn(|lane| {
                let (c, sum) = (c[lane] as i32, sum[lane] as i32);
                (if clamp { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32
            })
        },
    );
    Ok(())
}

/// `k[1]` says whether C and D have 16 bits.
pub const F16: Handler = kernel!(|wave, shared, op| float::<false>(wave, shared, op, op.k[1] != 0));
pub const BF16: Handler = kernel!(|wave, shared, op| float::<true>(wave, shared, op, op.k[1] != 0));
pub const INT8: Handler = kernel!(|wave, shared, op| integer::<8, 4>(wave, shared, op));
pub const INT4: Handler = kernel!(|wave, shared, op| integer::<4, 2>(wave, shared, op));
