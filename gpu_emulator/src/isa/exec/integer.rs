//! Integer formulas too long for the opcode table.

/// A result, with the flag that scalar instructions set when it is not zero.
#[inline(always)]
pub fn nonzero<T: Default + PartialEq>(value: T) -> (T, bool) {
    let flag = value != T::default();
    (value, flag)
}

#[inline(always)]
pub fn add_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let partial = a.wrapping_add(b);
    let sum = partial.wrapping_add(carry.into());
    (sum, (partial < a) | (sum < partial))
}

#[inline(always)]
pub fn sub_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let partial = a.wrapping_sub(b);
    (partial.wrapping_sub(borrow.into()), (a < b) | (partial < borrow.into()))
}

pub fn shift_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

#[inline(always)]
pub fn i24(a: u32) -> i64 {
    ((a << 8) as i32 >> 8).into()
}

#[inline(always)]
pub fn u24(a: u32) -> u64 {
    (a & 0xff_ffff).into()
}

#[inline(always)]
pub fn saturate_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

#[inline(always)]
pub fn saturate_u32(value: u64) -> u32 {
    value.min(u32::MAX.into()) as u32
}

/// A count of zero bits, or -1 if no bit was found.
#[inline(always)]
pub fn found(zeros: u32, width: u32) -> u32 {
    if zeros == width { u32::MAX } else { zeros }
}

/// The low `width` bits, for a width below 32.
#[inline(always)]
pub fn low_bits(width: u32) -> u32 {
    (1 << (width & 31)) - 1
}

#[inline(always)]
pub fn signed_field(a: i32, offset: u32, width: u32) -> i32 {
    let spare = width.wrapping_neg();
    if width & 31 == 0 { 0 } else { a.wrapping_shr(offset).wrapping_shl(spare).wrapping_shr(spare) }
}

/// The scalar bit-field extract of a `bits`-wide value, already extended as its type requires.
pub fn scalar_field(value: i128, control: u32, bits: u32, signed: bool) -> i128 {
    let width = (control >> 16 & 127).min(bits);
    let field = value >> (control & (bits - 1)) & ((1 << width) - 1);
    let negative = signed && width > 0 && field >> (width - 1) != 0;
    field - (i128::from(negative) << width)
}

#[inline(always)]
pub fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
pub fn pack(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

/// `v_perm_b32`.
#[inline(always)]
pub fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |at: u32| {
        let selector = selectors >> at & 255;
        let plain = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3));
        let sign = (if selector & 2 == 0 { low } else { high }) >> (15 + 16 * (selector & 1));
        let fill = if selector < 12 { sign & 1 } else { u32::from(selector > 12) };
        (if selector < 8 { plain } else { fill.wrapping_neg() } & 255) << at
    };
    byte(0) | byte(8) | byte(16) | byte(24)
}

/// The sum of absolute differences of `BITS`-wide fields, leaving out those that are zero in `b`
/// if `masked`.
pub fn differences<const BITS: u32>(a: u32, b: u32, masked: bool) -> u32 {
    let fields = (0..32 / BITS).map(|i| [a, b].map(|word| word >> (BITS * i) & low_bits(BITS)));
    fields.filter(|[_, b]| !masked || *b != 0).map(|[a, b]| a.abs_diff(b)).sum()
}

/// The dot product of `BITS`-wide fields. Bits 0 and 1 of `signs` say which operands are signed.
#[inline(always)]
pub fn dot<const BITS: u32>(a: u32, b: u32, signs: u64) -> i32 {
    let bias = [signs & 1, signs >> 1 & 1].map(|signed| (signed as i32) << (BITS - 1));
    let field =
        |word: u32, i: u32, bias: i32| ((word >> (BITS * i) & low_bits(BITS)) as i32 ^ bias) - bias;
    let mut sum = 0i32;
    for i in 0..32 / BITS {
        sum = sum.wrapping_add(field(a, i, bias[0]).wrapping_mul(field(b, i, bias[1])));
    }
    sum
}

/// The exact dot product of signed 16-bit halves.
pub fn dot_i16(a: i32, b: i32) -> i64 {
    i64::from(a as i16) * i64::from(b as i16) + i64::from(a >> 16) * i64::from(b >> 16)
}

