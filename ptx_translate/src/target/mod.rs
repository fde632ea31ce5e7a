//! What Cuprite knows about each GPU, for the translator and the driver alike.
//!
//! A [`Target`] is one row of the tables in `chips.rs` and `gcn.rs`. Nothing else looks at a GPU's
//! name. The enumerations here have no `==` and no order, so code asks them with a `match`, and a new
//! variant is a compile error wherever it matters.

mod chips;
mod gcn;
mod wave;

pub use self::wave::{WARP_SIZE, Wave};
use crate::ir::Type;

/// A GPU to translate for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    name: &'static str,
    is_tested: bool,
    pub family: Family,
    pub wave: Wave,
    pub processor: Processor,
    pub registers: Registers,
    pub lds: Lds,
    pub dots: Dots,
    pub matrices: Matrices,
    pub float_atomics: FloatAtomics,
    pub textures: Descriptors,
    /// How many f32 operations take the time of one f64 operation.
    pub f32_per_f64: u32,
    /// The rate of its constant-rate counter.
    pub real_time_khz: u32,
}

/// A generation of AMD's instruction set. It decides how the back end spells things; what a chip
/// can do is in the other fields of its row.
#[derive(Clone, Copy, Debug)]
pub enum Family {
    /// With GCN4, which has the same instructions.
    Gcn3,
    /// With CDNA1 and CDNA2, whose additions are in the other fields.
    Gcn5,
    Rdna1,
    Rdna2,
    /// With RDNA3.5, which adds nothing that we use.
    Rdna3,
    Rdna4,
}

/// The unit that holds a whole block, which the driver reports as a multiprocessor.
#[derive(Clone, Copy, Debug)]
pub struct Processor {
    pub simds: u32,
    /// The most waves on one SIMD, however few registers they use.
    pub waves_per_simd: u32,
    /// The most blocks at once.
    pub blocks: u32,
}

/// The vector registers. One register has 32 bits for each lane of a wave.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub per_simd: u32,
    /// A wave gets a multiple of this many.
    pub granule: u32,
}

/// The memory that holds CUDA's shared space, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Lds {
    pub per_block: u32,
    pub per_processor: u32,
    /// A block gets a multiple of this.
    pub granule: u32,
}

/// The instructions for dot products of packed words.
#[derive(Clone, Copy, Debug)]
pub enum Dots {
    None,
    /// Of integers that are signed in both words or in neither.
    OnlyIntegers,
    /// Of f16, and of integers that are signed in both words or in neither.
    SameSigns,
    /// Of f16, and of integers with a sign for each word.
    AnySigns,
}

/// The matrix instructions that we use, and with them the layout of their operands.
#[derive(Clone, Copy, Debug, Default)]
pub enum Matrices {
    #[default]
    None,
    Cdna1Mfma,
    /// Twice as fast on bf16, but it flushes subnormal factors of 16 bits.
    Cdna2Mfma,
    /// Both halves of a wave hold all of A and B.
    Rdna3Wmma,
    /// Each half of a wave holds half of every row of A and column of B.
    Rdna4Wmma,
}

impl Matrices {
    pub fn exist(self) -> bool {
        !matches!(self, Matrices::None)
    }

    /// Whether they multiply floats of 8 bits as they are.
    pub fn take_float8(self) -> bool {
        match self {
            Matrices::None | Matrices::Cdna1Mfma | Matrices::Cdna2Mfma | Matrices::Rdna3Wmma => {
                false
            }
            Matrices::Rdna4Wmma => true,
        }
    }

    /// Whether a sum of floats can be wrong even where no rounding is needed.
    pub fn are_inexact(self) -> bool {
        match self {
            Matrices::None | Matrices::Cdna1Mfma | Matrices::Cdna2Mfma | Matrices::Rdna4Wmma => {
                false
            }
            Matrices::Rdna3Wmma => true,
        }
    }
}

/// The floats that one instruction adds to global memory, atomically.
#[derive(Clone, Copy, Debug)]
pub enum FloatAtomics {
    None,
    F32,
    /// Also pairs of f16 and of bf16.
    F32AndPackedHalves,
    /// f32 and pairs of f16, if nothing uses the old value.
    WithoutResults,
    /// f32, f64 and pairs of f16.
    AllButBf16,
}

