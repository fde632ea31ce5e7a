//! What the translator knows about each GPU. Nothing else in the crate looks at a GPU's name.

use crate::ir::Type;
use crate::ir::float::Rounding;

/// A generation of AMD's instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Rdna1,
    Rdna2,
    /// With RDNA3.5, which adds nothing that we use.
    Rdna3,
    Rdna4,
}

/// A GPU to translate for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: &'static str,
    family: Family,
}

const TARGETS: &[(Family, &[&str])] = &[
    (Family::Rdna1, &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    (Family::Rdna2, &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (Family::Rdna3, &["gfx1100", "gfx1101", "gfx1102", "gfx1103"]),
    (Family::Rdna3, &["gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    (Family::Rdna4, &["gfx1200", "gfx1201"]),
];

/// How to read a 64-bit counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// `s_memrealtime`
    ScalarMemory,
    /// `s_sendmsg_rtn_b64`
    Message,
}

impl Target {
    /// Threads in a CUDA warp.
    pub const WARP_SIZE: u32 = 32;

    /// The rate of the GPU's constant-rate counter.
    pub const REAL_TIME_KHZ: u32 = 100_000;

    /// Every supported GPU.
    pub fn all() -> impl Iterator<Item = Target> {
        TARGETS
            .iter()
            .flat_map(|&(family, names)| names.iter().map(move |name| Target { name, family }))
    }

    /// Looks up a name such as `gfx1100`. Features after a colon are ignored.
    pub fn from_name(name: &str) -> Option<Target> {
        Self::all().find(|target| name.split(':').next() == Some(target.name))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn family(&self) -> Family {
        self.family
    }

    /// Whether code for its instruction set has been run. For the others it has only been compiled.
    pub fn is_tested(&self) -> bool {
        ["gfx103", "gfx110"].iter().any(|series| self.name.starts_with(series))
    }

    /// Whether we know the layout of its image descriptors, and so can make textures.
    pub fn has_textures(&self) -> bool {
        matches!(self.family, Family::Rdna2 | Family::Rdna3)
    }

    /// Lanes in the waves that we ask for.
    pub fn wave_size(&self) -> u32 {
        32
    }

    /// The most LDS that one work-group can have.
    pub fn max_shared_bytes(&self) -> u32 {
        64 * 1024
    }

    /// The most private memory that one lane can have: a wave's share is counted in 13 bits of KiB.
    pub const MAX_PRIVATE_BYTES: u32 = ((1 << 13) - 1) * 1024 / Self::WARP_SIZE;

    /// Whether one instruction adds a float of this type to global memory, atomically.
    pub fn has_atomic_add(&self, ty: Type) -> bool {
        match ty {
            Type::F32 => self.family >= Family::Rdna3,
            _ => ty.is_vector() && self.family >= Family::Rdna4,
        }
    }

    /// How many waves that each use `vgprs` vector registers fit on one SIMD.
    pub fn waves_per_simd(&self, vgprs: u32) -> u32 {
        const MOST_WAVES: u32 = 16;
        let (file, granule) = match self.name {
            "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (1536, 24),
            _ => (1024, 16),
        };
        MOST_WAVES.min(file / vgprs.max(1).next_multiple_of(granule))
    }

    /// SIMDs in a work-group processor, which is what we report as a multiprocessor.
    pub fn simds_per_multiprocessor(&self) -> u32 {
        4
    }

    /// Whether there are matrix instructions with RDNA3's layout.
    pub fn has_wmma(&self) -> bool {
        self.family == Family::Rdna3
    }

    /// Whether `v_permlanex16` and DPP's `row_xmask` and `row_share` exist.
    pub fn has_row_permutes(&self) -> bool {
        self.family >= Family::Rdna1
    }

    /// Whether there are dot products of packed words.
    pub fn has_dot(&self) -> bool {
        !matches!(self.name, "gfx1010" | "gfx1013")
    }

    /// Whether `v_dot4` takes a sign for each operand, in place of a separate signed instruction.
    pub fn has_mixed_sign_dot(&self) -> bool {
        self.family >= Family::Rdna3
    }

    /// What vector assembly must begin with, since LLVM does not guard it against hazards.
    pub fn asm_prologue(&self) -> &'static str {
        match self.family {
            Family::Rdna3 => "s_waitcnt_depctr 0xfff\n",
            Family::Rdna1 | Family::Rdna2 | Family::Rdna4 => "",
        }
    }

    /// Assembly that runs one float instruction in another rounding mode.
    pub fn rounded(&self, rounding: Rounding, instruction: &str) -> String {
        // Two bits for f32, and two for the other widths.
        let mode = match rounding {
            Rounding::Nearest => 0b0000,
            Rounding::Up => 0b0101,
            Rounding::Down => 0b1010,
            Rounding::Zero => 0b1111,
        };
        format!("s_round_mode {mode}\n{instruction}\ns_round_mode 0")
    }

    /// Assembly that flushes f32 subnormals for one instruction in a kernel that keeps them, or the
    /// other way about.
    pub fn with_other_subnormals(&self, flush: bool, instruction: &str) -> String {
        // The low two bits keep f32 operands and results, and the high two those of other widths.
        let [during, after] = if flush { [0b1100, 0b1111] } else { [0b1111, 0b1100] };
        format!("s_denorm_mode {during}\n{instruction}\ns_denorm_mode {after}")
    }

    /// How many low bits of a lane's stack pointer LLVM 22's `stacksave` shifts out. It divides by
    /// the size of a wave, though since RDNA3 the register no longer counts the whole wave's bytes.
    pub fn stack_save_shift(&self) -> u32 {
        if self.family >= Family::Rdna3 { self.wave_size().ilog2() } else { 0 }
    }

    pub fn real_time_counter(&self) -> Counter {
        match self.family {
            Family::Rdna1 | Family::Rdna2 => Counter::ScalarMemory,
            Family::Rdna3 | Family::Rdna4 => Counter::Message,
        }
    }
}
