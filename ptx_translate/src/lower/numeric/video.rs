//! The video instructions: integer operations on words, half-words and bytes, alone or side by side.
//!
//! Each is computed in a signed integer wide enough to be exact, and LLVM narrows what it can.

use super::compare::integer_comparison;
use super::logic::{blend, clamps};
use super::saturate;
use crate::ast::Operand;
use crate::error::Result;
use crate::ir::{Builder, IntCompare, Intrinsic, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("vadd", scalar),
    op("vsub", scalar),
    op("vabsdiff", scalar),
    op("vmin", scalar),
    op("vmax", scalar),
    op("vshl", scalar),
    op("vshr", scalar),
    op("vset", scalar),
    op("vmad", multiply_add),
    op("vadd2", packed::<2>),
    op("vsub2", packed::<2>),
    op("vavrg2", packed::<2>),
    op("vabsdiff2", packed::<2>),
    op("vmin2", packed::<2>),
    op("vmax2", packed::<2>),
    op("vset2", packed::<2>),
    op("vadd4", packed::<4>),
    op("vsub4", packed::<4>),
    op("vavrg4", packed::<4>),
    op("vabsdiff4", packed::<4>),
    op("vmin4", packed::<4>),
    op("vmax4", packed::<4>),
    op("vset4", packed::<4>),
];

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Sub,
    Average,
    Distance,
    Min,
    Max,
    ShiftLeft { clamp: bool },
    ShiftRight { clamp: bool },
    Set(IntCompare),
}

impl Operation {
    fn take(i: &Instr) -> Result<Self> {
        Ok(match i.opcode().trim_end_matches(['2', '4']) {
            "vadd" => Operation::Add,
            "vsub" => Operation::Sub,
            "vavrg" => Operation::Average,
            "vabsdiff" => Operation::Distance,
            "vmin" => Operation::Min,
            "vmax" => Operation::Max,
            "vshl" => Operation::ShiftLeft { clamp: clamps(i)? },
            "vshr" => Operation::ShiftRight { clamp: clamps(i)? },
            _ => Operation::Set(integer_comparison(i, true)?),
        })
    }

    fn apply(self, b: &Builder, x: Value, y: Value) -> Value {
        let amount = |clamp| if clamp { b.min(y, 32, false) } else { b.and(y, 31) };
        match self {
            Operation::Add => b.add(x, y),
            Operation::Sub => b.sub(x, y),
            Operation::Average => {
                let sum = b.add(x, y);
                b.ashr(b.add(sum, b.zext(b.sge(sum, 0), b.type_of(sum))), 1)
            }
            Operation::Distance => b.intrinsic(Intrinsic::Abs, &[b.sub(x, y)]),
            Operation::Min => b.min(x, y, true),
            Operation::Max => b.max(x, y, true),
            Operation::ShiftLeft { clamp } => b.shl(x, amount(clamp)),
            Operation::ShiftRight { clamp } => b.ashr(x, amount(clamp)),
            Operation::Set(comparison) => b.zext(b.icmp(comparison, x, y), b.type_of(x)),
        }
    }
}

/// Whether the result and the two sources are signed. A comparison names no type for its result.
fn signedness(i: &Instr) -> Result<[bool; 3]> {
    let next = || i.ty_in(&[Ty::U32, Ty::S32]).map(Ty::is_signed);
    Ok([!i.opcode().starts_with("vset") && next()?, next()?, next()?])
}

/// What follows an operand's dot: `.b3`, `.h10`.
struct Selector {
    bits: u32,
    /// The numbers of the selected parts, the lowest place first.
    parts: Vec<u32>,
}

/// Separates an operand from its selector.
fn selected(operand: &Operand) -> (Operand, Option<Selector>) {
    let parse = |text: &str| {
        let bits =
            [('b', 8), ('h', 16)].into_iter().find(|(letter, _)| text.starts_with(*letter))?.1;
        let parts = text[1..].chars().rev().map(|digit| digit.to_digit(8));
        Some(Selector { bits, parts: parts.collect::<Option<_>>()? }).filter(|_| text.len() > 1)
    };
    match operand {
        Operand::Component(name, text) if let Some(selector) = parse(text) => {
            (Operand::Name(name.clone()), Some(selector))
        }
        other => (other.clone(), None),
    }
}

/// The position and width of the one part that a scalar instruction's selector names.
fn single_part(i: &Instr, selector: Option<Selector>) -> Result<(u32, u32)> {
    match selector {
        None => Ok((0, 32)),
        Some(Selector { bits, parts }) => match parts[..] {
            [part] if part * bits < 32 => Ok((part * bits, bits)),
            _ => Err(i.invalid("has a selector that names no byte or half-word")),
        },
    }
}

fn extract(
    b: &Builder,
    word: Value,
    (position, bits): (u32, u32),
    signed: bool,
    to: Type,
) -> Value {
    b.resize(b.trunc(b.lshr(word, position), Type::int(bits)), to, signed)
}

