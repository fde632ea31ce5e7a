//! Comparison and selection.

use super::float::{respecting_ftz, takes_ftz};
use crate::error::Result;
use crate::ir::float::class;
use crate::ir::{Binary, FloatCompare, IntCompare, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] =
    &[op("setp", setp), op("set", set), op("selp", selp), op("slct", slct), op("testp", testp)];

const SCALARS: &[Ty] = {
    use Ty::*;
    &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64]
};
const HALVES: &[Ty] = &[Ty::F16, Ty::F16x2, Ty::Bf16, Ty::Bf16x2];

const FLOAT_COMPARISONS: &[(&str, FloatCompare)] = {
    use FloatCompare::*;
    &[
        ("eq", Oeq),
        ("ne", One),
        ("lt", Olt),
        ("le", Ole),
        ("gt", Ogt),
        ("ge", Oge),
        ("equ", Ueq),
        ("neu", Une),
        ("ltu", Ult),
        ("leu", Ule),
        ("gtu", Ugt),
        ("geu", Uge),
        ("num", Ord),
        ("nan", Uno),
    ]
};

/// Takes the comparison for integers of this signedness.
pub(super) fn integer_comparison(i: &Instr, signed: bool) -> Result<IntCompare> {
    use IntCompare::*;
    let [lt, le, gt, ge] = if signed { [Slt, Sle, Sgt, Sge] } else { [Ult, Ule, Ugt, Uge] };
    i.required(&[
        ("eq", Eq),
        ("ne", Ne),
        ("lt", lt),
        ("le", le),
        ("gt", gt),
        ("ge", ge),
        ("lo", Ult),
        ("ls", Ule),
        ("hi", Ugt),
        ("hs", Uge),
    ])
}

fn compare_floats(i: &Instr, comparison: FloatCompare, ftz: bool, operands: [Value; 2]) -> Value {
    let operands = operands.map(|x| match i.type_of(x) {
        Type::BF16 => i.widen(x, Type::F32),
        _ => x,
    });
    if matches!(comparison, FloatCompare::Ord | FloatCompare::Uno) {
        return i.fcmp(comparison, operands[0], operands[1]);
    }
    respecting_ftz(i, ftz, &operands, |x| i.fcmp(comparison, x[0], x[1]))
}

/// Compares operands 1 and 2, giving a truth for each element.
fn compare(i: &Instr) -> Result<Vec<Value>> {
    let ty = i.ty_in(&[SCALARS, HALVES].concat())?;
    let [a, b] = i.sources(ty)?;
    if !ty.is_float() {
        return Ok(vec![i.icmp(integer_comparison(i, ty.is_signed())?, a, b)]);
    }
    let (comparison, ftz) = (i.required(FLOAT_COMPARISONS)?, takes_ftz(i, ty));
    let pairs = i.elements(a).into_iter().zip(i.elements(b));
    Ok(pairs.map(|(a, b)| compare_floats(i, comparison, ftz, [a, b])).collect())
}

/// Combines each truth with operand 3, if the instruction names a way to.
fn combine(i: &Instr, truths: Vec<Value>) -> Result<Vec<Value>> {
    let ways = [("and", Binary::And), ("or", Binary::Or), ("xor", Binary::Xor)];
    let Some(way) = i.choice(&ways) else { return Ok(truths) };
    let other = i.read(3, Ty::Pred)?;
    Ok(truths.into_iter().map(|truth| i.binary(way, truth, other)).collect())
}

fn setp(i: &Instr) -> Result<()> {
    let (first, second) = i.pair(0)?;
    let mut truths = compare(i)?;
    if second.is_some() && truths.len() == 1 {
        truths.push(i.not(truths[0]));
    }
    let mut results = [first].into_iter().chain(second).zip(combine(i, truths)?);
    results.try_for_each(|(destination, truth)| i.write_operand(destination, Ty::Pred, truth))
}

fn set(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[&[Ty::U16, Ty::S16, Ty::U32, Ty::S32, Ty::F32], HALVES].concat())?;
    let truths = combine(i, compare(i)?)?;
    let lanes = truths.len() as u32;
    let yes = match ty.is_float() {
        true if ty.ir().lanes() == lanes => i.to_int(i.float(ty.ir().element(), 1.0)),
        false if ty.bits() >= 16 * lanes => i.constant(Type::int(ty.bits() / lanes), -1),
        _ => return Err(i.invalid("has a result that does not fit its operands")),
    };
    let parts: Vec<_> = truths.into_iter().map(|truth| i.select(truth, yes, 0)).collect();
    i.write(0, ty, i.vector(&parts))
}

fn selp(i: &Instr) -> Result<()> {
    let ty = i.ty_in(SCALARS)?;
    let [a, b] = i.sources(ty)?;
    i.write(0, ty, i.select(i.read(3, Ty::Pred)?, a, b))
}

fn slct(i: &Instr) -> Result<()> {
    let (ty, by) = (i.ty_in(SCALARS)?, i.ty_in(&[Ty::S32, Ty::F32])?);
    let ([a, b], c) = (i.sources(ty)?, i.read(3, by)?);
    let not_negative = match by {
        Ty::S32 => i.sge(c, 0),
        _ => compare_floats(i, FloatCompare::Oge, i.flag("ftz"), [c, i.float(Type::F32, 0.0)]),
    };
    i.write(0, ty, i.select(not_negative, a, b))
}

fn testp(i: &Instr) -> Result<()> {
    let classes = i.required(&[
        ("finite", class::FINITE),
        ("infinite", class::INFINITE),
        ("number", class::FINITE | class::INFINITE),
        ("notanumber", class::NAN),
        ("normal", class::NORMAL | class::ZERO),
        ("subnormal", class::SUBNORMAL),
    ])?;
    let x = i.read(1, i.ty_in(&[Ty::F32, Ty::F64])?)?;
    i.write(0, Ty::Pred, i.is_class(x, classes))
}
