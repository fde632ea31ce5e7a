//! Inline assembly, for what LLVM has no instruction for, or would get wrong.

use super::{CLOBBERING_ASSEMBLY, CONVERGENT_ASSEMBLY, PURE_ASSEMBLY, VOLATILE_ASSEMBLY};
use crate::amdgpu::family::{self, Mode};
use crate::ir::float::{Arithmetic, Rounding, Subnormals};
use crate::ir::{Instruction, Intrinsic, Op};
use crate::target::Family;

pub struct Assembly {
    /// With LLVM's `$0` for the result, and `$1` on for the operands.
    pub lines: Vec<String>,
    pub constraints: String,
    pub has_effects: bool,
    pub attributes: &'static str,
}

impl Assembly {
    /// The assembly for `instruction`, if it needs any.
    pub fn of(it: &Instruction, family: Family, wave_flushes: bool) -> Option<Self> {
        Some(match it.op {
            Op::Arithmetic(operation, rounding) => {
                return Self::arithmetic(it, operation, rounding, family, wave_flushes);
            }
            // `llvm.arithmetic.fence` is meant for this, but LLVM 22 cannot select it for a value
            // that all lanes share. The worker removes it once instructions are selected.
            Op::Intrinsic(Intrinsic::Opaque) => Self::empty("=v,0", false, PURE_ASSEMBLY),
            Op::Intrinsic(Intrinsic::Anchor) => Self::empty("=v,0", false, CONVERGENT_ASSEMBLY),
            Op::Intrinsic(Intrinsic::ClobberMemory) => {
                Self::empty("~{memory}", true, CLOBBERING_ASSEMBLY)
            }
            // LLVM keeps the jump over any block that holds assembly.
            Op::Intrinsic(Intrinsic::KeepJump) => Self::empty("", true, VOLATILE_ASSEMBLY),
            _ => return None,
        })
    }

    /// An operation in another mode than the wave's is a single block that sets the mode and
    /// restores it: LLVM would merge or move operations across a change of mode.
    fn arithmetic(
        instruction: &Instruction,
        operation: Arithmetic,
        rounding: Rounding,
        family: Family,
        wave_flushes: bool,
    ) -> Option<Self> {
        let flushes = match instruction.subnormals {
            Subnormals::Either => wave_flushes,
            Subnormals::Flush => true,
            Subnormals::Keep => false,
        };
        if rounding == Rounding::Nearest && flushes == wave_flushes {
            return None;
        }
        let (name, sources) = match operation {
            Arithmetic::Add => ("add", "$1, $2"),
            Arithmetic::Sub => ("add", "$1, -$2"),
            Arithmetic::Mul => ("mul", "$1, $2"),
            Arithmetic::Fma => ("fma", "$1, $2, $3"),
        };
        let text = format!("v_{name}_f{} $0, {sources}", instruction.ty.bits());
        let mode = Mode {
            rounding: (rounding != Rounding::Nearest).then_some(rounding),
            flushes: (flushes != wave_flushes).then_some(flushes),
        };
        let usual = Mode {
            rounding: mode.rounding.and(Some(Rounding::Nearest)),
            flushes: mode.flushes.and(Some(wave_flushes)),
        };
        let lines = family::in_mode(family, mode, text, usual);
        let mut assembly = Self::vector(lines, operation.operands());
        if wave_flushes && instruction.subnormals != Subnormals::Either {
            // Keeps it out of LLVM's division, which turns subnormals on for a few instructions.
            assembly.constraints += ",~{mode}";
        }
        Some(assembly)
    }

    /// Pure assembly whose result and operands are all in vector registers.
    fn vector(lines: Vec<String>, operands: usize) -> Self {
        let constraints = format!("=v{}", ",v".repeat(operands));
        Assembly { lines, constraints, has_effects: false, attributes: PURE_ASSEMBLY }
    }

    fn empty(constraints: &str, has_effects: bool, attributes: &'static str) -> Self {
        Assembly { lines: Vec::new(), constraints: constraints.into(), has_effects, attributes }
    }
}
