//! Evaluates scalar integer instructions on known operands.

use crate::ir::{Binary, Cast, Function, Instruction, IntCompare, Intrinsic, Op};

/// The bits that `instruction` gives for operands with these bits, unless it is not an integer
/// operation or the result is undefined.
pub fn evaluate(function: &Function, instruction: &Instruction, operands: &[u128]) -> Option<u128> {
    let (ty, from) = (instruction.ty, function[*instruction.args.first()?].ty);
    if ty.is_vector() || from.is_vector() {
        return None;
    }
    let signed = |bits| from.signed(bits);
    let bits = match (&instruction.op, operands) {
        (Op::Binary(op), &[a, b]) => match op {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::UDiv => a.checked_div(b)?,
            Binary::URem => a.checked_rem(b)?,
            Binary::SDiv => signed(a).checked_div(signed(b))? as u128,
            Binary::SRem => signed(a).checked_rem(signed(b))? as u128,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl if b < ty.bits().into() => a << b,
            Binary::LShr if b < ty.bits().into() => a >> b,
            Binary::AShr if b < ty.bits().into() => (signed(a) >> b) as u128,
            _ => return None,
        },
        (Op::IntCompare(compare), &[a, b]) => u128::from(match compare {
            IntCompare::Eq => a == b,
            IntCompare::Ne => a != b,
            IntCompare::Ult => a < b,
            IntCompare::Ule => a <= b,
            IntCompare::Ugt => a > b,
            IntCompare::Uge => a >= b,
            IntCompare::Slt => signed(a) < signed(b),
            IntCompare::Sle => signed(a) <= signed(b),
            IntCompare::Sgt => signed(a) > signed(b),
            IntCompare::Sge => signed(a) >= signed(b),
        }),
        (Op::Select, &[1, chosen, _] | &[0, _, chosen]) => chosen,
        (Op::Cast(Cast::Trunc | Cast::ZExt | Cast::Bitcast) | Op::Freeze, &[a]) => a,
        (Op::Cast(Cast::SExt), &[a]) => signed(a) as u128,
        (Op::Intrinsic(intrinsic), &[a, b]) => match intrinsic {
            Intrinsic::Min { signed: false } => a.min(b),
            Intrinsic::Max { signed: false } => a.max(b),
            Intrinsic::Min { signed: true } => signed(a).min(signed(b)) as u128,
            Intrinsic::Max { signed: true } => signed(a).max(signed(b)) as u128,
            _ => return None,
        },
        _ => return None,
    };
    Some(bits & ty.mask())
}
