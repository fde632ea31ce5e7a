//! The rows of the chips whose waves have 64 lanes: GCN, and CDNA, which grew out of it.

use super::{
    Descriptors, Dots, Family, FloatAtomics, Lds, Matrices, Processor, Registers, Target, Wave,
};

pub(super) const CHIPS: &[Target] = &[
    Target { name: "gfx803", family: Family::Gcn3, textures: Descriptors::Gcn3, ..GCN5 },
    Target { name: "gfx900", real_time_khz: 27_000, ..GCN5 },
    Target { name: "gfx902", is_tested: false, ..GCN5 },
    Target { name: "gfx904", is_tested: false, real_time_khz: 27_000, ..GCN5 },
    Target { name: "gfx906", dots: Dots::SameSigns, f32_per_f64: 4, ..GCN5 },
    Target { name: "gfx908", ..CDNA1 },
    Target { name: "gfx909", is_tested: false, ..GCN5 },
    Target { name: "gfx90a", ..CDNA2 },
    Target { name: "gfx90c", is_tested: false, real_time_khz: 100_000, ..GCN5 },
];

const GCN5: Target = Target {
    name: "",
    is_tested: true,
    family: Family::Gcn5,
    wave: Wave::TwoWarps,
    processor: COMPUTE_UNIT,
    registers: Registers { per_simd: 256, granule: 4 },
    lds: Lds { per_block: 64 << 10, per_processor: 64 << 10, granule: 512 },
    dots: Dots::None,
    matrices: Matrices::None,
    float_atomics: FloatAtomics::None,
    textures: Descriptors::Gcn5,
    f32_per_f64: 16,
    real_time_khz: 25_000,
};

const CDNA1: Target = Target {
    dots: Dots::SameSigns,
    matrices: Matrices::Cdna1Mfma,
    float_atomics: FloatAtomics::WithoutResults,
    f32_per_f64: 2,
    ..GCN5
};

const CDNA2: Target = Target {
    registers: Registers { per_simd: 512, granule: 8 },
    // Its dot product of halves flushes subnormals in any mode.
    dots: Dots::OnlyIntegers,
    matrices: Matrices::Cdna2Mfma,
    float_atomics: FloatAtomics::AllButBf16,
    textures: Descriptors::BuffersOnly,
    f32_per_f64: 1,
    ..CDNA1
};

/// Before gfx90a a SIMD holds ten waves, but ROCr has scratch for only eight. An answer about
/// occupancy must hold for later variants too, and any of those may spill.
const COMPUTE_UNIT: Processor = Processor { simds: 4, waves_per_simd: 8, blocks: 16 };
