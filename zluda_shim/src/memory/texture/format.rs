//! CUDA's element formats, and how a texture reads them.

use guest::log;
use half::f16;
use kernel_compiler::abi::texture::{Number, Texel};

use crate::base::cuda::*;
use crate::base::error::{Error, Result, valid};

const CHANNELS: [u32; 3] = [1, 2, 4];

/// An element as it is stored: integers stay integers.
pub fn stored(format: CUarray_format, channels: u32) -> Result<Texel> {
    valid(CHANNELS.contains(&channels))?;
    let (bits, number) = match format {
        CU_AD_FORMAT_UNSIGNED_INT8 => (8, Number::Uint),
        CU_AD_FORMAT_UNSIGNED_INT16 => (16, Number::Uint),
        CU_AD_FORMAT_UNSIGNED_INT32 => (32, Number::Uint),
        CU_AD_FORMAT_SIGNED_INT8 => (8, Number::Sint),
        CU_AD_FORMAT_SIGNED_INT16 => (16, Number::Sint),
        CU_AD_FORMAT_SIGNED_INT32 => (32, Number::Sint),
        CU_AD_FORMAT_HALF => (16, Number::Float),
        CU_AD_FORMAT_FLOAT => (32, Number::Float),
        CU_AD_FORMAT_UNORM_INT_101010_2 => valid(channels == 4).map(|()| (10, Number::Unorm))?,
        CU_AD_FORMAT_UNORM_INT8X1..=CU_AD_FORMAT_SNORM_INT16X4 => {
            let index = (format - CU_AD_FORMAT_UNORM_INT8X1) as usize;
            valid(channels == CHANNELS[index % 3])?;
            ([8, 16][index / 3 % 2], [Number::Unorm, Number::Snorm][index / 6])
        }
        CU_AD_FORMAT_BC1_UNORM..=CU_AD_FORMAT_BC7_UNORM_SRGB => return Err(compressed()),
        CU_AD_FORMAT_UINT8_PACKED_422..=CU_AD_FORMAT_UINT16_PLANAR_444
        | CU_AD_FORMAT_P010..=CU_AD_FORMAT_YUV444_16bit_SemiPlanar => {
            log::once("arrays in video formats are not supported; use one array for each plane");
            return Err(Error::NotSupported);
        }
        _ => return Err(Error::InvalidValue),
    };
    Ok(Texel { bits, channels, number })
}

/// The element that a resource view names.
pub fn viewed(format: CUresourceViewFormat) -> Result<Texel> {
    use Number::*;
    /// Each has three codes in a row, one for each number of channels.
    const KINDS: [(u32, Number); 8] = [
        (8, Uint),
        (8, Sint),
        (16, Uint),
        (16, Sint),
        (32, Uint),
        (32, Sint),
        (16, Float),
        (32, Float),
    ];
    match format {
        CU_RES_VIEW_FORMAT_UINT_1X8..=CU_RES_VIEW_FORMAT_FLOAT_4X32 => {
            let index = (format - CU_RES_VIEW_FORMAT_UINT_1X8) as usize;
            let (bits, number) = KINDS[index / 3];
            Ok(Texel { bits, channels: CHANNELS[index % 3], number })
        }
        CU_RES_VIEW_FORMAT_UNSIGNED_BC1..=CU_RES_VIEW_FORMAT_UNSIGNED_BC7 => Err(compressed()),
        _ => Err(Error::InvalidValue),
    }
}

fn compressed() -> Error {
    log::once("block-compressed textures (BC1 to BC7) are not supported; decompress them first");
    Error::NotSupported
}

/// An element as a texture with these `CU_TRSF` flags reads it.
pub fn sampled(stored: Texel, flags: u32) -> Texel {
    let as_fraction = flags & CU_TRSF_READ_AS_INTEGER == 0 && stored.bits < 32;
    let number = match stored.number {
        Number::Uint if as_fraction => Number::Unorm,
        Number::Sint if as_fraction => Number::Snorm,
        number => number,
    };
    let decoded = flags & CU_TRSF_SRGB != 0 && (stored.bits, number) == (8, Number::Unorm);
    Texel { number: if decoded { Number::Srgb } else { number }, ..stored }
}

/// What a fetch gives for a border of this colour. NVIDIA stores the colour in the texture's own
/// format: a half is cut short, and an integer is the low bits of the float.
pub fn border(texel: Texel, colour: [f32; 4]) -> [u32; 4] {
    std::array::from_fn(|channel| {
        let value = colour[channel];
        let bits = if texel.bits == 10 && channel == 3 { 2 } else { texel.bits };
        let (max, unused) = (u32::MAX >> (32 - bits), 32 - bits);
        let fraction = |least: f32, steps: u32| {
            // Only four more bits than the channel has take part in the rounding.
            let scale = f64::from(16 << bits);
            let kept = (f64::from(value.clamp(least, 1.0)) * scale).trunc() / scale;
            let step = (kept * f64::from(steps)).round() as i32;
            (step as f32 / steps as f32).to_bits()
        };
        match texel.number {
            _ if channel >= texel.channels as usize => 0,
            Number::Unorm | Number::Srgb => fraction(0.0, max),
            Number::Snorm => fraction(-1.0, max >> 1),
            Number::Uint => value.to_bits() & max,
            Number::Sint => ((value.to_bits() << unused) as i32 >> unused) as u32,
            Number::Float if bits == 16 => {
                let nearest = f16::from_f32(value);
                let overshoots = nearest.to_f32().abs() > value.abs();
                f16::from_bits(nearest.to_bits() - u16::from(overshoots)).to_f32().to_bits()
            }
            Number::Float => value.to_bits(),
        }
    })
}
