//! Reading and writing vector operands: parts of registers, conversions and modifiers.

use super::{Lowering, Value, scalar_source};
use crate::isa::exec::float::{mode, widen};
use crate::isa::exec::modifiers::{self, Field, MOVE, half};
use crate::isa::inst::{Extension, Inst, Operand, Part, Place, Ty};
use crate::isa::operations::flag;

/// What becomes of the destination's bits around a result, as SDWA numbers it.
pub mod unused {
    pub const PAD: u8 = 0;
    pub const SIGN: u8 = 1;
    pub const PRESERVE: u8 = 2;
}

/// Extracts a part of a register.
pub fn field_of(part: Part, signed: bool) -> Field {
    let (first, width) = part.field();
    let and = if signed { u32::MAX } else { u32::MAX >> (32 - width) };
    Field { left: 32 - first - width, right: 32 - width, and, other: 0 }
}

/// Puts a value into a part of a register.
pub fn field_for(part: Part, unused: u8) -> Field {
    let (first, width) = part.field();
    let bits = u32::MAX >> (32 - width) << first;
    let and = if unused == unused::SIGN { u32::MAX << first } else { bits };
    let other = if unused == unused::PRESERVE { !bits } else { 0 };
    Field { left: 32 - width, right: 32 - width - first, and, other }
}

fn with_signs(field: Field, operand: &Operand, sign: u32) -> Field {
    let bit = |set: bool| if set { sign } else { 0 };
    Field { and: field.and & !bit(operand.abs), other: bit(operand.neg), ..field }
}

impl Lowering {
    /// The first dword of an operand, as it is stored.
    pub(super) fn raw(&self, operand: &Operand) -> Value {
        let step = if operand.ty == Ty::Mask { self.half } else { 0 };
        match (operand.place, operand.constant()) {
            (Place::Vgpr(_), _) => Value::row(self.row(operand)),
            (_, Some(constant)) => Value::constant((constant >> (32 * step)) as u32),
            _ => Value::scalar(scalar_source(operand) + step),
        }
    }

    pub(super) fn copy(&mut self, value: Value) -> Value {
        let row = self.temporary(1);
        self.emit(MOVE, row, &[value]);
        Value::row(row)
    }

    pub(super) fn extract(&mut self, value: Value, field: Field) -> Value {
        let row = self.temporary(1);
        self.emit(modifiers::EXTRACT, row, &[value]).k = field.constants(0);
        Value::row(row)
    }

    /// An operand as a formula takes it, given its stored value.
    pub(super) fn read(&mut self, inst: &Inst, operand: &Operand, value: Value) -> Value {
        let signs = operand.neg || operand.abs;
        match (operand.ty, operand.part) {
            (Ty::N | Ty::Mask, _) => value,
            (Ty::B64 | Ty::I64 | Ty::F64, _) => {
                let upper = operand.constant().map(|constant| (constant >> 32) as u32);
                if !signs && upper.unwrap_or(0) == 0 {
                    return value;
                }
                let upper = upper.map_or(Value::row(value.at + 1), Value::constant);
                let pair = self.copy(value);
                self.extract(upper, with_signs(Field::WHOLE, operand, 1 << 31));
                pair
            }
            (ty, part) if ty.is_16_bit() => {
                let mut field = match part {
                    Part::Byte(_) => field_of(part, operand.sext),
                    Part::Word(_) => field_of(part, ty == Ty::I16),
                    Part::Dword => field_of(Part::Word(0), ty == Ty::I16),
                };
                field.and &= if ty == Ty::I16 { u32::MAX } else { 0xffff };
                let field = with_signs(field, operand, 0x8000);
                if operand.constant().is_some() && (ty != Ty::F16 || self.denormals(ty) & 1 != 0) {
                    let bits = field.of(value.constant);
                    return Value::constant(if ty == Ty::F16 {
                        widen(bits).to_bits()
                    } else {
                        bits
                    });
                } else if ty != Ty::F16 {
                    return self.extract(value, field);
                }
                let flush = if self.denormals(ty) & 1 == 0 { half::FLUSH } else { 0 };
                let exact = flush != 0 || inst.operation.has(flag::SELECTS);
                let handler = if exact { modifiers::WIDEN } else { modifiers::WIDEN_QUIETLY };
                let row = self.temporary(1);
                self.emit(handler, row, &[value]).k = field.constants(flush);
                Value::row(row)
            }
            (_, Part::Dword) if !signs => value,
            (ty, part) => {
                let sign = if matches!(ty, Ty::F16x2 | Ty::Bf16x2) { 0x8000_8000 } else { 1 << 31 };
                self.extract(value, with_signs(field_of(part, operand.sext), operand, sign))
            }
        }
    }

    fn flushes(&self, inst: &Inst, ty: Ty) -> bool {
        inst.operation.has(flag::SELECTS)
            && matches!(ty, Ty::F32 | Ty::F64)
            && self.denormals(ty) != 3
    }

    /// Whether a formula's result can go straight to its register.
    pub(super) fn is_plain(&self, inst: &Inst, dst: &Operand) -> bool {
        let modified = inst.mods.omod != 0 || inst.mods.clamp && dst.ty.is_float();
        dst.part == Part::Dword && !dst.ty.is_16_bit() && !modified && !self.flushes(inst, dst.ty)
    }

    /// Applies the output modifiers to a result in a temporary row, and stores it.
    pub(super) fn write(&mut self, inst: &Inst, dst: &Operand, result: Value) {
        let (ty, mods, mode) = (dst.ty, &inst.mods, self.mode);
        let wide = usize::from(dst.dwords == 2);
        let scales = mods.omod != 0 && mode & mode::IEEE == 0 && self.denormals(ty) & 2 == 0;
        let limits = if ty == Ty::I16 { [-0x8000i64 as u64, 0x7fff] } else { [0, 0xffff] };
        let exponent = [0, 1, 2, u64::MAX][usize::from(mods.omod)];
        let steps = [
            (self.flushes(inst, ty), modifiers::FLUSH[wide], [0; 2]),
            (ty.is_float() && scales, modifiers::SCALE[wide], [exponent, 0]),
            (ty.is_float() && mods.clamp, modifiers::CLAMP[wide], [mode.into(), 0]),
            (matches!(ty, Ty::U16 | Ty::I16) && mods.clamp, modifiers::CLAMP_INTEGER, limits),
        ];
        for (_, handler, constants) in steps.into_iter().filter(|step| step.0) {
            self.emit(handler, result.at, &[result]).k = constants;
        }

        let row = self.row(dst);
        let part = if ty.is_16_bit() && dst.part == Part::Dword { Part::Word(0) } else { dst.part };
        let field = match mods.extension {
            Extension::Sdwa { unused } => field_for(part, unused),
            _ if dst.part == Part::Dword => field_for(part, unused::PAD),
            _ => field_for(part, unused::PRESERVE),
        };
        if ty == Ty::F16 {
            let flush = if self.denormals(ty) & 2 == 0 { half::FLUSH } else { 0 };
            let saturate = if mode & mode::FP16_OVERFLOW != 0 { half::SATURATE } else { 0 };
            let handler =
                if flush | saturate == 0 { modifiers::NARROW_PLAINLY } else { modifiers::NARROW };
            self.emit(handler, row, &[result, Value::row(row)]).k =
                field.constants(flush | saturate);
        } else if part != Part::Dword {
            self.emit(modifiers::INSERT, row, &[result, Value::row(row)]).k = field.constants(0);
        } else {
            for dword in 0..u16::from(dst.dwords) {
                self.emit(MOVE, row + dword, &[Value { at: result.at + dword, ..result }]);
            }
        }
    }
}
