//! The wait states around CDNA2's MFMA and dot products, from LLVM's `GCNHazardRecognizer`.

use crate::family::cdna1::hazards::{ADDS_TO_PART, MULTIPLIES, is_mfma};
use crate::family::gcn::wait_states::{Rule, Rules, Window, any_in, writes_exec};
use crate::isa::inst::{Encoding, Inst};
use crate::isa::judge::Hazards;

fn is_memory(inst: &Inst) -> bool {
    inst.is_vmem() || inst.encoding == Encoding::Ds
}

/// Stands for an instruction's operation in a window's tag.
fn identity(inst: &Inst) -> usize {
    std::ptr::from_ref(inst.operation).addr()
}

static RUNS: Rule = Rule {
    forbids: |inst, _, _| is_mfma(inst),
    complaint: "MFMA is within 4 wait states of the vector unit's write to EXEC",
};
static FEEDS: Rule = Rule {
    forbids: |inst, span, _| is_mfma(inst) && any_in(inst.reads(), span),
    complaint: "MFMA reads a register too soon after it is written",
};
static USES: Rule = Rule {
    forbids: |inst, span, _| !is_mfma(inst) && any_in(inst.reads().chain(inst.writes()), span),
    complaint: "the result of MFMA is read or overwritten too soon",
};
static STORES: Rule = Rule {
    forbids: |inst, span, _| is_memory(inst) && any_in(inst.reads(), span),
    complaint: "a memory instruction reads the result of MFMA too soon",
};
static OVERWRITES: Rule = Rule {
    forbids: |inst, span, _| !is_mfma(inst) && any_in(inst.writes(), span),
    complaint: "C is overwritten before MFMA has read it",
};
/// Only the same dot product may take the result at once, and only to add to it.
static FOLLOWS_DOT: Rule = Rule {
    forbids: |inst, span, dot| match identity(inst) == dot {
        true => any_in(inst.src[..2].iter(), span),
        false => !is_mfma(inst) && any_in(inst.reads().chain(inst.writes()), span),
    },
    complaint: "the result of a dot product is used within 3 wait states",
};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Matrices;

impl Rules for Matrices {
    fn open(inst: &Inst, windows: &mut Vec<Window>) {
        let dst = &inst.dst;
        match inst.matrix_passes() {
            Some(passes) if dst.ty.is_64_bit() => {
                let (result, stored) = if passes == 4 { (6, 9) } else { (11, 18) };
                windows.extend([
                    MULTIPLIES.on(dst, result),
                    USES.on(dst, result),
                    STORES.on(dst, stored),
                ]);
                // The smaller one does not pass on its sums.
                windows.extend((passes == 4).then(|| FEEDS.on(dst, 4)));
            }
            Some(passes) => windows.extend([
                MULTIPLIES.on(dst, passes + 3),
                ADDS_TO_PART.on(dst, passes),
                USES.on(dst, passes + 3),
                OVERWRITES.on(&inst.src[2], passes - 1),
            ]),
            None if inst.mnemonic.starts_with("v_dot") => {
                windows.push(FOLLOWS_DOT.on(dst, 3).tagged(identity(inst)))
            }
            None if inst.is_valu() => {
                windows.extend((!dst.vgprs().is_empty()).then(|| FEEDS.on(dst, 2)));
                windows.extend(writes_exec(inst).then(|| RUNS.on(dst, 4)));
            }
            None => {}
        }
    }
}

/// An operand of several vector registers begins at an even one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Alignment;

impl Hazards for Alignment {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        let mut registers = inst.reads().chain(inst.writes()).map(|operand| operand.vgprs());
        match registers.any(|range| range.len() > 1 && range.start % 2 == 1) {
            true => Err("an operand of several registers begins at an odd one"),
            false => Ok(()),
        }
    }
}
