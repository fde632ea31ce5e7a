//! Logic and shifts.

use crate::error::Result;
use crate::ir::{Binary, Builder, Intrinsic, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("and", |i| binary(i, Binary::And)),
    op("or", |i| binary(i, Binary::Or)),
    op("xor", |i| binary(i, Binary::Xor)),
    op("not", not),
    op("cnot", cnot),
    op("lop3", lop3),
    op("shl", shl),
    op("shr", shr),
    op("shf", funnel_shift),
];

const BITS: &[Ty] = &[Ty::B16, Ty::B32, Ty::B64];
const BITS_OR_PREDICATE: &[Ty] = &[Ty::Pred, Ty::B16, Ty::B32, Ty::B64];

fn binary(i: &Instr, operation: Binary) -> Result<()> {
    let ty = i.ty_in(BITS_OR_PREDICATE)?;
    let [a, b] = i.sources(ty)?;
    i.write(0, ty, i.binary(operation, a, b))
}

fn not(i: &Instr) -> Result<()> {
    let ty = i.ty_in(BITS_OR_PREDICATE)?;
    i.write(0, ty, i.not(i.read(1, ty)?))
}

fn cnot(i: &Instr) -> Result<()> {
    let ty = i.ty_in(BITS)?;
    i.write(0, ty, i.zext(i.eq(i.read(1, ty)?, 0), ty.ir()))
}

fn lop3(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[Ty::B32])?;
    let inputs: [Value; 3] = i.sources(ty)?;
    let table =
        u8::try_from(i.immediate(4)?).map_err(|_| i.invalid("needs a table of 0 to 255"))?;
    let result = truth_table(i, table.into(), &inputs);
    let (destination, predicate) = i.pair(0)?;
    if let Some(combine) = i.choice(&[("and", Binary::And), ("or", Binary::Or)]) {
        let predicate = predicate.ok_or_else(|| i.invalid("must write `d|p`"))?;
        let truth = i.binary(combine, i.ne(result, 0), i.read(5, Ty::Pred)?);
        i.write_operand(predicate, Ty::Pred, truth)?;
    } else if predicate.is_some() {
        return Err(i.invalid("needs .and or .or to write a predicate"));
    }
    i.write_operand(destination, ty, result)
}

/// The function with this table, in which the first input is the most significant bit of the index.
fn truth_table(b: &Builder, table: u32, inputs: &[Value]) -> Value {
    let Some((&x, rest)) = inputs.split_first() else { return b.i32(-(table as i32)) };
    let rows = 1 << rest.len();
    let always = (1 << rows) - 1;
    let (if_clear, if_set) = (table & always, table >> rows);
    let part = |table| truth_table(b, table, rest);
    match (if_clear, if_set) {
        _ if if_clear == if_set => part(if_set),
        _ if if_clear ^ if_set == always => b.xor(x, part(if_clear)),
        (0, _) => b.and(x, part(if_set)),
        (_, 0) => b.and(b.not(x), part(if_clear)),
        _ if if_set == always => b.or(x, part(if_clear)),
        _ if if_clear == always => b.or(b.not(x), part(if_set)),
        _ => blend(b, x, part(if_set), part(if_clear)),
    }
}

/// The bits of `if_set` where `mask` is set, and of `if_clear` elsewhere.
pub(super) fn blend(b: &Builder, mask: Value, if_set: Value, if_clear: Value) -> Value {
    b.or(b.and(mask, if_set), b.and(b.not(mask), if_clear))
}

fn shl(i: &Instr) -> Result<()> {
    let ty = i.ty_in(BITS)?;
    i.write(0, ty, shift(i, Binary::Shl, i.read(1, ty)?, i.read(2, Ty::U32)?))
}

fn shr(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[BITS, &[Ty::U16, Ty::U32, Ty::U64, Ty::S16, Ty::S32, Ty::S64]].concat())?;
    i.write(0, ty, shift(i, right_shift(ty), i.read(1, ty)?, i.read(2, Ty::U32)?))
}

pub(super) fn right_shift(ty: Ty) -> Binary {
    if ty.is_signed() { Binary::AShr } else { Binary::LShr }
}

/// A shift by an `i32` amount of any size: the bits keep going.
pub(super) fn shift(b: &Builder, direction: Binary, x: Value, amount: Value) -> Value {
    let ty = b.type_of(x);
    let by = |amount| b.binary(direction, x, b.resize(amount, ty, false));
    match b.as_constant(amount) {
        Some(bits) if bits < ty.bits().into() => b.binary(direction, x, b.bits(ty, bits)),
        _ if direction == Binary::AShr => by(b.min(amount, ty.bits() - 1, false)),
        _ => b.select(b.ult(amount, ty.bits()), by(amount), 0),
    }
}

fn funnel_shift(i: &Instr) -> Result<()> {
    let left = i.required(&[("l", true), ("r", false)])?;
    let clamp = clamps(i)?;
    let ty = i.ty_in(&[Ty::B32])?;
    let [low, high, amount] = i.sources(ty)?;
    let mut result = i.intrinsic(Intrinsic::FunnelShift { left }, &[high, low, amount]);
    if clamp {
        result = i.select(i.ult(amount, 32), result, if left { low } else { high });
    }
    i.write(0, ty, result)
}

/// Takes `.clamp` or `.wrap`.
pub(super) fn clamps(i: &Instr) -> Result<bool> {
    i.required(&[("clamp", true), ("wrap", false)])
}
