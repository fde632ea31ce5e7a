//! Memory instructions. `memory::spaces` says where their operations keep each operand.

use super::operands::{field_for, field_of, unused};
use super::{Lowering, Value, scalar_destination, scalar_source};
use crate::isa::exec::float::Environment;
use crate::isa::exec::modifiers::{EXTRACT, INSERT};
use crate::isa::inst::{Encoding, Inst, Part, slot};
use crate::isa::memory::{atomic, lds_rules, ordering, scalar, texture, transfer};
use crate::isa::operations::{Access, Action, Atomic, Cache, flag};
use crate::isa::wave::{Handler, Op};

impl Lowering {
    pub(super) fn scalar_load(&mut self, inst: &Inst) {
        let base = &inst.src[slot::BASE];
        let handler = match (base.dwords == 4, inst.dst.part == Part::Dword) {
            (true, true) => scalar::load::<true>,
            (false, true) => scalar::load::<false>,
            (true, false) => scalar::load_narrow::<true>,
            (false, false) => scalar::load_narrow::<false>,
        };
        let offset = self.raw(&inst.src[slot::SCALAR_OFFSET]);
        let op = self.emit(handler, scalar_destination(&inst.dst).into(), &[offset]);
        (op.mask, op.k) =
            (scalar_source(base), [i64::from(inst.mods.imm) as u64, inst.dst.dwords.into()]);
    }

    pub(super) fn invalidate(&mut self, cache: Cache) {
        if self.target.options.stale_caches {
            self.emit(ordering::invalidator(cache), 0, &[]);
        }
    }

    pub(super) fn memory(&mut self, inst: &Inst) {
        match inst.operation.action {
            Action::Memory(access) => {
                for half in self.halves() {
                    self.begin_half(half);
                    self.transfer(inst, access);
                }
            }
            Action::Append(step) => {
                let constants = [inst.mods.imm as u64, step as u64];
                self.emit(atomic::append, self.row(&inst.dst), &[]).k = constants;
            }
            _ => {
                self.require(Environment::DEFAULT);
                self.emit(texture::execute, 0, &[]);
            }
        }
    }

    /// Emits an operation that has the instruction's address.
    fn addressed(&mut self, inst: &Inst, handler: Handler, dst: u16, data: Value) -> &mut Op {
        let (address, base) = (&inst.src[slot::ADDRESS], &inst.src[slot::BASE]);
        let first = self.raw(address);
        let second = if address.dwords == 2 { Value::row(first.at + 1) } else { Value::ZERO };
        let (low, high) = if inst.mods.idxen { (second, first) } else { (first, second) };
        let scalar =
            if inst.encoding == Encoding::Scratch { slot::BASE } else { slot::SCALAR_OFFSET };
        let op = self.emit(handler, dst, &[low, data, high, self.raw(&inst.src[scalar])]);
        (op.mask, op.k[0]) = (scalar_source(base), i64::from(inst.mods.imm) as u64);
        op
    }

    fn transfer(&mut self, inst: &Inst, access: Access) {
        let (dst, encoding) = (self.row(&inst.dst), inst.encoding);
        let [data, second] = [slot::DATA, slot::BASE].map(|slot| self.raw(&inst.src[slot]));
        if encoding == Encoding::Ds && inst.isa.memory.lds_rule.is_some() {
            self.emit(lds_rules::check, 0, &[self.raw(&inst.src[slot::ADDRESS])]);
        }
        match access {
            Access::Load { bytes, signed, part } => {
                let row = if part == Part::Dword { dst } else { self.temporary(1) };
                self.addressed(inst, transfer::loader(encoding, bytes), row, Value::ZERO);
                if signed {
                    let loaded = if bytes == 1 { Part::Byte(0) } else { Part::Word(0) };
                    self.emit(EXTRACT, row, &[Value::row(row)]).k =
                        field_of(loaded, true).constants(0);
                }
                if part != Part::Dword {
                    let preserves = inst.isa.memory.half_loads_preserve;
                    let rest = if preserves { unused::PRESERVE } else { unused::PAD };
                    let constants = field_for(part, rest).constants(0);
                    self.emit(INSERT, dst, &[row, dst].map(Value::row)).k = constants;
                }
            }
            Access::Store { bytes, part } => {
                let data = if part == Part::Word(1) {
                    self.extract(data, field_of(part, false))
                } else {
                    data
                };
                self.addressed(inst, transfer::storer(encoding, bytes), 0, data);
            }
            Access::Pair { bytes, stride } => {
                let imm = inst.mods.imm as u64;
                let offsets = [imm & 255, imm >> 8].map(|offset| offset * u64::from(stride));
                if inst.dst.is_some() {
                    self.addressed(inst, transfer::pair_loader(bytes), dst, Value::ZERO).k =
                        offsets;
                    return;
                }
                for (data, offset) in [data, second].into_iter().zip(offsets) {
                    self.addressed(inst, transfer::storer(encoding, bytes), 0, data).k[0] = offset;
                }
            }
            Access::Atomic(operation, bytes) => {
                let compares = matches!(operation, Atomic::CompareSwap | Atomic::FloatCompareSwap);
                if operation.is_float() || compares {
                    self.require(Environment::DEFAULT);
                }
                let (data, other) = match encoding {
                    _ if inst.operation.has(flag::COMPARAND_FIRST) => (second, data),
                    Encoding::Ds if inst.src[slot::BASE].is_some() => (data, second),
                    _ if compares => (data, Value::row(data.at + u16::from(bytes / 4))),
                    _ => (data, data),
                };
                self.addressed(inst, atomic::handler(encoding), dst, data).k[1] = other.at.into();
            }
        }
    }
}
