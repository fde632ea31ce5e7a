//! The wait states around CDNA1's accumulation registers, from LLVM's `GCNHazardRecognizer`.

use crate::family::gcn::wait_states::{Rule, Rules, Window, any_in, writes_exec};
use crate::isa::inst::{Encoding, Inst};
use crate::isa::judge::{Hazards, Span};
use crate::isa::operations::{Access, Action, Atomic, flag};

pub fn is_mfma(inst: &Inst) -> bool {
    inst.matrix_passes().is_some()
}

fn fills_accumulators(inst: &Inst) -> bool {
    is_mfma(inst) || inst.operation.has(flag::TO_AGPR)
}

pub static MULTIPLIES: Rule = Rule {
    forbids: |inst, span, _| is_mfma(inst) && any_in(inst.src[..2].iter(), span),
    complaint: "MFMA reads A or B too soon after it is written",
};
/// The matrix unit passes on its sums, but only whole.
pub static ADDS_TO_PART: Rule = Rule {
    forbids: |inst, span, _| {
        let sums = Span::of(&inst.src[2]);
        is_mfma(inst) && sums.overlaps(span) && sums != span
    },
    complaint: "MFMA reads part of another's result as C too soon",
};
static FILLS: Rule = Rule {
    forbids: |inst, _, _| fills_accumulators(inst),
    complaint: "the matrix unit runs within 4 wait states of the vector unit's write to EXEC",
};
static FILLS_FROM: Rule = Rule {
    forbids: |inst, span, _| fills_accumulators(inst) && any_in(inst.reads(), span),
    complaint: "the matrix unit reads a register too soon after it is written",
};
static MOVES_OUT: Rule = Rule {
    forbids: |inst, span, _| inst.operation.has(flag::FROM_AGPR) && any_in(inst.reads(), span),
    complaint: "v_accvgpr_read is too soon after the write to its register",
};
static MOVES_IN: Rule = Rule {
    forbids: |inst, span, _| inst.operation.has(flag::TO_AGPR) && any_in(inst.writes(), span),
    complaint: "v_accvgpr_write overwrites a register that MFMA is still using",
};
static STORES: Rule = Rule {
    forbids: |inst, span, _| {
        (inst.is_vmem() || inst.encoding == Encoding::Ds) && any_in(inst.reads(), span)
    },
    complaint: "a memory instruction reads a VGPR within 2 wait states of v_accvgpr_read",
};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Accumulators;

impl Rules for Accumulators {
    fn open(inst: &Inst, windows: &mut Vec<Window>) {
        let dst = &inst.dst;
        if let Some(passes) = inst.matrix_passes() {
            windows.extend([
                MULTIPLIES.on(dst, 4),
                ADDS_TO_PART.on(dst, 2),
                MOVES_OUT.on(dst, passes + 2),
                MOVES_IN.on(dst, passes - 1),
                MOVES_IN.on(&inst.src[2], passes.saturating_sub(3)),
            ]);
        } else if inst.operation.has(flag::TO_AGPR) {
            windows.extend([FILLS_FROM.on(dst, 1), MULTIPLIES.on(dst, 3), MOVES_OUT.on(dst, 3)]);
        } else if inst.is_valu() {
            windows.extend((!dst.vgprs().is_empty()).then(|| FILLS_FROM.on(dst, 2)));
            windows.extend(inst.operation.has(flag::FROM_AGPR).then(|| STORES.on(dst, 2)));
            windows.extend(writes_exec(inst).then(|| FILLS.on(dst, 4)));
        }
    }
}

/// Its atomics can add floats in memory, but not return what was there.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sums;

impl Hazards for Sums {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        match inst.operation.action {
            Action::Memory(Access::Atomic(Atomic::FloatAdd | Atomic::HalvesAdd, _))
                if inst.is_vmem() && inst.dst.is_some() =>
            {
                Err("this family's floating-point atomics return nothing")
            }
            _ => Ok(()),
        }
    }
}
