//! RDNA4's WMMA: D = A x B + C on 16x16 matrices, whatever EXEC holds.
//!
//! Within a group of 16 lanes, lane `i` has part of row `i` of A, and of column `i` of B, C and D.
//! The parts are laid out as AMD's matrix instruction calculator gives them.

use super::dot4::{self, Factor, Number};
use super::matrix::{has, modified, option};
use super::simd::kernel;
use crate::isa::wave::{Handler, Op, Shared, Step, TEMPORARY_ROWS, Wave};

/// One element for each lane of a group.
type Line = [u32; 16];

/// Where a line of elements lies: in which group of lanes, and at which bit of their registers.
#[derive(Clone, Copy)]
struct Spot {
    group: usize,
    bit: usize,
}

impl Spot {
    /// Of line `index` among `count` that have so many bits each.
    #[inline(always)]
    fn new(shared: &Shared, index: usize, count: usize, bits: usize) -> Spot {
        // Each of two groups has half of the lines. A wave64 gives the second half of those to
        // two more groups, unless they would not fill a register.
        let (group, within) = (index / (count / 2), index % (count / 2));
        match shared.config.wave_size == 64 && count * bits >= 128 {
            true => {
                Spot { group: group + 2 * (within / (count / 4)), bit: within % (count / 4) * bits }
            }
            false => Spot { group, bit: within * bits },
        }
    }

    /// Of the factors at `k`. Those of 16 bits alternate between the groups, four at a time.
    #[inline(always)]
    fn of_factors(shared: &Shared, k: usize, count: usize, bits: usize) -> Spot {
        let index = if bits == 16 { k & 3 | (k & 4) << 1 | (k & 8) >> 1 } else { k };
        Spot::new(shared, index, count, bits)
    }

    #[inline(always)]
    fn lanes(self, wave: &mut Wave, first: u16) -> &mut [u32] {
        let row = match first + (self.bit / 32) as u16 {
            // A constant fills one temporary row.
            _ if first < TEMPORARY_ROWS => first,
            row if self.group < 2 => row,
            row => Wave::upper_row(row),
        };
        &mut wave.row_mut(row)[self.group % 2 * 16..][..16]
    }

    /// The elements, in the low bits.
    #[inline(always)]
    fn read(self, wave: &mut Wave, first: u16) -> Line {
        let (lanes, mut line) = (self.lanes(wave, first), [0; 16]);
        line.iter_mut().zip(lanes).for_each(|(element, word)| *element = *word >> (self.bit % 32));
        line
    }
}

/// Calls `update` with each row of C, whose elements have so many bits, and makes D of the results.
#[inline(always)]
fn accumulate(
    wave: &mut Wave,
    shared: &Shared,
    op: &Op,
    bits: usize,
    update: impl Fn(usize, &mut Line),
) {
    let mut rows = [[0; 16]; 16];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = Spot::new(shared, index, 16, bits).read(wave, op.src[2]);
        update(index, row);
    }
    for (index, row) in rows.iter().enumerate() {
        let spot = Spot::new(shared, index, 16, bits);
        let (shift, mask) = (spot.bit % 32, u32::MAX >> (32 - bits));
        for (word, element) in spot.lanes(wave, op.dst).iter_mut().zip(row) {
            *word = *word & !(mask << shift) | (element & mask) << shift;
        }
    }
}

/// The factors of A or B, by `k` and then by lane.
struct Factors {
    values: [[f64; 16]; 16],
    grids: [[f64; 16]; 16],
}

impl Factors {
    #[inline(always)]
    fn new(wave: &mut Wave, shared: &Shared, op: &Op, source: usize, number: Number) -> Factors {
        let mut factors = Factors { values: [[0.0; 16]; 16], grids: [[0.0; 16]; 16] };
        for k in 0..16 {
            let negation = if k % 2 == 0 { option::NEG_LO } else { option::NEG_HI };
            let flip = u32::from(number.bits() == 16 && has(op, negation + source as u32)) << 15;
            let line = Spot::of_factors(shared, k, 16, number.bits()).read(wave, op.src[source]);
            for (lane, bits) in line.into_iter().enumerate() {
                let Factor { value, grid } = Factor::new(number, bits ^ flip);
                (factors.values[k][lane], factors.grids[k][lane]) = (value, grid);
            }
        }
        factors
    }

