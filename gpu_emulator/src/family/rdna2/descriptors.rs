//! RDNA2's texture descriptors, and its codes for texel formats.

use crate::family::rdna::descriptors::{self, HALF, Layout, SMALL, SRGB, TexelFormats, WORD};
use crate::isa::FaultKind;
use crate::isa::decode::field;
use crate::isa::image::DescriptorReaders;
use crate::isa::image::descriptor::Image;

pub const READERS: DescriptorReaders = DescriptorReaders {
    image,
    buffer: |words| descriptors::buffer(words, &LAYOUT),
    sampler: descriptors::sampler,
};

const LAYOUT: Layout = Layout {
    formats: FORMATS,
    image_format_bits: 9,
    buffer_format_bits: 7,
    max_level: 164,
    min_lod: 40,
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

fn image(words: &[u32; 8]) -> Result<Image, FaultKind> {
    let shape = descriptors::shape(words)?;
    if field(words, 95, 1) == 0 {
        return Err(FaultKind::Hazard("RDNA2 needs RESOURCE_LEVEL set in an image descriptor"));
    }
    descriptors::image(words, shape, &LAYOUT)
}
