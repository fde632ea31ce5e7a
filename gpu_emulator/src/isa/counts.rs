//! Executed instructions by class.

use std::ops::{AddAssign, Index, IndexMut};

macro_rules! classes {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// What an instruction costs, roughly: the unit that runs it and its rate there.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Class { $($(#[$doc])* $variant,)* }

        impl Class {
            pub const ALL: [Class; [$($name),*].len()] = [$(Class::$variant),*];

            /// The key in statistics.
            pub fn name(self) -> &'static str {
                match self { $(Class::$variant => $name,)* }
            }
        }
    };
}

classes! {
    /// Full-rate vector arithmetic. A dual-issue pair is one instruction.
    Valu "valu",
    /// 32-bit integer multiplies, 64-bit shifts and other slow vector arithmetic.
    QuarterRate "quarter_rate",
    Transcendental "transcendental",
    F64 "f64",
    /// WMMA and MFMA.
    Wmma "wmma",
    Salu "salu",
    /// Branches, calls and the end of the program.
    Branch "branch",
    /// Waits, no-ops, scheduling hints, messages and cache control.
    Wait "wait",
    Barrier "barrier",
    ScalarMemory "scalar_memory",
    Lds "lds",
    /// Global instructions, and buffer instructions that do not reach scratch.
    Global "global",
    Flat "flat",
    Scratch "scratch",
    Image "image",
}

impl Class {
    /// Whether it occupies a SIMD's vector unit.
    pub fn is_vector(self) -> bool {
        use Class::{F64, QuarterRate, Transcendental, Valu, Wmma};
        matches!(self, Valu | QuarterRate | Transcendental | F64 | Wmma)
    }
}

/// What waves have executed. Index it by [`Class`] for the number of wave-instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    instructions: [u64; Class::ALL.len()],
    /// How many of the [`Class::Valu`] instructions were dual-issue pairs.
    pub dual_issue: u64,
    /// The passes that the [`Class::Wmma`] instructions made through the matrix unit.
    pub matrix_passes: u64,
    /// Bytes that active lanes moved to or from global memory.
    pub global_bytes: u64,
    /// Bytes that active lanes moved to or from LDS.
    pub lds_bytes: u64,
    /// Bytes that active lanes moved to or from scratch.
    pub scratch_bytes: u64,
}

impl Counts {
    /// Wave-instructions of all classes.
    pub fn total(&self) -> u64 {
        self.instructions.iter().sum()
    }

    /// How often a class has taken the cycles that a family's costs give it.
    pub fn issues(&self, class: Class) -> u64 {
        if class == Class::Wmma { self.matrix_passes } else { self[class] }
    }
}

impl Index<Class> for Counts {
    type Output = u64;

    fn index(&self, class: Class) -> &u64 {
        &self.instructions[class as usize]
    }
}

impl IndexMut<Class> for Counts {
    fn index_mut(&mut self, class: Class) -> &mut u64 {
        &mut self.instructions[class as usize]
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        for (sum, count) in self.instructions.iter_mut().zip(other.instructions) {
            *sum += count;
        }
        self.dual_issue += other.dual_issue;
        self.matrix_passes += other.matrix_passes;
        self.global_bytes += other.global_bytes;
        self.lds_bytes += other.lds_bytes;
        self.scratch_bytes += other.scratch_bytes;
    }
}
