//! RDNA1's errata, from LLVM's `GCNHazardRecognizer`.

use crate::isa::inst::{Encoding, Inst, scalar};
use crate::isa::judge::{Hazards, Traffic, scalars_of};
use crate::isa::operations::{Action, flag};

const EXEC: u128 = 3 << scalar::EXEC;
/// Fields of `s_waitcnt_depctr`.
const SA_SDST: i32 = 1;
const VM_VSRC: i32 = 0x1c;

/// Sets of scalars have one bit for each operand number.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Errata {
    /// The scalars that vector memory or LDS may not have read yet.
    read_by_memory: u128,
    /// The same for scalar loads.
    read_by_scalar_loads: u128,
    /// Whether the scalar unit may not have read EXEC yet.
    exec_is_read: bool,
    /// Whether the last vector instruction was `v_cmpx`.
    compared_to_exec: bool,
    /// The last access to LDS (`true`) or to memory, and whether a branch has come since.
    last_access: Option<(bool, bool)>,
}

impl Hazards for Errata {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        match inst.operation.action {
            // Compilers count on a call or a return taking long enough.
            Action::Call => *self = Errata::default(),
            Action::Branch { .. } if inst.mods.imm == 0x3f => {
                return Err("a branch's offset is 0x3f");
            }
            _ if inst.encoding == Encoding::Flat && inst.mods.imm != 0 => {
                return Err("a flat instruction has an offset, which this family ignores");
            }
            _ => {}
        }
        self.overwrites(inst)?;
        self.permutes(inst)?;
        self.changes_space(inst)
    }
}

impl Errata {
    /// One unit may overwrite a scalar that another has yet to read.
    fn overwrites(&mut self, inst: &Inst) -> Result<(), &'static str> {
        let (reads, writes) = (scalars_of(inst.reads()), scalars_of(inst.writes()));
        if inst.is_valu() {
            if writes & !EXEC & self.read_by_scalar_loads != 0 {
                return Err("a vector instruction overwrites what a scalar load has yet to read");
            } else if writes & EXEC != 0 && self.exec_is_read {
                return Err("v_cmpx overwrites EXEC before the scalar unit has read it");
            }
            self.read_by_memory = 0;
            self.exec_is_read &= writes == 0;
        } else if inst.is_vmem() || inst.encoding == Encoding::Ds {
            if inst.reads().chain(inst.writes()).next().is_some() {
                self.read_by_memory |= reads | EXEC;
            }
        } else if writes & self.read_by_memory != 0 {
            return Err(
                "a scalar instruction overwrites what a memory instruction has yet to read",
            );
        } else if inst.encoding == Encoding::Smem {
            self.read_by_scalar_loads |= reads;
        } else {
            let is_wait = matches!(inst.operation.action, Action::Wait(_));
            if waits_for(inst, Traffic::Scalar) || !is_wait && inst.encoding != Encoding::Sopp {
                self.read_by_scalar_loads = 0;
            }
            if inst.waits_for_alu(VM_VSRC)
                || waits_for(inst, Traffic::Load) && waits_for(inst, Traffic::Lds)
            {
                self.read_by_memory = 0;
            }
            self.exec_is_read =
                self.exec_is_read && !inst.waits_for_alu(SA_SDST) || reads & EXEC != 0;
        }
        Ok(())
    }

    fn permutes(&mut self, inst: &Inst) -> Result<(), &'static str> {
        match inst.operation.action {
            Action::PermuteRows { .. } if self.compared_to_exec => {
                return Err("v_permlane follows v_cmpx with no vector instruction between");
            }
            // `v_nop` never reaches the vector unit.
            Action::Nothing => {}
            _ if inst.is_valu() => self.compared_to_exec = inst.operation.has(flag::WRITES_EXEC),
            _ => {}
        }
        Ok(())
    }

    fn changes_space(&mut self, inst: &Inst) -> Result<(), &'static str> {
        let is_lds = inst.encoding == Encoding::Ds;
        self.last_access = match (self.last_access, inst.operation.action) {
            _ if waits_for(inst, Traffic::Store) => None,
            (Some((was_lds, _)), Action::Branch { .. }) => Some((was_lds, true)),
            (last, _) if !is_lds && (!inst.is_vmem() || inst.encoding == Encoding::Flat) => last,
            (Some((was_lds, true)), _) if was_lds != is_lds => {
                return Err(
                    "LDS and memory are used on either side of a branch, with no s_waitcnt_vscnt",
                );
            }
            _ => Some((is_lds, false)),
        };
        Ok(())
    }
}

/// Whether it waits until no such traffic is left.
fn waits_for(inst: &Inst, traffic: Traffic) -> bool {
    inst.waits().any(|(_, counter, limit)| limit == 0 && counter.counts.contains(&traffic))
}
