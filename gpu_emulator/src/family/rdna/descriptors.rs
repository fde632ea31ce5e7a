//! The texture unit's descriptors. A family says where its own few fields lie.

use crate::isa::FaultKind;
use crate::isa::decode::field;
use crate::isa::image::descriptor::{Buffer, Edge, Element, Filter, Image, Sampler, Shape, View};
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

/// What differs between families in descriptors.
pub struct Layout {
    pub formats: &'static TexelFormats,
    /// The width of the format's code in an image's descriptor, and in a buffer's.
    pub image_format_bits: u32,
    pub buffer_format_bits: u32,
    /// The first bits of two fields of an image's descriptor.
    pub max_level: u32,
    pub min_lod: u32,
}

/// Images and buffers keep their selects in the same bits.
#[inline]
fn element(words: &[u32], formats: &TexelFormats, code: u32) -> Result<Element, FaultKind> {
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
    let field = |first, count| field(words, first, count);
    refuse(field(layout.min_lod, 12) != 0, "an image's minimum level of detail")?;
    refuse(field(213, 1) != 0, "compressed images")?;
    refuse(field(183, 1) != 0, "corner-sampled images")?;
    refuse(shape == Shape::Volume && field(160, 1) != 0, "views of a volume's slices")?;
    let (base_level, last_level) = (field(108, 4) as usize, field(112, 4) as usize);
    let max_level = field(layout.max_level, 4) as usize;
    if base_level > last_level || last_level > max_level {
        return Err(FaultKind::Hazard("the image's view has levels that the image lacks"));
    }
    let width = field(62, 14) + 1;
    let height = if shape.axes() > 1 { field(78, 14) + 1 } else { 1 };
    let flat = matches!(shape, Shape::Line | Shape::Plane);
    let first_layer = if shape.is_layered() { field(144, 13) } else { 0 };
    let depth = if flat { 1 } else { (field(128, 13) + 1).saturating_sub(first_layer) };
    let linear = field(116, 5) == 0;
    Image::new(&View {
        element: element(words, layout.formats, field(52, layout.image_format_bits))?,
        shape,
        base: u64::from(words[0]) << 8 | u64::from(field(32, 8)) << 40,
        size: [width, height, depth],
        first_layer,
        base_level,
        last_level,
        max_level,
        linear,
        own_pitch: Some(field(128, 14) + 1).filter(|&pitch| linear && flat && pitch > width),
    })
}

pub fn buffer(words: &[u32; 4], layout: &Layout) -> Result<Buffer, FaultKind> {
    let field = |first, count| field(words, first, count);
    if field(126, 2) != 0 {
        return Err(FaultKind::Hazard("a buffer instruction is given an image descriptor"));
    }
    refuse(field(62, 2) != 0 || field(119, 1) != 0, "formatted access to swizzled buffers")?;
    Ok(Buffer {
        element: element(words, layout.formats, field(108, layout.buffer_format_bits))?,
        base: u64::from(words[0]) | u64::from(field(32, 16)) << 32,
        stride: field(48, 14),
        records: words[2],
        range_check: field(124, 2),
    })
}

pub fn sampler(words: &[u32; 4]) -> Result<Sampler, FaultKind> {
    let field = |first, count| field(words, first, count);
    refuse(field(9, 3) != 0 || field(85, 1) != 0 || field(87, 1) != 0, "anisotropy")?;
    refuse(field(19, 2) != 0 || field(29, 3) != 0, "this sampler's filter or gamma mode")?;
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
        lod_range: [32, 44].map(|first| field(first, 12) as f32 / 256.0),
        lod_bias: ((field(64, 14) << 18) as i32 >> 18) as f32 / 256.0,
        border,
    })
}
