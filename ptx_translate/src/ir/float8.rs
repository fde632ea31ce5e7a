//! The floats of 8 bits, which only conversions and matrix products know.

use super::float::class;
use super::{Builder, Type, Value};

/// Drops the low `count` bits of an integer, rounding to nearest with ties to even.
pub fn round_off(b: &Builder, bits: Value, count: u32) -> Value {
    let odd = b.and(b.lshr(bits, count), 1);
    b.lshr(b.add(b.add(bits, odd), (1 << (count - 1)) - 1), count)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float8 {
    E4m3,
    E5m2,
}

impl Float8 {
    const NAN: u32 = 0x7f;

    /// The byte nearest to an f32. Whatever is too large gives the largest finite value.
    pub fn encode(self, b: &Builder, x: Value) -> Value {
        let (fraction_bits, bias, largest) = match self {
            Float8::E4m3 => (3, 7, 448.0),
            Float8::E5m2 => (2, 15, 57344.0),
        };
        let bits_of = |number| b.to_int(b.float(Type::F32, number));
        let magnitude = b.min(b.to_int(b.fabs(x)), bits_of(largest), false);
        let normal = round_off(b, magnitude, 23 - fraction_bits as u32);
        let normal = b.sub(normal, (127 - bias) << fraction_bits);
        // Adding this leaves the number of subnormal steps in the low bits, rounded to even.
        let shifter = 2f64.powi(24 - bias - fraction_bits);
        let subnormal = b.to_int(b.fadd(b.bitcast(magnitude, Type::F32), shifter));
        let byte = b.select(b.ult(magnitude, bits_of(2f64.powi(1 - bias))), subnormal, normal);
        let byte = b.or(byte, b.and(b.lshr(b.to_int(x), 24), 0x80));
        b.trunc(b.select(b.is_class(x, class::NAN), b.i32(Self::NAN), byte), Type::I8)
    }

    /// The two bytes of an `i16`, as two f16s, which hold every value exactly.
    pub fn decode(self, b: &Builder, pair: Value) -> Value {
        let halves = Type::F16.vector(2);
        let bytes = b.zext(b.bitcast(pair, Type::I8.vector(2)), halves.as_int());
        let signed = b.bitcast(b.shl(bytes, 8), halves);
        if self == Float8::E5m2 {
            return signed;
        }
        let magnitude = b.and(bytes, 0x7f);
        let number = b.copysign(b.fmul(b.bitcast(b.shl(magnitude, 7), halves), 256.0), signed);
        b.select(b.ne(magnitude, Self::NAN), number, b.bits(halves, 0x7fff))
    }

    /// The four bytes of a word, as two words of f16s.
    pub fn widen(self, b: &Builder, word: Value) -> Vec<Value> {
        let pairs = b.elements(b.bitcast(word, Type::I16.vector(2)));
        pairs.into_iter().map(|pair| b.to_int(self.decode(b, pair))).collect()
    }
}
