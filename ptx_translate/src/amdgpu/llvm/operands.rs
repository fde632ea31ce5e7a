//! Types, constants and the names of values.

use std::fmt::{self, Display};

use crate::ir::{Function, Input, Instruction, Op, Space, Type, Value};

pub fn type_name(ty: Type) -> impl Display {
    fmt::from_fn(move |out| {
        if ty.is_pair() {
            write!(out, "{{ {}, {} }}", scalar_name(ty.part(0)), scalar_name(ty.part(1)))
        } else if ty.is_vector() {
            write!(out, "<{} x {}>", ty.lanes(), scalar_name(ty.element()))
        } else {
            scalar_name(ty).fmt(out)
        }
    })
}

fn scalar_name(ty: Type) -> impl Display {
    fmt::from_fn(move |out| match (ty, ty.space()) {
        (Type::VOID, _) => out.write_str("void"),
        (Type::F16, _) => out.write_str("half"),
        (Type::BF16, _) => out.write_str("bfloat"),
        (Type::F32, _) => out.write_str("float"),
        (Type::F64, _) => out.write_str("double"),
        (_, None) => write!(out, "i{}", ty.bits()),
        (_, Some(Space::Flat)) => out.write_str("ptr"),
        (_, Some(Space::Global)) => out.write_str("ptr addrspace(1)"),
        (_, Some(Space::Shared)) => out.write_str("ptr addrspace(3)"),
        (_, Some(Space::Constant)) => out.write_str("ptr addrspace(4)"),
        (_, Some(Space::Private)) => out.write_str("ptr addrspace(5)"),
    })
}

/// Values with their types, and commas between.
pub fn list(function: &Function, values: &[Value]) -> impl Display {
    fmt::from_fn(move |out| {
        values.iter().enumerate().try_for_each(|(index, &value)| {
            write!(out, "{}{}", if index == 0 { "" } else { ", " }, typed(function, value))
        })
    })
}

pub fn typed(function: &Function, value: Value) -> impl Display {
    fmt::from_fn(move |out| {
        write!(out, "{} {}", type_name(function[value].ty), bare(function, value))
    })
}

pub fn bare(function: &Function, value: Value) -> impl Display {
    let Instruction { op, ty, .. } = &function[value];
    fmt::from_fn(move |out| match op {
        Op::Const(bits) if ty.is_vector() => {
            write!(out, "splat ({} {})", scalar_name(ty.element()), constant(ty.element(), *bits))
        }
        Op::Const(bits) => constant(*ty, *bits).fmt(out),
        Op::Undefined => out.write_str("undef"),
        Op::Parameter(index) => write!(out, "%p{index}"),
        Op::Slot(slot) if function.slots[*slot].count == 0 => out.write_str("null"),
        Op::Slot(slot) => write!(out, "%{slot}"),
        Op::Shared(variable) => write!(out, "@{variable}"),
        Op::Input(Input::Arguments) => out.write_str("%arguments"),
        _ => write!(out, "%{value}"),
    })
}

fn constant(ty: Type, bits: u128) -> impl Display {
    fmt::from_fn(move |out| match ty {
        Type::I1 => write!(out, "{}", bits != 0),
        Type::F16 => write!(out, "0xH{bits:04X}"),
        Type::BF16 => write!(out, "0xR{bits:04X}"),
        Type::F32 => write!(out, "0x{:016X}", widened(bits as u32)),
        Type::F64 => write!(out, "0x{bits:016X}"),
        _ if ty.space().is_some() => write!(out, "inttoptr (i64 {bits} to {})", scalar_name(ty)),
        _ => write!(out, "{}", ty.signed(bits)),
    })
}

/// LLVM spells a float as the double of the same value. A NaN keeps its payload and its quiet bit.
fn widened(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
}
