//! The wait states that software must insert, from AMD's manuals and LLVM's `GCNHazardRecognizer`.
//!
//! An instruction opens windows, each of which forbids one use of some registers for so many wait
//! states. Every instruction is one wait state, and `s_nop` is as many as it says.

use std::hash::Hash;
use std::marker::PhantomData;

use crate::isa::inst::{Encoding, Extension, Inst, Operand, Place, scalar, slot};
use crate::isa::judge::{Hazards, Span};
use crate::isa::operations::{Action, flag};

/// A use of registers that has to wait.
pub struct Rule {
    /// Whether an instruction uses the registers in that way, given the window's tag.
    pub forbids: fn(&Inst, Span, usize) -> bool,
    pub complaint: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Window {
    rule: ByAddress,
    span: Span,
    tag: usize,
    left: u8,
}

#[derive(Clone, Copy)]
struct ByAddress(&'static Rule);

impl PartialEq for ByAddress {
    fn eq(&self, other: &ByAddress) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for ByAddress {}

impl Hash for ByAddress {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl Rule {
    /// Forbids this use of an operand's registers for so many wait states.
    pub fn on(&'static self, operand: &Operand, wait_states: u8) -> Window {
        Window { rule: ByAddress(self), span: Span::of(operand), tag: 0, left: wait_states }
    }
}

impl Window {
    /// With something more for its rule to compare.
    pub fn tagged(self, tag: usize) -> Window {
        Window { tag, ..self }
    }
}

/// Some of a family's rules.
pub trait Rules: Clone + Default + Eq + Hash + Send + Sync + 'static {
    /// Adds the windows that an instruction opens.
    fn open(inst: &Inst, windows: &mut Vec<Window>);
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct WaitStates<R> {
    windows: Vec<Window>,
    /// The wait states until the matrix unit takes another instruction.
    matrix_busy: u8,
    rules: PhantomData<R>,
}

impl<R> WaitStates<R> {
    fn elapse(&mut self, wait_states: u8) {
        self.matrix_busy = self.matrix_busy.saturating_sub(wait_states);
        self.windows.retain_mut(|window| {
            window.left = window.left.saturating_sub(wait_states);
            window.left > 0
        });
    }
}

impl<R: Rules> Hazards for WaitStates<R> {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        if inst.matrix_passes().is_some() {
            self.elapse(self.matrix_busy);
        }
        let forbids = |it: &&Window| it.left > 0 && (it.rule.0.forbids)(inst, it.span, it.tag);
        if let Some(window) = self.windows.iter().find(forbids) {
            return Err(window.rule.0.complaint);
        }
        // Compilers count on a call or a return taking long enough.
        let calls = matches!(inst.operation.action, Action::Call);
        self.elapse(if calls { u8::MAX } else { inst.wait_states() });
        self.matrix_busy = inst.matrix_passes().map_or(self.matrix_busy, |passes| passes - 1);
        R::open(inst, &mut self.windows);
        Ok(())
    }
}

pub fn any_in<'a>(mut operands: impl Iterator<Item = &'a Operand>, span: Span) -> bool {
    operands.any(|operand| Span::of(operand).overlaps(span))
}

pub fn writes_exec(inst: &Inst) -> bool {
    any_in(inst.writes(), Span::scalars(scalar::EXEC, 2))
}

fn has_dpp(inst: &Inst) -> bool {
    matches!(inst.mods.extension, Extension::Dpp16 { .. })
}

static MEMORY_READS: Rule = Rule {
    forbids: |inst, span, _| inst.is_vmem() && any_in(inst.reads(), span),
    complaint: "vector memory reads an SGPR within 5 wait states of the vector unit's write",
};
static SELECTS_LANE: Rule = Rule {
    forbids: |inst, span, _| {
        matches!(inst.operation.action, Action::OneLane(_)) && Span::of(&inst.src[1]).overlaps(span)
    },
    complaint: "an SGPR selects a lane within 4 wait states of the vector unit's write",
};
static DIVIDES: Rule = Rule {
    forbids: |inst, span, _| {
        inst.operation.has(flag::READS_VCC) && Span::of(&inst.src[3]).overlaps(span)
    },
    complaint: "v_div_fmas is within 4 wait states of the vector unit's write to VCC",
};
static DPP_READS: Rule = Rule {
    forbids: |inst, span, _| has_dpp(inst) && Span::of(&inst.src[0]).overlaps(span),
    complaint: "DPP reads a VGPR within 2 wait states of its write",
};
static DPP_RUNS: Rule = Rule {
    forbids: |inst, _, _| has_dpp(inst),
    complaint: "DPP is within 5 wait states of the vector unit's write to EXEC",
};
static USES_REGISTER: Rule = Rule {
    forbids: |inst, _, register| {
        let uses = matches!(inst.operation.action, Action::SetRegister)
            || inst.operation.name == "s_getreg_b32";
        uses && inst.mods.imm as usize & 63 == register
    },
    complaint: "a hardware register is used within 2 wait states of s_setreg",
};
static SENDS: Rule = Rule {
    forbids: |inst, _, _| matches!(inst.operation.action, Action::Message),
    complaint: "s_sendmsg directly follows a write to M0",
};
static OVERWRITES_DATA: Rule = Rule {
    forbids: |inst, span, _| inst.is_valu() && any_in(inst.writes(), span),
    complaint: "the data of a store of more than 8 bytes is overwritten directly after it",
};

/// The rules of every family of GCN and CDNA.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Common;

impl Rules for Common {
    fn open(inst: &Inst, windows: &mut Vec<Window>) {
        for written in inst.writes() {
            match written.place {
                Place::Vgpr(_) if inst.is_valu() => windows.push(DPP_READS.on(written, 2)),
                Place::Scalar(scalar::EXEC) if inst.is_valu() => {
                    windows.push(DPP_RUNS.on(written, 5))
                }
                _ if inst.is_valu() => {
                    let rules = [(&MEMORY_READS, 5), (&SELECTS_LANE, 4), (&DIVIDES, 4)];
                    windows.extend(rules.map(|(rule, wait_states)| rule.on(written, wait_states)));
                }
                Place::Scalar(scalar::M0) if inst.is_salu() => windows.push(SENDS.on(written, 1)),
                _ => {}
            }
        }
        if let Action::SetRegister = inst.operation.action {
            windows.push(USES_REGISTER.on(&inst.dst, 2).tagged(inst.mods.imm as usize & 63));
        }
        // Reading an offset from an SGPR delays a buffer instruction enough.
        let is_delayed =
            inst.encoding == Encoding::Mubuf && inst.src[slot::SCALAR_OFFSET].constant().is_none();
        if inst.is_vmem() && inst.src[slot::DATA].dwords > 2 && !is_delayed {
            windows.push(OVERWRITES_DATA.on(&inst.src[slot::DATA], 1));
        }
    }
}
