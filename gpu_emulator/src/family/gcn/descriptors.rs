//! GCN5's texture descriptors, and GCN's codes for texel formats.

use crate::family::common::descriptors::{self, Layout, SMALL, SRGB, TexelFormats};
use crate::isa::decode::field;
use crate::isa::image::DescriptorReaders;
use crate::isa::image::descriptor::Packing;
use crate::isa::image::format::Number::{Float, Sint, Uint};

pub const READERS: DescriptorReaders = DescriptorReaders {
    image: |words| descriptors::image(words, descriptors::shape(words)?, &LAYOUT),
    buffer: |words| descriptors::buffer(words, &LAYOUT),
    // The bit after the filter mode only asks for an older family's rounding.
    sampler: |words| descriptors::sampler(words, 12, (29, 2)),
};

pub const LAYOUT: Layout = Layout {
    formats: FORMATS,
    image_format: [(52, 6), (58, 4)],
    buffer_format: [(111, 4), (108, 3)],
    width: (64, 14),
    height: (78, 14),
    depth: (128, 13),
    pitch: (141, 16),
    first_layer: (160, 13),
    last_layer: None,
    base_level: (108, 4),
    last_level: (112, 4),
    max_level: (188, 4),
    linear: 0,
    packing: |_| Packing::Stacked,
    min_lod: (40, 12),
    compressed: (213, 1),
    corner_sampled: (0, 0),
    slices_of_volume: (0, 0),
    range_check: |words| if field(words, 48, 14) == 0 { 3 } else { 1 },
};

/// The high digit of a code gives the channels, and the low one the number.
const FORMATS: &TexelFormats = &[
    (0x10, &[8], SMALL),
    (0x19, &[8], SRGB),
    (0x20, &[16], SMALL),
    (0x27, &[16], &[Float]),
    (0x30, &[8; 2], SMALL),
    (0x39, &[8; 2], SRGB),
    (0x44, &[32], &[Uint, Sint]),
    (0x47, &[32], &[Float]),
    (0x50, &[16; 2], SMALL),
    (0x57, &[16; 2], &[Float]),
    (0x90, &[10, 10, 10, 2], SMALL),
    (0xa0, &[8; 4], SMALL),
    (0xa9, &[8; 4], SRGB),
    (0xb4, &[32; 2], &[Uint, Sint]),
    (0xb7, &[32; 2], &[Float]),
    (0xc0, &[16; 4], SMALL),
    (0xc7, &[16; 4], &[Float]),
    (0xd4, &[32; 3], &[Uint, Sint]),
    (0xd7, &[32; 3], &[Float]),
    (0xe4, &[32; 4], &[Uint, Sint]),
    (0xe7, &[32; 4], &[Float]),
];
