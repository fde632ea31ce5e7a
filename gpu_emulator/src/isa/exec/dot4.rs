//! RDNA4's adder for up to four products and an accumulator. Its floating-point dot products use it
//! once, and its WMMA four times over.
//!
//! `docs/internals/instruction-set.md` has the rule and its source. Double precision holds every
//! step of it exactly. All need the host to round to nearest.

use super::float::{Float, narrow, round_to_odd, widen};
use super::fp8;

/// Stands for the grid of products that are zero. It is finer than any other.
const FINEST: f64 = f64::from_bits(200 << 52);

/// A format of factors or of sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Single,
    Half,
    Brain,
    Fp8,
    Bf8,
}

impl Number {
    #[inline(always)]
    pub const fn bits(self) -> usize {
        match self {
            Number::Single => 32,
            Number::Half | Number::Brain => 16,
            Number::Fp8 | Number::Bf8 => 8,
        }
    }

    /// The least normal number.
    #[inline(always)]
    fn least(self) -> f64 {
        f64::power(match self {
            Number::Single | Number::Brain => -126,
            Number::Half | Number::Bf8 => -14,
            Number::Fp8 => -6,
        })
    }

    /// The number in the low bits.
    #[inline(always)]
    pub fn value(self, bits: u32) -> f32 {
        match self {
            Number::Single => f32::from_bits(bits),
            Number::Half => widen(bits),
            Number::Brain => f32::from_bits(bits << 16),
            Number::Fp8 => fp8::widen::<false>(bits),
            Number::Bf8 => fp8::widen::<true>(bits),
        }
    }

    /// The bits of a sum that this format holds exactly.
    #[inline(always)]
    pub fn encode(self, sum: f32) -> u32 {
        match self {
            Number::Half => narrow(sum),
            Number::Brain => sum.to_bits() >> 16,
            _ => sum.to_bits(),
        }
    }

    #[inline(always)]
    fn rounded(self, total: f64) -> f32 {
        let single = total as f32;
        // Adding zero makes a zero positive.
        match self {
            Number::Half => widen(narrow(round_to_odd(total))) + 0.0,
            Number::Brain => f32::from_bits((single + 0.0).to_bits() & 0xffff_0000),
            _ => single + 0.0,
        }
    }

    /// What a factor that is a NaN makes of the sum.
    fn nan(self) -> f32 {
        self.value(match self {
            Number::Half => 0xfe3d,
            Number::Brain => 0xfffd,
            _ => 0xffc0_0a3d,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Factor {
    pub value: f64,
    /// The product of two of these is the grid that the factors' product asks for.
    pub grid: f64,
}

impl Factor {
    #[inline(always)]
    pub fn new(number: Number, bits: u32) -> Factor {
        let value = f64::from(number.value(bits));
        let scale = if value == 0.0 { 0.0 } else { greater(binade(value), number.least()) };
        Factor { value, grid: scale * f64::power(-12) }
    }
}

/// The power of two at or below a number's magnitude.
#[inline(always)]
fn binade(a: f64) -> f64 {
    f64::from_bits(a.to_bits() & f64::INFINITY.to_bits())
}

/// Unlike `max`, it is one instruction.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The reciprocal of a power of two.
#[inline(always)]
fn inverse(power: f64) -> f64 {
    f64::from_bits((2 * 1f64.to_bits()).wrapping_sub(power.to_bits()))
}

/// The sum of two products, each rounded down to the grid of the larger; and that grid.
#[inline(always)]
fn pair([a, c]: [Factor; 2], [b, d]: [Factor; 2]) -> (f64, f64) {
    let grid = greater(greater(a.grid * b.grid, c.grid * d.grid), FINEST);
    let steps =
        (a.value * b.value * inverse(grid)).floor() + (c.value * d.value * inverse(grid)).floor();
    (steps * grid, grid)
}

/// [`add`], where all factors are finite. It has no branches, and so vectorises.
#[inline(always)]
pub fn add_finite(sums: Number, a: [Factor; 4], b: [Factor; 4], c: f32) -> f32 {
    let (low, low_grid) = pair([a[0], a[1]], [b[0], b[1]]);
    let (high, high_grid) = pair([a[2], a[3]], [b[2], b[3]]);
    let own_grid = greater(binade(c.into()), sums.least()) * f64::power(-26);
    let grid = greater(greater(low_grid, high_grid), own_grid);
    let own = f64::from(c) * inverse(grid);
    let vanishes = (own.abs() < 1.0) & (grid > sums.least());
    let own = if vanishes { 0.0 } else { own.floor() };
    let steps = own + (low * inverse(grid)).floor() + (high * inverse(grid)).floor();
    let kept = if c.is_nan() { c.quiet() } else { c };
    if c.is_finite() { sums.rounded(steps * grid) } else { kept }
}

/// Adds four products to `c`, and rounds to the format of the sums.
pub fn add(sums: Number, a: [Factor; 4], b: [Factor; 4], c: f32) -> f32 {
    let products: f64 = a.iter().zip(b).map(|(a, b)| a.value * b.value).sum();
    if products.is_finite() {
        add_finite(sums, a, b, c)
    } else if a.iter().chain(&b).any(|factor| factor.value.is_nan()) {
        sums.nan()
    } else if c.is_nan() && !products.is_nan() {
        c.quiet()
    } else if (products + f64::from(c)).is_nan() {
        f32::INVALID
    } else {
        products as f32
    }
}

/// The factors in a register, and zeros after them.
fn factors(number: Number, word: u32) -> [Factor; 4] {
    let bits = |index: usize| word.checked_shr((index * number.bits()) as u32).unwrap_or(0);
    std::array::from_fn(|index| Factor::new(number, bits(index)))
}

/// Adds the products of the halves of `a` and `b` to a single-precision `c`.
pub fn of_halves<const BRAIN: bool>(a: u32, b: u32, c: f32) -> f32 {
    let number = if BRAIN { Number::Brain } else { Number::Half };
    add(Number::Single, factors(number, a), factors(number, b), c)
}

pub fn to_half(a: u32, b: u32, c: f32) -> f32 {
    add(Number::Half, factors(Number::Half, a), factors(Number::Half, b), c)
}

pub fn to_brain(a: u32, b: u32, c: u32) -> u32 {
    let brain = Number::Brain;
    brain.encode(add(brain, factors(brain, a), factors(brain, b), brain.value(c)))
}

/// The same for the bytes of `a` and `b`, each of which is BF8 or else FP8.
pub fn of_bytes<const A: bool, const B: bool>(a: u32, b: u32, c: f32) -> f32 {
    let number = |bf8| if bf8 { Number::Bf8 } else { Number::Fp8 };
    add(Number::Single, factors(number(A), a), factors(number(B), b), c)
}
