//! RDNA3's texture descriptors, and its codes for texel formats.

use crate::family::common::descriptors::{self, HALF, Layout, SMALL, SRGB, TexelFormats, WORD};
use crate::family::rdna2;
use crate::isa::image::DescriptorReaders;

pub const READERS: DescriptorReaders = DescriptorReaders {
    image: |words| descriptors::image(words, descriptors::shape(words)?, &LAYOUT),
    buffer: |words| descriptors::buffer(words, &LAYOUT),
    ..rdna2::descriptors::READERS
};

pub const LAYOUT: Layout = Layout {
    formats: FORMATS,
    image_format: [(0, 0), (52, 8)],
    buffer_format: [(0, 0), (108, 6)],
    max_level: (48, 4),
    min_lod: (187, 12),
    ..rdna2::descriptors::LAYOUT
};

const FORMATS: &TexelFormats = &[
    (1, &[8], SMALL),
    (7, &[16], HALF),
    (14, &[8; 2], SMALL),
    (20, &[32], WORD),
    (23, &[16; 2], HALF),
    (36, &[10, 10, 10, 2], SMALL),
    (42, &[8; 4], SMALL),
    (48, &[32; 2], WORD),
    (51, &[16; 4], HALF),
    (58, &[32; 3], WORD),
    (61, &[32; 4], WORD),
    (64, &[8], SRGB),
    (65, &[8; 2], SRGB),
    (66, &[8; 4], SRGB),
];
