//! CDNA's MFMA: D = A x B + C for one or more blocks of square matrices, whatever EXEC holds.
//!
//! For blocks of size `M`, lane `i + M * (block + BLOCKS * group)` holds some consecutive factors of
//! row `i` of A and of column `i` of B. The sums are laid out as AMD's matrix instruction calculator
//! gives them. Each group's products are added to the accumulator exactly, and then rounded.

use super::float::{Float, flush_f16, widen};
use crate::isa::wave::{LANES, Op, Shared, Step, TEMPORARY_ROWS, Wave};

/// A type of factor, with the type of its sums. Both are given by their bits.
pub trait Factor {
    const BITS: usize;
    /// The registers that one sum takes.
    const DWORDS: usize = 1;
    type Value: Copy + Default;

    /// `flushes` is the family's [`mfma_flushes`](crate::isa::InstructionSet).
    fn value(bits: u64, flushes: bool) -> Self::Value;
    fn add(
        products: impl Iterator<Item = (Self::Value, Self::Value)>,
        sum: u64,
        flushes: bool,
    ) -> u64;
}

macro_rules! short_floats {
    ($($name:ident: $value:expr;)*) => {$(
        pub struct $name;

        impl Factor for $name {
            const BITS: usize = 16;
            type Value = f64;

            #[inline(always)]
            fn value(bits: u64, flushes: bool) -> f64 {
                f64::from($value(bits as u32 & 0xffff, flushes))
            }

            #[inline(always)]
            fn add(products: impl Iterator<Item = (f64, f64)>, sum: u64, flushes: bool) -> u64 {
                let flush = |value: f32| if flushes { value.flush() } else { value };
                let products = products.fold(-0.0, |all, (a, b)| a.mul_add(b, all));
                flush((products + f64::from(flush(f32::from_bits(sum as u32)))) as f32).to_bits().into()
            }
        }
    )*};
}

short_floats! {
    Half: |bits, flushes| widen(if flushes { flush_f16(bits) } else { bits });
    Brain: |bits, flushes| if flushes { f32::from_bits(bits << 16).flush() } else { f32::from_bits(bits << 16) };
}

macro_rules! fused_floats {
    ($($name:ident: $float:ty, $bits:ty;)*) => {$(
        pub struct $name;

        impl Factor for $name {
            const BITS: usize = <$bits>::BITS as usize;
            const DWORDS: usize = Self::BITS / 32;
            type Value = $float;

            #[inline(always)]
            fn value(bits: u64, _: bool) -> $float {
                <$float>::from_bits(bits as $bits)
            }

            #[inline(always)]
            fn add(products: impl Iterator<Item = ($float, $float)>, sum: u64, _: bool) -> u64 {
                products.fold(Self::value(sum, false), |sum, (a, b)| a.mul_add(b, sum)).to_bits().into()
            }
        }
    )*};
}

fused_floats! {
    Single: f32, u32;
    Double: f64, u64;
}

pub struct Byte;

impl Factor for Byte {
    const BITS: usize = 8;
    type Value = i32;

    #[inline(always)]
    fn value(bits: u64, _: bool) -> i32 {
        (bits as i8).into()
    }

    #[inline(always)]
    fn add(products: impl Iterator<Item = (i32, i32)>, sum: u64, _: bool) -> u64 {
        products.fold(sum as u32, |sum, (a, b)| sum.wrapping_add_signed(a * b)).into()
    }
}

/// One or two registers from `first` on, in all 64 lanes.
#[inline(always)]
fn read(wave: &Wave, first: u16, dwords: usize) -> [u64; 64] {
    let mut values = [0; 64];
    // A constant fills temporary rows, which serve both halves.
    let upper = if first < TEMPORARY_ROWS { first } else { Wave::upper_row(first) };
    for (values, first) in values.chunks_exact_mut(LANES).zip([first, upper]) {
        for (row, shift) in wave.rows(first, dwords).iter().zip([0, 32]) {
            values
                .iter_mut()
                .zip(row.iter())
                .for_each(|(value, &word)| *value |= u64::from(word) << shift);
        }
    }
    values
}

/// The lane that supplies B to this one, by the instruction's `blgp`.
#[inline(always)]
fn lane_of_b(lane: usize, pattern: u8) -> usize {
    match pattern {
        0 => lane,
        1 | 2 => lane % 32 + 32 * usize::from(pattern - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * usize::from(pattern - 4),
    }
}

/// `EACH` is the number of factors in a lane.
#[inline(always)]
pub fn run<F: Factor, const EACH: usize, const M: usize, const BLOCKS: usize>(
    wave: &mut Wave,
    shared: &Shared,
    op: &Op,
) -> Step {
    let [size, chosen, pattern] = shared.insts[usize::from(op.at)].mods.broadcasts;
    let (flushes, dwords) = (shared.config.isa.mfma_flushes, (EACH * F::BITS).div_ceil(32));
    let (words_a, words_b) = (read(wave, op.src[0], dwords), read(wave, op.src[1], dwords));
    let (mut a, mut b) = ([[F::Value::default(); 64]; EACH], [[F::Value::default(); 64]; EACH]);
    // Of every so many blocks, one supplies A to all.
    let sharing = (1usize << size).min(BLOCKS);
    for lane in 0..64 {
        let block = lane / M % sharing;
        let from_a = lane - M * block + M * (usize::from(chosen) % sharing);
        for k in 0..EACH {
            a[k][lane] = F::value(words_a[from_a] >> (k * F::BITS), flushes);
            b[k][lane] = F::value(words_b[lane_of_b(lane, pattern)] >> (k * F::BITS), flushes);
        }
    }

    // A lane has so many consecutive rows in consecutive registers, and so many blocks share one.
    let (height, count) = (4 / F::DWORDS.pow(2), M * M * BLOCKS / 64);
    let side_by_side = (64 * height / (M * M)).max(1);
    let per_block = count * side_by_side / BLOCKS;
    let mut results = [[0; 64]; 32];
    for (index, sums) in results[..count].iter_mut().enumerate() {
        let step = if op.src[2] < TEMPORARY_ROWS { 0 } else { index * F::DWORDS };
        *sums = read(wave, op.src[2] + step as u16, F::DWORDS);
        let within = index % per_block;
        for (part, sums) in sums.chunks_exact_mut(M).enumerate() {
            let block = index / per_block + part % side_by_side;
            let row = (within / height * (64 / M) + part / side_by_side) * height + within % height;
            for first in (M * block..64).step_by(M * BLOCKS) {
                for (column, sum) in sums.iter_mut().enumerate() {
                    let products =
                        a.iter().zip(&b).map(|(a, b)| (a[first + row], b[first + column]));
                    *sum = F::add(products, *sum, flushes);
                }
            }
        }
    }
    for (sums, first) in results[..count].iter().zip((op.dst..).step_by(F::DWORDS)) {
        for (sums, first) in sums.chunks_exact(LANES).zip([first, Wave::upper_row(first)]) {
            for (row, shift) in wave.rows_mut(first, F::DWORDS).iter_mut().zip([0, 32]) {
                row.iter_mut().zip(sums).for_each(|(word, sum)| *word = (sum >> shift) as u32);
            }
        }
    }
    Ok(())
}

/// The handler that [`run`]s with these parameters.
macro_rules! multiply {
    ($factor:ty, $each:literal, $size:literal, $blocks:literal) => {
        $crate::isa::exec::simd::kernel!(|wave, shared, op| {
            $crate::isa::exec::mfma::run::<$factor, $each, $size, $blocks>(wave, shared, op)
        })
    };
}
pub(crate) use multiply;
