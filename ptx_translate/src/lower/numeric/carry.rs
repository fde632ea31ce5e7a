//! Extended-precision integer arithmetic.
//!
//! As on NVIDIA's hardware, a subtraction adds the complement, so after one the flag means "no
//! borrow". That shows only in a chain that mixes additions and subtractions.

use crate::ast;
use crate::error::Result;
use crate::ir::{Intrinsic, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("add", add).when(sets_carry),
    op("addc", add),
    op("sub", subtract).when(sets_carry),
    op("subc", subtract),
    op("mad", multiply_add).when(sets_carry),
    op("madc", multiply_add),
];

const TYPES: &[Ty] = &[Ty::U32, Ty::S32, Ty::U64, Ty::S64];

fn sets_carry(instruction: &ast::Instruction) -> bool {
    instruction.has("cc")
}

fn add(i: &Instr) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    link(i, ty, false, i.sources(ty)?)
}

fn subtract(i: &Instr) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    link(i, ty, true, i.sources(ty)?)
}

fn multiply_add(i: &Instr) -> Result<()> {
    let ty = i.ty_in(TYPES)?;
    let [a, b, c] = i.sources(ty)?;
    let product = if i.required(&[("hi", true), ("lo", false)])? {
        let widen = |x| i.resize(x, Type::int(2 * ty.bits()), ty.is_signed());
        i.trunc(i.lshr(i.mul(widen(a), widen(b)), ty.bits()), ty.ir())
    } else {
        i.mul(a, b)
    };
    link(i, ty, false, [product, c])
}

/// One link of a chain, in the form that LLVM turns into a single instruction with carry.
fn link(i: &Instr, ty: Ty, subtracts: bool, [a, b]: [Value; 2]) -> Result<()> {
    let intrinsic = if subtracts { Intrinsic::BorrowingSub } else { Intrinsic::CarryingAdd };
    let step = |a, b| {
        let pair = i.intrinsic(intrinsic, &[a, b]);
        (i.extract(pair, 0), i.extract(pair, 1))
    };
    let as_flag = |overflow| if subtracts { i.not(overflow) } else { overflow };
    let (mut result, mut overflow) = step(a, b);
    if i.opcode().ends_with('c') {
        let (total, again) = step(result, i.zext(as_flag(i.get(i.carry())), ty.ir()));
        (result, overflow) = (total, i.or(overflow, again));
    }
    if i.flag("cc") {
        i.set(i.carry(), as_flag(overflow));
    }
    i.write(0, ty, result)
}
