//! One row for each chip. A family's row spells out every field, and its chips say how they differ.

use super::{
    Descriptors, Dots, Family, FloatAtomics, Lds, Matrices, Processor, Registers, Target, Wave,
};

pub(super) const CHIPS: &[Target] = &[
    Target { name: "gfx1010", dots: Dots::None, ..RDNA1 },
    Target { name: "gfx1011", ..RDNA1 },
    Target { name: "gfx1012", ..RDNA1 },
    Target { name: "gfx1013", dots: Dots::None, ..RDNA1 },
    Target { name: "gfx1030", ..RDNA2 },
    Target { name: "gfx1031", ..RDNA2 },
    Target { name: "gfx1032", ..RDNA2 },
    Target { name: "gfx1033", ..RDNA2 },
    Target { name: "gfx1034", ..RDNA2 },
    Target { name: "gfx1035", ..RDNA2 },
    Target { name: "gfx1036", ..RDNA2 },
    Target { name: "gfx1100", registers: LARGE_FILE, ..RDNA3 },
    Target { name: "gfx1101", registers: LARGE_FILE, ..RDNA3 },
    Target { name: "gfx1102", ..RDNA3 },
    Target { name: "gfx1103", ..RDNA3 },
    Target { name: "gfx1150", ..RDNA3 },
    Target { name: "gfx1151", registers: LARGE_FILE, ..RDNA3 },
    Target { name: "gfx1152", ..RDNA3 },
    Target { name: "gfx1153", ..RDNA3 },
    Target { name: "gfx1200", ..RDNA4 },
    Target { name: "gfx1201", ..RDNA4 },
];

const RDNA1: Target = Target {
    name: "",
    is_tested: true,
    family: Family::Rdna1,
    wave: Wave::OneWarp,
    processor: WORK_GROUP_PROCESSOR,
    registers: SMALL_FILE,
    lds: RDNA_LDS,
    dots: Dots::SameSigns,
    matrices: Matrices::None,
    float_atomics: FloatAtomics::None,
    textures: Descriptors::Rdna1,
    f32_per_f64: 16,
    real_time_khz: 100_000,
};

const RDNA2: Target = Target {
    name: "",
    is_tested: true,
    family: Family::Rdna2,
    wave: Wave::OneWarp,
    processor: WORK_GROUP_PROCESSOR,
    registers: SMALL_FILE,
    lds: RDNA_LDS,
    dots: Dots::SameSigns,
    matrices: Matrices::None,
    float_atomics: FloatAtomics::None,
    textures: Descriptors::Rdna2,
    f32_per_f64: 16,
    real_time_khz: 100_000,
};

const RDNA3: Target = Target {
    name: "",
    is_tested: true,
    family: Family::Rdna3,
    wave: Wave::OneWarp,
    processor: WORK_GROUP_PROCESSOR,
    registers: SMALL_FILE,
    lds: RDNA_LDS,
    dots: Dots::AnySigns,
    matrices: Matrices::Rdna3Wmma,
    float_atomics: FloatAtomics::F32,
    textures: Descriptors::Rdna3,
    f32_per_f64: 32,
    real_time_khz: 100_000,
};

const RDNA4: Target = Target {
    name: "",
    is_tested: true,
    family: Family::Rdna4,
    wave: Wave::OneWarp,
    processor: WORK_GROUP_PROCESSOR,
    registers: LARGE_FILE,
    lds: RDNA_LDS,
    dots: Dots::AnySigns,
    matrices: Matrices::Rdna4Wmma,
    float_atomics: FloatAtomics::F32AndPackedHalves,
    textures: Descriptors::Rdna4,
    f32_per_f64: 32,
    real_time_khz: 100_000,
};

const WORK_GROUP_PROCESSOR: Processor = Processor { simds: 4, waves_per_simd: 16, blocks: 32 };
const SMALL_FILE: Registers = Registers { per_simd: 1024, granule: 16 };
const LARGE_FILE: Registers = Registers { per_simd: 1536, granule: 24 };
const RDNA_LDS: Lds = Lds { per_block: 64 << 10, per_processor: 128 << 10, granule: 1024 };
