//! `mov`, and conversions between state spaces.

use super::{Instr, Opcode, StateSpace, Ty, op};
use crate::abi::HiddenArgs;
use crate::ast::Operand;
use crate::error::Result;
use crate::ir::{Cast, Input, Intrinsic, Space, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[op("mov", mov), op("cvta", cvta), op("isspacep", isspacep)];

fn mov(i: &Instr) -> Result<()> {
    let is_vector = i.any_of(&["v2", "v4"]).is_some();
    let ty = i.ty()?;
    if is_vector {
        let sources = match i.operand(1)? {
            Operand::Name(name) if i.symbol(name).is_none() => {
                let part = |part: &str| Operand::Component(name.clone(), part.into());
                ["x", "y", "z", "w"].map(part).to_vec()
            }
            _ => i.components(1)?,
        };
        let values: Result<Vec<_>> = sources.iter().map(|part| i.read_operand(part, ty)).collect();
        return i.write_vector(0, ty, &values?);
    }
    // Either side may be a list of narrower parts, lowest first.
    let value = i.read_operand(&Operand::Vector(i.components(1)?), ty)?;
    let parts = i.components(0)?.len() as u32;
    if parts == 1 {
        return i.write_vector(0, ty, &[value]);
    }
    let part = Ty::of_bits(ty.bits().checked_div(parts).unwrap_or(0))
        .filter(|part| part.bits() * parts == ty.bits())
        .ok_or_else(|| i.invalid("cannot be split into these parts"))?;
    i.write_vector(0, part, &i.elements(i.bitcast(value, part.ir().vector(parts))))
}

fn cvta(i: &Instr) -> Result<()> {
    let to_space = i.flag("to");
    let space = named_space(i)?;
    let ty = i.ty_in(&[Ty::U64, Ty::U32])?;
    let address = i.zext(i.read(1, ty)?, Type::I64);
    let to_integer = |pointer: Value| i.ptr_to_int(pointer, Type::int(i.type_of(pointer).bits()));
    let narrowed =
        |space| i.cast(Cast::AddrSpace, i.pointer(address, Space::Flat), Type::ptr(space));
    let converted = match space {
        _ if !to_space => to_integer(i.generic(i.pointer_in(space, address))),
        StateSpace::Entry => i.sub(address, to_integer(i.input(Input::Arguments))),
        StateSpace::Shared => to_integer(narrowed(Space::Shared)),
        StateSpace::Local => to_integer(narrowed(Space::Private)),
        // The number stays the same, but is now known to be a pointer.
        _ => to_integer(i.pointer(address, Space::Global)),
    };
    i.write(0, ty, i.resize(converted, ty.ir(), false))
}

fn isspacep(i: &Instr) -> Result<()> {
    let space = named_space(i)?;
    let address = i.read(1, Ty::U64)?;
    let pointer = i.pointer(address, Space::Flat);
    let shared = || i.intrinsic(Intrinsic::IsShared, &[pointer]);
    let local = || i.intrinsic(Intrinsic::IsPrivate, &[pointer]);
    let answer = match space {
        StateSpace::Shared => shared(),
        StateSpace::Local => local(),
        StateSpace::Const => in_constant(i, address),
        StateSpace::Entry => {
            let start = i.ptr_to_int(i.input(Input::Arguments), Type::I64);
            i.ult(i.sub(address, start), i.context().input.params.size)
        }
        _ => i.not(i.or(i.or(shared(), local()), in_constant(i, address))),
    };
    i.write(0, Ty::Pred, answer)
}

/// The `.const` variables are ordinary global memory, so only their place tells them apart.
fn in_constant(i: &Instr, address: Value) -> Value {
    let start = i.hidden_argument(HiddenArgs::DATA, Type::I64);
    i.ult(i.sub(address, start), i.context().input.constant_bytes)
}

fn named_space(i: &Instr) -> Result<StateSpace> {
    // Here `.param` always means the kernel's.
    match if i.flag("param") { StateSpace::Entry } else { i.state_space() } {
        StateSpace::Generic => Err(i.invalid("lacks a state space")),
        space => Ok(space),
    }
}