fn insert(b: &Builder, word: Value, (position, bits): (u32, u32), x: Value) -> Value {
    let mask = b.i32(u32::MAX >> (32 - bits) << position);
    blend(b, mask, b.shl(b.trunc(x, Type::I32), position), word)
}

fn scalar_source(i: &Instr, operand: &Operand, signed: bool, to: Type) -> Result<Value> {
    let (operand, selector) = selected(operand);
    Ok(extract(i, i.read_operand(&operand, Ty::U32)?, single_part(i, selector)?, signed, to))
}

fn scalar(i: &Instr) -> Result<()> {
    let [signed, x_signed, y_signed] = signedness(i)?;
    let operation = Operation::take(i)?;
    let exact =
        if matches!(operation, Operation::ShiftLeft { .. }) { Type::I128 } else { Type::I64 };
    let source = |index, signed| scalar_source(i, i.operand(index)?, signed, exact);
    let mut result = operation.apply(i, source(1, x_signed)?, source(2, y_signed)?);
    let (destination, selector) = selected(i.operand(0)?);
    let part @ (_, bits) = single_part(i, selector)?;
    if i.flag("sat") {
        result = saturate(i, result, true, bits, signed);
    }
    let secondaries = [("add", Operation::Add), ("min", Operation::Min), ("max", Operation::Max)];
    if bits < 32 {
        result = insert(i, i.read(3, Ty::U32)?, part, result);
    } else if let Some(secondary) = i.choice(&secondaries) {
        result = secondary.apply(i, result, source(3, signed)?);
    }
    i.write_operand(&destination, Ty::U32, i.trunc(result, Type::I32))
}

fn multiply_add(i: &Instr) -> Result<()> {
    let [_, x_signed, y_signed] = signedness(i)?;
    let operand = |index| -> Result<_> {
        Ok(match i.operand(index)? {
            Operand::Negate(inner) => (&**inner, true),
            plain => (plain, false),
        })
    };
    let [(x, x_negated), (y, y_negated), (c, c_negated)] = [operand(1)?, operand(2)?, operand(3)?];
    let (negated, plus_one) = (x_negated != y_negated, i.flag("po"));
    if u32::from(negated) + u32::from(c_negated) + u32::from(plus_one) > 1 {
        return Err(i.invalid("can have only one of .po, a negated product and a negated addend"));
    }
    let signed = x_signed || y_signed || negated || c_negated;
    let source = |operand, signed| scalar_source(i, operand, signed, Type::I128);
    let negate_if = |negate, value| if negate { i.neg(value) } else { value };
    let product = negate_if(negated, i.mul(source(x, x_signed)?, source(y, y_signed)?));
    let sum = i.add(i.add(product, negate_if(c_negated, source(c, signed)?)), u32::from(plus_one));
    let mut result = i.ashr(sum, i.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0));
    if i.flag("sat") {
        result = saturate(i, result, true, 32, signed);
    }
    i.write(0, Ty::U32, i.trunc(result, Type::I32))
}

fn packed<const LANES: u32>(i: &Instr) -> Result<()> {
    let bits = 32 / LANES;
    let [signed, x_signed, y_signed] = signedness(i)?;
    let operation = Operation::take(i)?;
    // A source's selector numbers the parts of both sources; the destination's is a set of lanes.
    let operand = |index: usize| {
        let (operand, selector) = selected(i.operand(index)?);
        let first = if index == 2 { LANES } else { 0 };
        let selector =
            selector.unwrap_or(Selector { bits, parts: (first..first + LANES).collect() });
        let (limit, complete) = (LANES << index.min(1), selector.parts.len() == LANES as usize);
        let in_range = selector.parts.iter().all(|&part| part < limit);
        match selector.bits == bits && in_range && (complete || index == 0) {
            true => Ok((operand, selector.parts)),
            false => Err(i.invalid("has a selector that does not suit it")),
        }
    };
    let [(destination, mask), (x, x_parts), (y, y_parts)] = [operand(0)?, operand(1)?, operand(2)?];
    let words = [i.read_operand(&x, Ty::U32)?, i.read_operand(&y, Ty::U32)?];
    let part = |number: u32, signed| {
        extract(
            i,
            words[(number / LANES) as usize],
            (number % LANES * bits, bits),
            signed,
            Type::I32,
        )
    };
    let accumulates = i.flag("add");
    let saturates = !accumulates && i.flag("sat");
    let lanes = (0..LANES).filter(|lane| mask.contains(lane));
    let result = lanes.fold(i.read(3, Ty::U32)?, |result, lane| {
        let (x, y) = (x_parts[lane as usize], y_parts[lane as usize]);
        let mut value = operation.apply(i, part(x, x_signed), part(y, y_signed));
        if saturates {
            value = saturate(i, value, true, bits, signed);
        }
        if accumulates {
            i.add(result, value)
        } else {
            insert(i, result, (lane * bits, bits), value)
        }
    });
    i.write_operand(&destination, Ty::U32, result)
}