/// The exact dot product of unsigned 16-bit halves.
pub fn dot_u16(a: u32, b: u32) -> u64 {
    u64::from(a as u16) * u64::from(b as u16) + u64::from(a >> 16) * u64::from(b >> 16)
}

/// Each bit twice.
pub fn replicate_bits(a: u32) -> u64 {
    (0..32).map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit)).sum()
}

/// One bit for each group of four bits that has any set.
pub fn quad_mask(a: u64) -> u64 {
    (0..16).map(|quad| u64::from(a >> (4 * quad) & 15 != 0) << quad).sum()
}

/// Fills each group of four bits that has any set.
pub fn whole_quads(a: u64) -> u64 {
    ((a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111_1111_1111) * 15
}

#[inline(always)]
pub fn high_product(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

#[inline(always)]
pub fn signed_high_product(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

/// Keeps the low half of an unsigned result, and one bit that says whether it overflowed.
#[inline(always)]
pub fn sticky_16(value: u32) -> u32 {
    value & 0xffff | u32::from(value > 0xffff) << 16
}

/// Four sums of byte differences, each one byte further along `a`, added to the halves of `sums`.
pub fn quad_differences(a: u64, b: u32, sums: u64, masked: bool) -> u64 {
    let sum = |i: u32| {
        differences::<8>((a >> (8 * i)) as u32, b, masked) + u32::from((sums >> (16 * i)) as u16)
    };
    (0..4).map(|i| u64::from(sum(i) as u16) << (16 * i)).sum()
}

#[inline(always)]
pub fn wide_sum(a: u32, b: u32) -> u64 {
    u64::from(a) + u64::from(b)
}

#[inline(always)]
pub fn saturate_i16(a: i32) -> u32 {
    a.clamp(i16::MIN.into(), i16::MAX.into()) as u32
}

/// The low dword of two, shifted right by the low five bits of `count`.
#[inline(always)]
pub fn funnel(high: u32, low: u32, count: u32) -> u32 {
    low.wrapping_shr(count) | (high << 1).wrapping_shl(!count)
}

/// The average of each pair of bytes, rounded up where `rounding` has an odd byte.
#[inline(always)]
pub fn average_bytes(a: u32, b: u32, rounding: u32) -> u32 {
    (a & b) + ((a ^ b) >> 1 & 0x7f7f_7f7f) + ((a ^ b) & rounding & 0x0101_0101)
}

/// A 64-bit integer as registers hold it. Address arithmetic is common, and vectorises far better
/// on the halves than on whole numbers.
#[derive(Clone, Copy)]
pub struct Wide {
    pub low: u32,
    pub high: u32,
}

impl Wide {
    pub const MAX: Wide = Wide { low: u32::MAX, high: u32::MAX };

    #[inline(always)]
    pub fn shift_left(self, count: u32) -> Wide {
        let low = self.low.wrapping_shl(count);
        let high = self.high.wrapping_shl(count) | (self.low >> 1).wrapping_shr(!count);
        if count & 32 == 0 { Wide { low, high } } else { Wide { low: 0, high: low } }
    }

    #[inline(always)]
    pub fn shift_right(self, count: u32, signed: bool) -> Wide {
        let fill = if signed { (self.high as i32 >> 31) as u32 } else { 0 };
        let (low, high) = (funnel(self.high, self.low, count), funnel(fill, self.high, count));
        if count & 32 == 0 { Wide { low, high } } else { Wide { low: high, high: fill } }
    }

    #[inline(always)]
    fn plus(self, low: u32, high: u32) -> (Wide, bool) {
        let (low, carry) = add_carry(self.low, low, false);
        let (high, carry) = add_carry(self.high, high, carry);
        (Wide { low, high }, carry)
    }
}

#[inline(always)]
pub fn mad_u64(a: u32, b: u32, c: Wide) -> (Wide, bool) {
    c.plus(a.wrapping_mul(b), high_product(a, b))
}

/// The flag is bit 64 of the exact sum.
#[inline(always)]
pub fn mad_i64(a: i32, b: i32, c: Wide) -> (Wide, bool) {
    let high = signed_high_product(a, b) as u32;
    let (sum, carry) = c.plus(a.wrapping_mul(b) as u32, high);
    (sum, carry ^ ((high ^ c.high) >> 31 != 0))
}
