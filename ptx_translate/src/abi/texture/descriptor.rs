//! The texture unit's descriptors of images, buffers and samplers: T#, V# and S# in AMD's manuals.

use super::{Edge, Image, Level, Number, Sampling, Shape, Texel, View};
use crate::target::Descriptors::{self, *};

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

/// The code of the channels' sizes: GCN's, and the first of RDNA2's and of RDNA3's.
fn data_format(Texel { bits, channels, .. }: Texel) -> [u64; 3] {
    match (bits, channels) {
        (8, 1) => [1, 1, 1],
        (8, 2) => [3, 14, 14],
        (8, _) => [10, 56, 42],
        (10, _) => [9, 50, 36],
        (16, 1) => [2, 7, 7],
        (16, 2) => [5, 23, 23],
        (16, _) => [12, 65, 51],
        (_, 1) => [4, 20, 20],
        (_, 2) => [11, 62, 48],
        _ => [14, 75, 61],
    }
}

/// GCN's code of what the bits mean.
fn number_format(texel: Texel) -> u64 {
    match texel.number {
        Number::Unorm => 0,
        Number::Snorm => 1,
        Number::Uint => 4,
        Number::Sint => 5,
        Number::Float => 7,
        Number::Srgb => 9,
    }
}

/// RDNA has one code for both. Those of one data format are consecutive, apart from sRGB's.
fn format(layout: Descriptors, texel: Texel) -> u64 {
    let [_, rdna2, rdna3] = data_format(texel);
    let (first, srgb) = if matches!(layout, Rdna1 | Rdna2) { (rdna2, 128) } else { (rdna3, 64) };
    // Words have no fractions, so their codes start at `Uint`.
    let skipped = if texel.bits == 32 { 4 } else { 0 };
    match texel.number {
        Number::Srgb => srgb + u64::from(texel.channels.ilog2()),
        Number::Float => first + 6 - skipped,
        _ => first + number_format(texel) - skipped,
    }
}

