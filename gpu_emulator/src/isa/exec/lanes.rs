//! Turns a formula for one lane into a handler for a row, and one for scalars into a handler too.
//!
//! A formula's parameter types say how its sources are read: `bool` is a lane mask (SCC for a
//! scalar formula), and a 64-bit type takes two registers. Its result type says what is written.

use super::integer::Wide;
use super::simd;
use crate::isa::inst::scalar;
use crate::isa::wave::{LANES, Op, Row, Wave};

/// A type that a lane can read.
pub trait Source: Copy {
    type Rows;
    fn fetch(wave: &Wave, op: &Op, index: usize) -> Self::Rows;
    fn lane(rows: &Self::Rows, lane: usize) -> Self;
}

/// A type that a lane can write.
pub trait Outcome: Copy {
    const DWORDS: u16;
    const HAS_MASK: bool = false;
    /// The low dword, the high dword and the mask bit.
    fn split(self) -> (u32, u32, bool);
}

macro_rules! numbers {
    ($($narrow:ty, $wide:ty: $from32:expr, $to32:expr, $from64:expr, $to64:expr;)*) => {$(
        impl Source for $narrow {
            type Rows = Row;
            #[inline(always)]
            fn fetch(wave: &Wave, op: &Op, index: usize) -> Row {
                wave.source(op, index)
            }
            #[inline(always)]
            fn lane(row: &Row, lane: usize) -> Self {
                $from32(row[lane])
            }
        }
        impl Source for $wide {
            type Rows = [Row; 2];
            #[inline(always)]
            fn fetch(wave: &Wave, op: &Op, index: usize) -> [Row; 2] {
                [wave.source(op, index), wave.upper_source(op, index)]
            }
            #[inline(always)]
            fn lane([low, high]: &[Row; 2], lane: usize) -> Self {
                $from64(u64::from(low[lane]) | u64::from(high[lane]) << 32)
            }
        }
        impl Outcome for $narrow {
            const DWORDS: u16 = 1;
            #[inline(always)]
            fn split(self) -> (u32, u32, bool) {
                ($to32(self), 0, false)
            }
        }
        impl Outcome for $wide {
            const DWORDS: u16 = 2;
            #[inline(always)]
            fn split(self) -> (u32, u32, bool) {
                let bits: u64 = $to64(self);
                (bits as u32, (bits >> 32) as u32, false)
            }
        }
    )*};
}

numbers! {
    u32, u64: u32::from, u32::from, u64::from, u64::from;
    i32, i64: u32::cast_signed, i32::cast_unsigned, u64::cast_signed, i64::cast_unsigned;
    f32, f64: f32::from_bits, f32::to_bits, f64::from_bits, f64::to_bits;
}

impl Source for Wide {
    type Rows = [Row; 2];
    #[inline(always)]
    fn fetch(wave: &Wave, op: &Op, index: usize) -> [Row; 2] {
        u64::fetch(wave, op, index)
    }
    #[inline(always)]
    fn lane([low, high]: &[Row; 2], lane: usize) -> Wide {
        Wide { low: low[lane], high: high[lane] }
    }
}

impl Outcome for Wide {
    const DWORDS: u16 = 2;
    #[inline(always)]
    fn split(self) -> (u32, u32, bool) {
        (self.low, self.high, false)
    }
}

impl Source for bool {
    type Rows = Row;
    #[inline(always)]
    fn fetch(wave: &Wave, op: &Op, index: usize) -> Row {
        let mask = wave.uniform(op, index);
        Row::from_fn(|lane| mask & 1 << lane)
    }
    #[inline(always)]
    fn lane(row: &Row, lane: usize) -> bool {
        row[lane] != 0
    }
}

impl Outcome for bool {
    const DWORDS: u16 = 0;
    const HAS_MASK: bool = true;
    #[inline(always)]
    fn split(self) -> (u32, u32, bool) {
        (0, 0, self)
    }
}

