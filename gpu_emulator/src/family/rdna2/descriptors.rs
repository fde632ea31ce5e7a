//! RDNA2's texture descriptors, and its codes for texel formats.

use crate::family::common::descriptors::{self, HALF, Layout, SMALL, SRGB, TexelFormats, WORD};
use crate::isa::FaultKind;
use crate::isa::decode::field;
use crate::isa::image::DescriptorReaders;
use crate::isa::image::descriptor::{Image, Packing};

pub const READERS: DescriptorReaders = DescriptorReaders {
    image: |words| image(words, &LAYOUT),
    buffer: |words| descriptors::buffer(words, &LAYOUT),
    sampler: |words| descriptors::sampler(words, 12, (29, 3)),
};

pub const LAYOUT: Layout = Layout {
    formats: FORMATS,
    image_format: [(0, 0), (52, 9)],
    buffer_format: [(0, 0), (108, 7)],
    width: (62, 14),
    height: (78, 14),
    depth: (128, 13),
    pitch: (128, 14),
    first_layer: (144, 13),
    last_layer: None,
    base_level: (108, 4),
    last_level: (112, 4),
    max_level: (164, 4),
    linear: 0,
    packing: |_| Packing::SmallestFirst { row_granule: 256 },
    min_lod: (40, 12),
    compressed: (213, 1),
    corner_sampled: (183, 1),
    slices_of_volume: (160, 1),
    range_check: |words| field(words, 124, 2),
};

const FORMATS: &TexelFormats = &[
    (1, &[8], SMALL),
    (7, &[16], HALF),
    (14, &[8; 2], SMALL),
    (20, &[32], WORD),
    (23, &[16; 2], HALF),
    (50, &[10, 10, 10, 2], SMALL),
    (56, &[8; 4], SMALL),
    (62, &[32; 2], WORD),
    (65, &[16; 4], HALF),
    (72, &[32; 3], WORD),
    (75, &[32; 4], WORD),
    (128, &[8], SRGB),
    (129, &[8; 2], SRGB),
    (130, &[8; 4], SRGB),
];

#[inline(always)]
pub fn image(words: &[u32; 8], layout: &Layout) -> Result<Image, FaultKind> {
    let shape = descriptors::shape(words)?;
    if field(words, 95, 1) == 0 {
        return Err(FaultKind::Hazard(
            "this family needs RESOURCE_LEVEL set in an image descriptor",
        ));
    }
    descriptors::image(words, shape, layout)
}