/// A bit that RDNA1 and RDNA2 need set, and their successors no longer have.
fn resource_level(layout: Descriptors) -> u64 {
    matches!(layout, Rdna1 | Rdna2).into()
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
    let has_other_pitch = image.own_pitch.is_some_and(|pitch| pitch != image.implied_pitch());
    if !image.layout.has_images() {
        Some("no texture unit to sample it")
    } else if image.own_pitch.is_some_and(|pitch| !fits(pitch) || height > Image::MAX_SIDE) {
        Some("a pitch that is no multiple of 256 bytes, or more than 16384 rows or columns")
    } else if has_other_pitch && matches!(image.layout, Rdna1) {
        Some("more than 256 bytes between the end of a row and the next")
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

/// The scale of the sampler's performance settings that AMD's drivers use.
const PERF_MOD: u64 = 4;

/// The index of the last of so many.
fn last(length: u32) -> u64 {
    u64::from(length.clamp(1, Image::MAX_SIDE) - 1)
}

pub(super) fn image(view: &View) -> [u32; 8] {
    let View { image, texel, .. } = view;
    let kind = match image.shape {
        Shape::Buffer | Shape::Plane => 9,
        Shape::Volume => 10,
        Shape::Cubes => 11,
        Shape::Layers => 13,
    };
    let rest = match image.layout {
        BuffersOnly => return [0; 8],
        Gcn3 | Gcn5 => gcn_image(view),
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => rdna_image(view),
    };
    let common = [(0, image.address >> 8 & ((1 << 40) - 1)), (96, selects(*texel)), (124, kind)];
    pack(&[&common, &rest[..]].concat())
}

fn gcn_image(View { image, texel, levels, slices, .. }: &View) -> Vec<(u32, u64)> {
    /// The entry of the kernel driver's table of tilings that is linear.
    const LINEAR: u64 = 8;
    let pitch = image.level(0).pitch / image.element_bytes;
    let mut fields = vec![
        (52, data_format(*texel)[0]),
        (58, number_format(*texel)),
        (64, last(image.size[0])),
        (78, last(image.size[1])),
        (92, PERF_MOD),
        (108, levels.start.into()),
        (112, last(levels.end)),
        (160, slices.start.into()),
    ];
    if matches!(image.layout, Gcn3) {
        // The depth is that of the whole image, whatever the view shows, and counts whole cubes.
        let depth = image.size[2] / if image.shape == Shape::Cubes { 6 } else { 1 };
        let (is_padded, end) = ((image.levels > 1).into(), last(slices.end));
        fields.extend([(116, LINEAR), (121, is_padded), (128, last(depth)), (141, last(pitch))]);
        fields.extend((image.shape != Shape::Volume).then_some((173, end)));
    } else {
        // A mipmap has the rows of a slice where others have their pitch.
        let extent = if image.levels > 1 { u64::from(image.rows() - 1) } else { last(pitch) };
        fields.extend([(128, last(slices.end)), (141, extent), (188, last(image.levels))]);
    }
    fields
}

fn rdna_image(View { image, texel, levels, slices, .. }: &View) -> Vec<(u32, u64)> {
    // A plane has its pitch, if that is not implied, where the others have their last slice.
    let pitch = image.own_pitch.filter(|_| !matches!(image.layout, Rdna1));
    let pitch = pitch.map(|pitch| pitch / image.element_bytes);
    let depth = match image.shape {
        Shape::Buffer | Shape::Plane => pitch.filter(|&pitch| pitch > image.size[0]).unwrap_or(1),
        Shape::Volume | Shape::Cubes | Shape::Layers => slices.end,
    };
    let [format_at, first_level_at, last_level_at, max_level_at] = match image.layout {
        Rdna4 => [49, 57, 111, 44],
        Rdna3 => [52, 108, 112, 48],
        _ => [52, 108, 112, 164],
    };
    vec![
        (format_at, format(image.layout, *texel)),
        (62, last(image.size[0])),
        (78, last(image.size[1])),
        (95, resource_level(image.layout)),
        (first_level_at, levels.start.into()),
        (last_level_at, last(levels.end)),
        (128, last(depth)),
        (144, slices.start.into()),
        (max_level_at, last(image.levels)),
        (180, PERF_MOD),
    ]
}

/// Buffers have no sRGB formats, so software decodes those.
pub(super) fn buffer(layout: Descriptors, mut texel: Texel, level: &Level) -> [u32; 4] {
    /// An element is in range if its index is.
    const CHECK_INDEX: u64 = 1;
    if texel.number == Number::Srgb {
        texel.number = Number::Unorm;
    }
    let stride = u64::from(texel.bytes());
    // GCN3 counts its size in bytes.
    let unit = if matches!(layout, Gcn3) { 1 } else { stride };
    let common = [
        (0, level.address & ((1 << 48) - 1)),
        (48, stride),
        (64, (level.span() / unit).min(u32::MAX.into())),
        (96, selects(texel)),
    ];
    let rest = match layout {
        Gcn3 | Gcn5 | BuffersOnly => {
            &[(108, number_format(texel)), (111, data_format(texel)[0])][..]
        }
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => {
            &[(108, format(layout, texel)), (120, resource_level(layout)), (124, CHECK_INDEX)]
        }
    };
    pack(&[&common, rest].concat())
}

pub(super) fn sampler(layout: Descriptors, sampling: &Sampling, border: Border) -> [u32; 4] {
    let is_gcn = matches!(layout, Gcn3 | Gcn5 | BuffersOnly).into();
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
        (if matches!(layout, Rdna4) { 45 } else { 44 }, fixed(sampling.level_range[1], 0.0)),
        (64, fixed(sampling.level_bias, -16.0) & 0x3fff),
        (84, sampling.filtered.into()),
        (86, sampling.filtered.into()),
        (90, 1 + u64::from(sampling.filtered_between_levels)),
        (126, border as u64),
        // AMD's drivers set these on GCN, for the filter's precision.
        (31, is_gcn),
        (93, matches!(layout, Gcn3).into()),
        (94, is_gcn),
    ])
}