impl<T: Outcome> Outcome for (T, bool) {
    const DWORDS: u16 = T::DWORDS;
    const HAS_MASK: bool = true;
    #[inline(always)]
    fn split(self) -> (u32, u32, bool) {
        let (low, high, _) = self.0.split();
        (low, high, self.1)
    }
}

/// Computes every lane and writes the active ones. Inactive lanes get 0 in a mask result.
#[inline(always)]
pub fn write_lanes<T: Outcome>(wave: &mut Wave, op: &Op, formula: impl Fn(usize) -> T) {
    let [mut low, mut high, mut flags] = [Row::default(); 3];
    for lane in 0..LANES {
        let (low_bits, high_bits, flag) = formula(lane).split();
        (low[lane], high[lane], flags[lane]) =
            (low_bits, high_bits, u32::from(flag).wrapping_neg());
    }
    let exec = wave.scalars.get(op.exec);
    if T::DWORDS > 0 {
        simd::write(wave.row_mut(op.dst), &low, exec);
    }
    if T::DWORDS > 1 {
        simd::write(wave.row_mut(op.dst + 1), &high, exec);
    }
    if T::HAS_MASK {
        wave.scalars.set(op.mask, simd::signs(&flags) & exec);
    }
}

/// A handler from a formula for one lane. A leading pattern binds the operation's constants; for
/// an instruction's own formula they are the MODE register and the seed.
macro_rules! lanes {
    (|$($name:ident: $ty:ty),*| $formula:expr) => {
        $crate::isa::exec::lanes::lanes!([_, _] |$($name: $ty),*| $formula)
    };
    ([$($k:pat),*] |$($name:ident: $ty:ty),*| $formula:expr) => {
        $crate::isa::exec::simd::kernel!(|wave, _, op| {
            use $crate::isa::exec::lanes::{Source, write_lanes};
            let [$($k),*] = op.k;
            let [$($name,)* ..] = [0, 1, 2, 3];
            $(let $name = <$ty>::fetch(wave, op, $name);)*
            write_lanes(wave, op, #[inline(always)] |lane| {
                $(let $name = <$ty>::lane(&$name, lane);)*
                $formula
            });
            Ok(())
        })
    };
}
pub(crate) use lanes;

/// A type that a scalar instruction can read. A constant is the zero register plus `k`.
pub trait ScalarSource {
    fn read(wave: &Wave, op: &Op, index: usize) -> Self;
}

macro_rules! scalar_sources {
    ($($ty:ty: $get:ident),*) => {$(
        impl ScalarSource for $ty {
            #[inline(always)]
            fn read(wave: &Wave, op: &Op, index: usize) -> Self {
                wave.scalars.$get(op.src[index]) as Self | op.k[index] as Self
            }
        }
    )*};
}

scalar_sources!(u32: get, i32: get, u64: pair, i64: pair);

impl ScalarSource for bool {
    #[inline(always)]
    fn read(wave: &Wave, _: &Op, _: usize) -> bool {
        wave.scalars.scc()
    }
}

#[inline(always)]
pub fn write_scalar<T: Outcome>(wave: &mut Wave, dst: u16, value: T) {
    let (low, high, flag) = value.split();
    if T::DWORDS > 0 {
        wave.scalars.set(dst, low);
    }
    if T::DWORDS > 1 {
        wave.scalars.set(dst + 1, high);
    }
    if T::HAS_MASK {
        wave.scalars.set(scalar::SCC, flag.into());
    }
}

/// A handler from a formula for scalars.
macro_rules! salu {
    (|$($name:ident: $ty:ty),*| $formula:expr) => {
        |wave, _, op| {
            use $crate::isa::exec::lanes::{ScalarSource, write_scalar};
            let [$($name,)* ..] = [0, 1, 2];
            $(let $name = <$ty>::read(wave, op, $name);)*
            write_scalar(wave, op.dst, $formula);
            Ok(())
        }
    };
}
pub(crate) use salu;