    #[inline(always)]
    fn are_finite(&self) -> bool {
        self.values.as_flattened().iter().fold(true, |all, value| all & value.is_finite())
    }

    /// The four from `k` on.
    #[inline(always)]
    fn four(&self, k: usize, lane: usize) -> [Factor; 4] {
        let at = |k: usize| Factor { value: self.values[k][lane], grid: self.grids[k][lane] };
        [at(k), at(k + 1), at(k + 2), at(k + 3)]
    }
}

#[inline(always)]
fn float(wave: &mut Wave, shared: &Shared, op: &Op, [a, b, sums]: [Number; 3]) -> Step {
    let (a, b) = (Factors::new(wave, shared, op, 0, a), Factors::new(wave, shared, op, 1, b));
    let (are_finite, spare) = (a.are_finite() & b.are_finite(), 32 - sums.bits());
    accumulate(
        wave,
        shared,
        op,
        sums.bits(),
        #[inline(always)]
        |row, line| {
            let mut totals = [0.0; 16];
            for (total, &c) in totals.iter_mut().zip(&*line) {
                *total = sums.value(modified(op, c << spare) >> spare);
            }
            for k in [0, 4, 8, 12] {
                let own = a.four(k, row);
                if are_finite {
                    for (lane, total) in totals.iter_mut().enumerate() {
                        *total = dot4::add_finite(sums, own, b.four(k, lane), *total);
                    }
                } else {
                    for (lane, total) in totals.iter_mut().enumerate() {
                        *total = dot4::add(sums, own, b.four(k, lane), *total);
                    }
                }
            }
            for (d, total) in line.iter_mut().zip(totals) {
                *d = sums.encode(total);
            }
        },
    );
    Ok(())
}

#[inline(always)]
fn integer<const BITS: usize, const K: usize>(wave: &mut Wave, shared: &Shared, op: &Op) -> Step {
    let mut factors = [[[0i32; 16]; K]; 2];
    for (source, lines) in factors.iter_mut().enumerate() {
        let bias = i32::from(has(op, option::NEG_LO + source as u32)) << (BITS - 1);
        for (k, line) in lines.iter_mut().enumerate() {
            let words = Spot::of_factors(shared, k, K, BITS).read(wave, op.src[source]);
            for (factor, word) in line.iter_mut().zip(words) {
                *factor = ((word & ((1 << BITS) - 1)) as i32 ^ bias) - bias;
            }
        }
    }
    let ([a, b], clamp) = (&factors, has(op, option::CLAMP));
    accumulate(
        wave,
        shared,
        op,
        32,
        #[inline(always)]
        |row, line| {
            let mut sums = [0; 16];
            for (a, b) in a.iter().zip(b) {
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a[row] * b);
            }
            for (d, sum) in line.iter_mut().zip(sums) {
                let c = *d as i32;
                *d = (if clamp { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32;
            }
        },
    );
    Ok(())
}

/// A handler for these formats of A, of B, and of C and D.
macro_rules! floats {
    ($($number:ident),*) => {
        kernel!(|wave, shared, op| float(wave, shared, op, [$(Number::$number),*]))
    };
}

pub const F16: Handler = floats!(Half, Half, Single);
pub const BF16: Handler = floats!(Brain, Brain, Single);
pub const SHORT_F16: Handler = floats!(Half, Half, Half);
pub const SHORT_BF16: Handler = floats!(Brain, Brain, Brain);
pub const FP8_FP8: Handler = floats!(Fp8, Fp8, Single);
pub const FP8_BF8: Handler = floats!(Fp8, Bf8, Single);
pub const BF8_FP8: Handler = floats!(Bf8, Fp8, Single);
pub const BF8_BF8: Handler = floats!(Bf8, Bf8, Single);
pub const INT8: Handler = kernel!(|wave, shared, op| integer::<8, 16>(wave, shared, op));
pub const INT4: Handler = kernel!(|wave, shared, op| integer::<4, 16>(wave, shared, op));
pub const LONG_INT4: Handler = kernel!(|wave, shared, op| integer::<4, 32>(wave, shared, op));
