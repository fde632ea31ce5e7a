//! Texel formats, and their conversion to and from registers.

use half::f16;

use super::Texel;
use crate::isa::FaultKind;
use crate::isa::wave::Row;

/// How a channel's bits are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    Srgb,
}

impl Number {
    /// The register's value for a channel in the low `width` bits of `field`.
    #[inline(always)]
    fn widen(self, width: u32, field: u32) -> u32 {
        let max = u32::MAX >> (32 - width);
        let unsigned = field & max;
        let signed = (unsigned << (32 - width)) as i32 >> (32 - width);
        match self {
            Number::Float if width == 16 => f16::from_bits(unsigned as u16).to_f32().to_bits(),
            Number::Uint | Number::Float => unsigned,
            Number::Sint => signed as u32,
            Number::Uscaled => (unsigned as f32).to_bits(),
            Number::Sscaled => (signed as f32).to_bits(),
            Number::Unorm => (unsigned as f32 / max as f32).to_bits(),
            Number::Snorm => (signed as f32 / (max >> 1) as f32).max(-1.0).to_bits(),
            Number::Srgb => srgb_to_linear(f64::from(unsigned) / f64::from(max)).to_bits(),
        }
    }
}

/// The largest texel.
pub const MAX_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The bits of each channel, lowest first.
    widths: &'static [u32],
    number: Number,
    pub bytes: usize,
}

impl Format {
    pub fn new(widths: &'static [u32], number: Number) -> Format {
        Format { widths, number, bytes: widths.iter().sum::<u32>() as usize / 8 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// What a channel that is selected as 1 holds.
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    pub fn channels(self) -> usize {
        self.widths.len()
    }

    /// The fourth channel of an sRGB format is linear.
    fn number_of(self, channel: usize) -> Number {
        if self.number == Number::Srgb && channel == 3 { Number::Unorm } else { self.number }
    }

    pub fn unpack(self, stored: [u8; MAX_BYTES]) -> Texel {
        let (mut rest, mut texel) = (u128::from_le_bytes(stored), [0; 4]);
        for (channel, &width) in self.widths.iter().enumerate() {
            texel[channel] = self.number_of(channel).widen(width, rest as u32);
            rest >>= width;
        }
        texel
    }

    /// [`Format::unpack`] for 32 lanes, from one row for each stored dword.
    #[inline(always)]
    pub fn unpack_rows(self, stored: &[Row; 4]) -> [Row; 4] {
        let (mut texels, mut first) = ([Row::default(); 4], 0);
        for (channel, &width) in self.widths.iter().enumerate() {
            let field = Row::from_fn(|lane| stored[first as usize / 32][lane] >> (first % 32));
            // The common numbers have loops of their own, which vectorise.
            texels[channel] = match self.number_of(channel) {
                _ if width == 32 => field,
                Number::Uint => Row::from_fn(|lane| Number::Uint.widen(width, field[lane])),
                Number::Unorm => Row::from_fn(|lane| Number::Unorm.widen(width, field[lane])),
                number => Row::from_fn(|lane| number.widen(width, field[lane])),
            };
            first += width;
        }
        texels
    }

    /// Values outside a channel's range are clamped to it.
    pub fn pack(self, texel: Texel) -> Result<[u8; MAX_BYTES], FaultKind> {
        let mut stored = 0u128;
        for (&width, value) in self.widths.iter().zip(texel).rev() {
            let max = u32::MAX >> (32 - width);
            let (float, high) = (f64::from(f32::from_bits(value)), (max >> 1) as i32);
            let scaled = |low: f64, by: f64| (float.clamp(low, 1.0) * by).round_ties_even() as i32;
            let field = match self.number {
                Number::Float if width == 16 => to_half(value).into(),
                Number::Float => value,
                Number::Uint => value.min(max),
                Number::Sint => (value as i32).clamp(-high - 1, high) as u32,
                Number::Unorm => scaled(0.0, max.into()) as u32,
                Number::Snorm => scaled(-1.0, high.into()) as u32,
                Number::Uscaled | Number::Sscaled | Number::Srgb => {
                    return Err(FaultKind::NotModelled("stores in a scaled or sRGB format"));
                }
            };
            stored = stored << width | u128::from(field & max);
        }
        Ok(stored.to_le_bytes())
    }

    /// A channel as the 16 bits that a `d16` load gives.
    pub fn narrow(self, value: u32) -> u16 {
        match self.number {
            Number::Uint | Number::Sint => value as u16,
            Number::Float => to_half(value),
            _ => f16::from_f32(f32::from_bits(value)).to_bits(),
        }
    }

    /// The channel that a `d16` store is given as these 16 bits.
    pub fn widen(self, value: u16) -> u32 {
        match self.number {
            Number::Uint => value.into(),
            Number::Sint => value as i16 as u32,
            _ => f16::from_bits(value).to_f32().to_bits(),
        }
    }
}

/// The unit truncates a float to a half, where it rounds other formats to the nearest.
fn to_half(bits: u32) -> u16 {
    let (value, nearest) = (f32::from_bits(bits), f16::from_f32(f32::from_bits(bits)));
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs())
}

fn srgb_to_linear(value: f64) -> f32 {
    (if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }) as f32
}