/// The layout of the texture unit's descriptors, and of the images that they describe.
#[derive(Clone, Copy, Debug)]
pub enum Descriptors {
    Gcn3,
    Gcn5,
    /// GCN5's buffers, and no images: every texture is sampled in software.
    BuffersOnly,
    Rdna1,
    Rdna2,
    Rdna3,
    Rdna4,
}

impl Descriptors {
    pub fn has_images(self) -> bool {
        !matches!(self, Descriptors::BuffersOnly)
    }
}

impl Target {
    /// Every supported GPU.
    pub fn all() -> impl Iterator<Item = Target> {
        gcn::CHIPS.iter().chain(chips::CHIPS).copied()
    }

    /// Looks up a name such as `gfx1100`. Features after a colon are ignored.
    pub fn from_name(name: &str) -> Option<Target> {
        let name = name.split(':').next()?;
        Self::all().find(|target| target.name == name)
    }

    /// LLVM's and HIP's name for it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether code for its instruction set has been run. For the others it has only been compiled.
    pub fn is_tested(&self) -> bool {
        self.is_tested
    }

    /// How many waves that each use so many vector and scalar registers fit on one SIMD.
    pub fn waves_per_simd(&self, vgprs: u32, sgprs: u32) -> u32 {
        let Registers { per_simd, granule } = self.registers;
        let by_vectors = per_simd / vgprs.max(1).next_multiple_of(granule);
        let by_scalars = match self.family {
            // A wave gets them by sixteens, and sixteen more for the trap handler.
            Family::Gcn3 | Family::Gcn5 => 800 / (sgprs.next_multiple_of(16) + 16),
            Family::Rdna1 | Family::Rdna2 | Family::Rdna3 | Family::Rdna4 => u32::MAX,
        };
        self.processor.waves_per_simd.min(by_vectors).min(by_scalars)
    }

    /// The most private memory that one lane can have.
    pub fn max_private_bytes(&self) -> u32 {
        // Before RDNA3 it is counted in 13 bits of KiB for a wave, and we ask no more of the others.
        (((1 << 13) - 1) << 10) / self.wave.lanes()
    }

    /// The largest stack that a thread can have. It leaves some room for the kernel's own frame.
    pub fn max_stack_bytes(&self) -> u32 {
        self.max_private_bytes().next_power_of_two() - (8 << 10)
    }

    /// Whether one instruction adds a float of this type to global memory, atomically.
    pub(crate) fn has_atomic_add(&self, ty: Type, gives_result: bool) -> bool {
        const HALVES: Type = Type::F16.vector(2);
        match self.float_atomics {
            FloatAtomics::None => false,
            FloatAtomics::F32 => ty == Type::F32,
            FloatAtomics::F32AndPackedHalves => ty == Type::F32 || ty.is_vector(),
            FloatAtomics::WithoutResults => !gives_result && matches!(ty, Type::F32 | HALVES),
            FloatAtomics::AllButBf16 => matches!(ty, Type::F32 | Type::F64 | HALVES),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::{BlockShape, Variant};

    #[test]
    fn each_name_finds_its_own_row() {
        for target in Target::all() {
            let found = Target::from_name(&format!("{}:xnack-", target.name));
            assert_eq!(format!("{found:?}"), format!("{:?}", Some(target)));
        }
        assert!(Target::from_name("").is_none() && Target::from_name("gfx103").is_none());
    }

    #[test]
    fn each_chip_holds_the_largest_block_and_the_largest_stack() {
        for target @ Target { processor, wave, lds, .. } in Target::all() {
            let threads = processor.simds * processor.waves_per_simd * wave.lanes();
            assert!(threads >= BlockShape::MAX_THREADS, "{target:?}");
            assert!(lds.per_processor >= lds.per_block, "{target:?}");
            assert!(target.max_private_bytes() > target.max_stack_bytes(), "{target:?}");
            assert!(target.max_stack_bytes() <= Variant::MAX_STACK_BYTES, "{target:?}");
        }
    }
}
