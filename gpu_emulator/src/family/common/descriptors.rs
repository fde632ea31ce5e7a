//! The texture unit's descriptors. A family says where its own few fields lie.

use crate::isa::FaultKind;
use crate::isa::decode::field;
use crate::isa::image::descriptor::{
    Buffer, Edge, Element, Filter, Image, Packing, Sampler, Shape, View,
};
use crate::isa::image::format::Format;
use crate::isa::image::format::Number::{self, *};
use crate::isa::image::refuse;

/// What channels of at most 10, of 16 and of 32 bits can hold, in the order of their codes.
pub const SMALL: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
pub const HALF: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
pub const WORD: &[Number] = &[Uint, Sint, Float];
pub const SRGB: &[Number] = &[Srgb];

/// Texel formats. Each row has a first code, the channels' widths, and the numbers that take
/// consecutive codes from there on.
pub type TexelFormats = [(u32, &'static [u32], &'static [Number])];

/// A field's first bit and its width. A family that lacks the field gives it no width.
pub type Field = (u32, u32);

/// What differs between families in descriptors.
pub struct Layout {
    pub formats: &'static TexelFormats,
    /// The format's code in an image's descriptor, and in a buffer's. Where the widths of the
    /// channels and their kind of number have a field each, the code is 16 times the first plus the
    /// second.
    pub image_format: [Field; 2],
    pub buffer_format: [Field; 2],
    /// Each of these four is one less than what it stands for.
    pub width: Field,
    pub height: Field,
    pub depth: Field,
    /// If it overlaps the depth, only an image of one layer has it.
    pub pitch: Field,
    pub first_layer: Field,
    /// Where this is present, `depth` counts all of an image's layers or cubes, and not a view's.
    pub last_layer: Option<Field>,
    pub base_level: Field,
    pub last_level: Field,
    pub max_level: Field,
    /// What the field for the tiling holds if the layout is linear.
    pub linear: u32,
    pub packing: fn(&[u32; 8]) -> Packing,
    pub min_lod: Field,
    pub compressed: Field,
    pub corner_sampled: Field,
    pub slices_of_volume: Field,
    /// What is checked in a buffer, from its descriptor.
    pub range_check: fn(&[u32; 4]) -> u32,
}

/// Images and buffers keep their selects in the same bits.
#[inline]
fn element(words: &[u32], formats: &TexelFormats, code: [Field; 2]) -> Result<Element, FaultKind> {
    let [widths, number] = code.map(|(first, count)| field(words, first, count));
    let code = 16 * widths + number;
    let found = formats.iter().find_map(|&(first, widths, numbers)| {
        Some(Format::new(widths, *numbers.get(code.checked_sub(first)? as usize)?))
    });
    let select = [0, 1, 2, 3].map(|channel| field(words, 96 + 3 * channel, 3));
    Element::new(found.ok_or(FaultKind::NotModelled("this texel format"))?, select)
}

pub fn shape(words: &[u32; 8]) -> Result<Shape, FaultKind> {
    let shape = field(words, 124, 4).checked_sub(8).and_then(Shape::from_code);
    shape.ok_or(FaultKind::NotModelled("this type of image descriptor"))
}

