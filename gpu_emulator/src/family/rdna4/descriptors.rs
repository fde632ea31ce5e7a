//! RDNA4's texture descriptors. Its texel formats are RDNA3's.

use crate::family::common::descriptors::{self, Layout};
use crate::family::rdna3;
use crate::isa::image::DescriptorReaders;
use crate::isa::image::descriptor::Packing;

pub const READERS: DescriptorReaders = DescriptorReaders {
    image: |words| descriptors::image(words, descriptors::shape(words)?, &LAYOUT),
    buffer: |words| descriptors::buffer(words, &LAYOUT),
    sampler: |words| descriptors::sampler(words, 13, (29, 3)),
};

const LAYOUT: Layout = Layout {
    image_format: [(0, 0), (49, 8)],
    width: (62, 16),
    height: (78, 16),
    depth: (128, 14),
    pitch: (128, 16),
    first_layer: (144, 14),
    base_level: (57, 5),
    last_level: (111, 5),
    max_level: (44, 5),
    packing: |_| Packing::SmallestFirst { row_granule: 128 },
    min_lod: (186, 13),
    slices_of_volume: (164, 1),
    ..rdna3::descriptors::LAYOUT
};
