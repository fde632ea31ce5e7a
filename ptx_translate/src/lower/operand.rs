//! Reads and writes operands by PTX's typing rules.
//!
//! A register must have the width of the instruction's type, whatever its kind. Only loads, stores
//! and conversions may use a wider one: its low bits are read, and a result is extended to fill it.

use super::names::{Register, Symbol};
use super::{Instr, Ty, special};
use crate::ast::Operand;
use crate::error::{Error, Result};
use crate::ir::{Type, Value, Variable};

impl<'a> Instr<'a, '_> {
    /// Operand `index`, as a value of type `ty.ir()`.
    pub fn read(&self, index: usize, ty: Ty) -> Result<Value> {
        self.read_operand(self.operand(index)?, ty)
    }

    /// Operands 1 to `N`.
    pub fn sources<const N: usize>(&self, ty: Ty) -> Result<[Value; N]> {
        let mut values = [self.undefined(ty.ir()); N];
        for (value, index) in values.iter_mut().zip(1..) {
            *value = self.read(index, ty)?;
        }
        Ok(values)
    }

    /// The elements of `{a, b, …}` or of a vector register; a scalar is one element.
    pub fn read_vector(&self, index: usize, ty: Ty) -> Result<Vec<Value>> {
        self.components(index)?.iter().map(|element| self.read_operand(element, ty)).collect()
    }

    /// Operand `index`, which must be an integer constant.
    pub fn immediate(&self, index: usize) -> Result<i64> {
        match self.operand(index)? {
            Operand::Int(number) => Ok(*number),
            _ => Err(self.invalid(&format!("needs a constant as operand {}", index + 1))),
        }
    }

    /// Splits `d|p`; an operand without a bar is just `d`.
    pub fn pair(&self, index: usize) -> Result<(&'a Operand, Option<&'a Operand>)> {
        Ok(match self.operand(index)? {
            Operand::Pair(first, second) => (first, Some(second)),
            other => (other, None),
        })
    }

    pub fn read_operand(&self, operand: &Operand, ty: Ty) -> Result<Value> {
        if let Some(variable) = self.register(operand) {
            return self.narrow(self.get(variable), ty);
        }
        match operand {
            Operand::Int(number) if ty == Ty::Pred => Ok(self.bool(*number != 0)),
            Operand::Int(number) if matches!(ty, Ty::F32 | Ty::F64) => {
                Ok(self.constant(ty.ir(), *number))
            }
            Operand::Int(number) => {
                Ok(self.bitcast(self.constant(Type::int(ty.bits()), *number), ty.ir()))
            }
            Operand::F32(bits) if ty.bits() == 32 => {
                Ok(self.bitcast(self.bits(Type::F32, (*bits).into()), ty.ir()))
            }
            Operand::F64(bits) if ty.bits() == 64 => {
                Ok(self.bitcast(self.bits(Type::F64, (*bits).into()), ty.ir()))
            }
            Operand::F32(bits) => self.float_literal(f32::from_bits(*bits).into(), ty),
            Operand::F64(bits) => self.float_literal(f64::from_bits(*bits), ty),
            Operand::Not(inner) if ty == Ty::Pred => Ok(self.not(self.read_operand(inner, ty)?)),
            Operand::Name(name) => self.fit(self.named_value(name, None)?, ty),
            Operand::Component(name, part) => self.fit(self.named_value(name, Some(part))?, ty),
            Operand::Offset(name, bytes) => {
                self.fit(self.add(self.to_int(self.named_value(name, None)?), *bytes), ty)
            }
            Operand::Element(name, index) => self.fit(self.element_address(name, index)?, ty),
            Operand::Vector(parts) if parts.len() == 1 => self.read_operand(&parts[0], ty),
            Operand::Vector(parts) => {
                let part_type = Ty::of_bits(ty.bits().checked_div(parts.len() as u32).unwrap_or(0))
                    .ok_or_else(|| self.invalid("cannot be made of these parts"))?;
                let parts = parts.iter().map(|part| self.read_operand(part, part_type));
                self.narrow(self.vector(&parts.collect::<Result<Vec<_>>>()?), ty)
            }
            _ => Err(self.invalid(&format!("has an operand that is no .{} value", ty.name()))),
        }
    }

    /// Writes operand `index`. `value` may have any IR type of the width of `ty`.
    pub fn write(&self, index: usize, ty: Ty, value: Value) -> Result<()> {
        self.write_operand(self.operand(index)?, ty, value)
    }

    /// Writes the elements of `{a, b, …}` or of a vector register; a scalar is one element.
    pub fn write_vector(&self, index: usize, ty: Ty, values: &[Value]) -> Result<()> {
        let elements = self.components(index)?;
        if elements.len() != values.len() {
            return Err(self.invalid(&format!("writes {} registers", values.len())));
        }
        elements.iter().zip(values).try_for_each(|(to, &value)| self.write_operand(to, ty, value))
    }

    pub fn write_operand(&self, operand: &Operand, ty: Ty, value: Value) -> Result<()> {
        let Some(variable) = self.register(operand) else {
            return match operand {
                Operand::Sink => Ok(()),
                Operand::Name(name) if self.symbol(name).is_none() => Err(undeclared(name)),
                _ => Err(self.invalid("must write to a register")),
            };
        };
        let held = self.function().variables[variable];
        self.check_width(held, ty)?;
        let value = match held.bits() == ty.bits() {
            true => value,
            false => self.resize(self.to_int(value), held.as_int(), ty.is_signed()),
        };
        self.set(variable, self.bitcast(value, held));
        Ok(())
    }

    /// The width of the register that `operand` names, if it names one.
    pub fn register_bits(&self, operand: &Operand) -> Option<u32> {
        self.register(operand).map(|variable| self.function().variables[variable].bits())
    }

    /// Operand `index` as a list of scalar operands.
    pub fn components(&self, index: usize) -> Result<Vec<Operand>> {
        Ok(self.components_of(self.operand(index)?))
    }

    pub(super) fn components_of(&self, operand: &Operand) -> Vec<Operand> {
        if let Operand::Name(name) = operand
            && let Some(Symbol::Register(Register { lanes: lanes @ 2.., .. })) = self.symbol(name)
        {
            let parts = ["x", "y", "z", "w"].into_iter().take(lanes as usize);
            return parts.map(|part| Operand::Component(name.clone(), part.into())).collect();
        }
        match operand {
            Operand::Vector(elements) => elements.clone(),
            scalar => vec![scalar.clone()],
        }
    }

    pub(super) fn symbol(&self, name: &str) -> Option<Symbol<'a>> {
        self.function.names.find(name)
    }

    fn register(&self, operand: &Operand) -> Option<Variable> {
        match operand {
            Operand::Name(name) => self.named_register(name, None),
            Operand::Component(name, part) => self.named_register(name, Some(part)),
            _ => None,
        }
    }

    fn named_register(&self, name: &str, part: Option<&str>) -> Option<Variable> {
        let Symbol::Register(register) = self.symbol(name)? else { return None };
        let lane = match part {
            None if register.lanes == 1 => 0,
            Some("x" | "r") => 0,
            Some("y" | "g") => 1,
            Some("z" | "b") => 2,
            Some("w" | "a") => 3,
            _ => return None,
        };
        (lane < register.lanes).then(|| self.function.names.variable(self, register, lane))
    }

    /// A register's or a special register's content, or a variable's or a function's address.
    pub(super) fn named_value(&self, name: &str, part: Option<&str>) -> Result<Value> {
        if let Some(variable) = self.named_register(name, part) {
            return Ok(self.get(variable));
        }
        if part.is_none() {
            if let Some(place) = self.place(name)? {
                return Ok(self.address_of(place));
            }
            if let Some(function) = self.context().input.functions.get(name) {
                return Ok(self.i64(function.address));
            }
        }
        match self.symbol(name) {
            Some(_) => Err(self.invalid(&format!("cannot use `{name}` in this way"))),
            None => special::read(self, name, part)?.ok_or_else(|| undeclared(name)),
        }
    }

    fn float_literal(&self, number: f64, ty: Ty) -> Result<Value> {
        match ty {
            _ if ty.ir().is_float() => Ok(self.float(ty.ir(), number)),
            Ty::B32 => Ok(self.to_int(self.float(Type::F32, number))),
            Ty::B64 => Ok(self.to_int(self.float(Type::F64, number))),
            _ => Err(self.invalid("cannot take a floating-point constant")),
        }
    }

    /// Addresses and special registers may be read at any width.
    fn fit(&self, value: Value, ty: Ty) -> Result<Value> {
        if (self.type_of(value) == Type::I1) != (ty == Ty::Pred) {
            return Err(self.invalid(&format!("has an operand that is no .{} value", ty.name())));
        }
        Ok(self.bitcast(self.resize(self.to_int(value), Type::int(ty.bits()), false), ty.ir()))
    }

    fn narrow(&self, value: Value, ty: Ty) -> Result<Value> {
        let held = self.type_of(value);
        self.check_width(held, ty)?;
        if held.bits() == ty.bits() {
            Ok(self.bitcast(value, ty.ir()))
        } else {
            self.fit(value, ty)
        }
    }

    fn check_width(&self, held: Type, ty: Ty) -> Result<()> {
        let may_be_wider = ty != Ty::Pred && matches!(self.opcode(), "ld" | "ldu" | "st" | "cvt");
        if held.bits() == ty.bits() || may_be_wider && held.bits() > ty.bits() {
            return Ok(());
        }
        Err(self.invalid(&format!("cannot use a {}-bit register as .{}", held.bits(), ty.name())))
    }
}

pub(super) fn undeclared(name: &str) -> Error {
    Error::invalid(format!("`{name}` is not declared"))
}