/// Inlined, so that the layout's fields become constants: it runs for every image instruction.
#[inline(always)]
pub fn image(words: &[u32; 8], shape: Shape, layout: &Layout) -> Result<Image, FaultKind> {
    let field = |(first, count): Field| field(words, first, count);
    refuse(field(layout.min_lod) != 0, "an image's minimum level of detail")?;
    refuse(field(layout.compressed) != 0, "compressed images")?;
    refuse(field(layout.corner_sampled) != 0, "corner-sampled images")?;
    let is_sliced = shape == Shape::Volume && field(layout.slices_of_volume) != 0;
    refuse(is_sliced, "views of a volume's slices")?;
    let (base_level, last_level) =
        (field(layout.base_level) as usize, field(layout.last_level) as usize);
    let max_level = field(layout.max_level) as usize;
    refuse(max_level > 15, "images of more than 16 levels")?;
    if base_level > last_level || last_level > max_level {
        return Err(FaultKind::Hazard("the image's view has levels that the image lacks"));
    }
    let width = field(layout.width) + 1;
    let height = if shape.axes() > 1 { field(layout.height) + 1 } else { 1 };
    let flat = matches!(shape, Shape::Line | Shape::Plane);
    let first_layer = if shape.is_layered() { field(layout.first_layer) } else { 0 };
    let given = if flat { 1 } else { field(layout.depth) + 1 };
    let (end, layers) = match layout.last_layer.filter(|_| shape.is_layered()) {
        Some(last) => (field(last) + 1, if shape == Shape::Cube { 6 * given } else { given }),
        None => (given, given),
    };
    let depth = if end > layers { 0 } else { end.saturating_sub(first_layer) };
    let linear = field((116, 5)) == layout.linear;
    let pitch = field(layout.pitch) + 1;
    let is_apart = layout.pitch.0 != layout.depth.0;
    Image::new(&View {
        element: element(words, layout.formats, layout.image_format)?,
        shape,
        base: u64::from(words[0]) << 8 | u64::from(field((32, 8))) << 40,
        size: [width, height, depth],
        first_layer,
        layers,
        base_level,
        last_level,
        max_level,
        packing: if linear { (layout.packing)(words) } else { Packing::Tiled },
        own_pitch: (linear && (is_apart || flat && pitch > width)).then_some(pitch),
    })
}

pub fn buffer(words: &[u32; 4], layout: &Layout) -> Result<Buffer, FaultKind> {
    let field = |first, count| field(words, first, count);
    if field(126, 2) != 0 {
        return Err(FaultKind::Hazard("a buffer instruction is given an image descriptor"));
    }
    refuse(field(62, 2) != 0 || field(119, 1) != 0, "formatted access to swizzled buffers")?;
    Ok(Buffer {
        element: element(words, layout.formats, layout.buffer_format)?,
        base: u64::from(words[0]) | u64::from(field(32, 16)) << 32,
        stride: field(48, 14),
        records: words[2],
        range_check: (layout.range_check)(words),
    })
}

/// Each bound of the level of detail has `lod_bits` bits. These bits ask for filter or gamma modes.
#[inline(always)]
pub fn sampler(words: &[u32; 4], lod_bits: u32, modes: Field) -> Result<Sampler, FaultKind> {
    let field = |first, count| field(words, first, count);
    refuse(field(9, 3) != 0 || field(85, 1) != 0 || field(87, 1) != 0, "anisotropy")?;
    refuse(
        field(19, 2) != 0 || field(modes.0, modes.1) != 0,
        "this sampler's filter or gamma mode",
    )?;
    refuse(field(78, 6) != 0, "a secondary bias of the level of detail")?;
    let edge = |axis: u32| match field(3 * axis, 3) {
        0 => Ok(Edge::Wrap),
        1 => Ok(Edge::Mirror),
        2 => Ok(Edge::Clamp),
        6 => Ok(Edge::Border),
        _ => Err(FaultKind::NotModelled("the half-border and mirror-once modes")),
    };
    let filter = |first| if field(first, 1) == 0 { Filter::Point } else { Filter::Linear };
    let optional_filter = |first| match field(first, 2) {
        0 => None,
        1 => Some(Filter::Point),
        _ => Some(Filter::Linear),
    };
    let border = match field(126, 2) {
        0 => [false; 4],
        1 => [false, false, false, true],
        2 => [true; 4],
        _ => return Err(FaultKind::Hazard("a compute queue has no table of border colours")),
    };
    Ok(Sampler {
        edges: [edge(0)?, edge(1)?, edge(2)?],
        normalized: field(15, 1) == 0,
        truncate: field(27, 1) != 0,
        seamless_cube: field(28, 1) == 0,
        magnify: filter(84),
        minify: filter(86),
        depth_filter: optional_filter(88),
        level_filter: optional_filter(90),
        lod_range: [32, 32 + lod_bits].map(|first| field(first, lod_bits) as f32 / 256.0),
        lod_bias: ((field(64, 14) << 18) as i32 >> 18) as f32 / 256.0,
        border,
    })
}
