//! The texture unit's descriptors of images, buffers and samplers: T#, V# and S# in AMD's manuals.

use super::{Edge, Image, Level, Number, Sampling, Shape, Texel, View};
use crate::target::Descriptors;

/// The border colours that need no table. A compute queue has none.
#[derive(Clone, Copy, Default)]
pub(super) enum Border {
    #[default]
    Clear,
    Black,
    White,
}

/// Puts each value at its bit.
fn pack<const N: usize>(fields: &[(u32, u64)]) -> [u32; N] {
    let mut words = [0; N];
    for &(first, value) in fields {
        let shifted = u128::from(value) << (first % 32);
        for (index, word) in words.iter_mut().skip(first as usize / 32).take(3).enumerate() {
            *word |= (shifted >> (32 * index)) as u32;
        }
    }
    words
}

fn format(layout: Descriptors, Texel { bits, channels, number }: Texel) -> u64 {
    // Each layout has consecutive codes. These are its first on RDNA2 and on RDNA3.
    let [rdna2, rdna3] = match (bits, channels) {
        (_, 1) if number == Number::Srgb => [128, 64],
        (_, 2) if number == Number::Srgb => [129, 65],
        _ if number == Number::Srgb => [130, 66],
        (8, 1) => [1, 1],
        (8, 2) => [14, 14],
        (8, _) => [56, 42],
        (10, _) => [50, 36],
        (16, 1) => [7, 7],
        (16, 2) => [23, 23],
        (16, _) => [65, 51],
        (_, 1) => [20, 20],
        (_, 2) => [62, 48],
        _ => [75, 61],
    };
    let first = match layout {
        Descriptors::Rdna2 => rdna2,
        Descriptors::Rdna3 => rdna3,
    };
    // Words have no fractions, so their codes start at `Uint`.
    let skipped = if bits == 32 { 4 } else { 0 };
    first
        + match number {
            Number::Unorm | Number::Srgb => 0,
            Number::Snorm => 1,
            Number::Uint => 4 - skipped,
            Number::Sint => 5 - skipped,
            Number::Float => 6 - skipped,
        }
}

/// A bit that RDNA2 needs set, and RDNA3 no longer has.
fn resource_level(layout: Descriptors) -> u64 {
    match layout {
        Descriptors::Rdna2 => 1,
        Descriptors::Rdna3 => 0,
    }
}

/// Each channel of a result is the stored one, or zero if there is none.
fn selects(texel: Texel) -> u64 {
    (0..u64::from(texel.channels)).map(|channel| (4 + channel) << (3 * channel)).sum()
}

/// What keeps the texture unit from sampling a view.
pub(super) fn obstacle(View { image, texel, .. }: &View) -> Option<&'static str> {
    let [width, height, _] = image.size;
    let fits = |pitch: u32| {
        pitch.is_multiple_of(Image::ALIGNMENT)
            && (width..=Image::MAX_SIDE).contains(&(pitch / image.element_bytes))
    };
    if image.own_pitch.is_some_and(|pitch| !fits(pitch) || height > Image::MAX_SIDE) {
        Some("a pitch that is no multiple of 256 bytes, or more than 16384 rows or columns")
    } else if texel.number != Number::Srgb {
        None
    } else if image.shape == Shape::Buffer {
        Some("sRGB values in linear memory")
    } else {
        (texel.channels == 2).then_some("two sRGB channels")
    }
}

/// The built-in colour that gives what `sampling` asks for.
pub(super) fn border(texel: Texel, sampling: &Sampling) -> Option<Border> {
    let one = if texel.is_integer() { 1 } else { 1f32.to_bits() };
    let stored = ..texel.channels as usize;
    let colours =
        [(Border::Clear, [0; 4]), (Border::Black, [0, 0, 0, one]), (Border::White, [one; 4])];
    let found = colours.into_iter().find(|(_, colour)| colour[stored] == sampling.border[stored]);
    found.map(|(border, _)| border)
}

pub(super) fn image(
    layout: Descriptors,
    View { image, texel, levels, slices, .. }: &View,
) -> [u32; 8] {
    let last = |length: u32| u64::from(length.clamp(1, Image::MAX_SIDE) - 1);
    // A plane has its pitch, if that is not implied, where the others have their last slice.
    let pitch = image.own_pitch.map(|pitch| pitch / image.element_bytes);
    let (kind, depth) = match image.shape {
        Shape::Buffer | Shape::Plane => {
            (9, pitch.filter(|&pitch| pitch > image.size[0]).unwrap_or(1))
        }
        Shape::Volume => (10, slices.end),
        Shape::Cubes => (11, slices.end),
        Shape::Layers => (13, slices.end),
    };
    let max_level_at = match layout {
        Descriptors::Rdna2 => 164,
        Descriptors::Rdna3 => 48,
    };
    /// The scale of the sampler's performance settings that AMD's drivers use.
    const PERF_MOD: u64 = 4;
    pack(&[
        (0, image.address >> 8 & ((1 << 40) - 1)),
        (52, format(layout, *texel)),
        (62, last(image.size[0])),
        (78, last(image.size[1])),
        (95, resource_level(layout)),
        (96, selects(*texel)),
        (108, levels.start.into()),
        (112, last(levels.end)),
        (124, kind),
        (128, last(depth)),
        (144, slices.start.into()),
        (max_level_at, last(image.levels)),
        (180, PERF_MOD),
    ])
}

/// Buffers have no sRGB formats, so software decodes those.
pub(super) fn buffer(layout: Descriptors, mut texel: Texel, level: &Level) -> [u32; 4] {
    /// An element is in range if its index is.
    const CHECK_INDEX: u64 = 1;
    if texel.number == Number::Srgb {
        texel.number = Number::Unorm;
    }
    let stride = u64::from(texel.bytes());
    pack(&[
        (0, level.address & ((1 << 48) - 1)),
        (48, stride),
        (64, (level.span() / stride).min(u32::MAX.into())),
        (96, selects(texel)),
        (108, format(layout, texel)),
        (120, resource_level(layout)),
        (124, CHECK_INDEX),
    ])
}

pub(super) fn sampler(sampling: &Sampling, border: Border) -> [u32; 4] {
    let [x, y, z] = sampling.edges.map(|edge| match edge {
        Edge::Wrap => 0,
        Edge::Mirror => 1,
        Edge::Clamp => 2,
        Edge::Border => 6,
    });
    let fixed = |level: f32, least: f32| (level.clamp(least, 15.0) * 256.0).round() as i64 as u64;
    pack(&[
        (0, x),
        (3, y),
        (6, z),
        (15, (!sampling.normalized).into()),
        // Otherwise a coordinate just below a texel's edge is rounded up into the next texel.
        (27, (!sampling.filtered).into()),
        (28, (!sampling.seamless_cube).into()),
        (32, fixed(sampling.level_range[0], 0.0)),
        (44, fixed(sampling.level_range[1], 0.0)),
        (64, fixed(sampling.level_bias, -16.0) & 0x3fff),
        (84, sampling.filtered.into()),
        (86, sampling.filtered.into()),
        (90, 1 + u64::from(sampling.filtered_between_levels)),
        (126, border as u64),
    ])
}
