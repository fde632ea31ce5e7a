//! Upper bounds and alignments of integers, from the instructions that make them.

use crate::ir::{Binary, Cast, Function, Input, Instruction, Intrinsic, Op, Value};
use crate::target::WARP_SIZE;

/// The most that `value` can be when read as unsigned, if anything bounds it.
pub fn unsigned_range(function: &Function, value: Value) -> Option<u128> {
    const DEPTH_LIMIT: u32 = 8;
    Some(bound(function, value, DEPTH_LIMIT)).filter(|&most| most < function[value].ty.mask())
}

fn bound(function: &Function, value: Value, depth: u32) -> u128 {
    let Instruction { op, args, ty, .. } = &function[value];
    let of = |index: usize| bound(function, args[index], depth - 1);
    let shift = || function.constant(args[1]).filter(|&by| by < ty.bits().into());
    let is_positive = |index: usize| of(index) <= function[args[index]].ty.mask() >> 1;
    let most = match op {
        Op::Const(bits) => Some(*bits),
        _ if depth == 0 || !ty.is_int() || ty.is_vector() => None,
        Op::Input(Input::Lane) => Some((WARP_SIZE - 1).into()),
        Op::Input(Input::ThreadId(_)) => Some(1023),
        Op::Cast(Cast::ZExt | Cast::Trunc) => Some(of(0)),
        Op::Cast(Cast::SExt) if is_positive(0) => Some(of(0)),
        Op::Binary(Binary::And) => Some(of(0).min(of(1))),
        Op::Binary(Binary::Add | Binary::Or | Binary::Xor) => of(0).checked_add(of(1)),
        Op::Binary(Binary::Mul) => of(0).checked_mul(of(1)),
        Op::Binary(Binary::Shl) => shift().and_then(|by| of(0).checked_mul(1 << by)),
        Op::Binary(Binary::LShr) => shift().map(|by| of(0) >> by),
        Op::Select => Some(of(1).max(of(2))),
        Op::Intrinsic(Intrinsic::Min { signed: false }) => Some(of(0).min(of(1))),
        Op::Binary(Binary::URem) => of(1).checked_sub(1),
        Op::Binary(Binary::UDiv) => Some(of(0)),
        _ => None,
    };
    most.unwrap_or(u128::MAX).min(ty.mask())
}

/// How many low bits of an integer or an address are known to be zero.
pub fn known_zeros(function: &Function, value: Value) -> u32 {
    zeros(function, value, 0)
}

fn zeros(function: &Function, value: Value, depth: u32) -> u32 {
    const DEPTH_LIMIT: u32 = 10;
    const ALL: u32 = 64;
    let Instruction { op, args, .. } = &function[value];
    let of = |index: usize| zeros(function, args[index], depth + 1);
    match op {
        Op::Const(bits) => bits.trailing_zeros().min(ALL),
        Op::Slot(slot) => function.slots[*slot].align.trailing_zeros(),
        _ if depth >= DEPTH_LIMIT => 0,
        Op::Cast(
            Cast::ZExt
            | Cast::SExt
            | Cast::Trunc
            | Cast::PtrToInt
            | Cast::IntToPtr
            | Cast::AddrSpace,
        ) => of(0),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Or) | Op::Offset(1) => of(0).min(of(1)),
        Op::Binary(Binary::And) => of(0).max(of(1)),
        Op::Binary(Binary::Mul) => (of(0) + of(1)).min(ALL),
        Op::Binary(Binary::Shl) => {
            (of(0) + function.constant(args[1]).map_or(0, |by| by.min(ALL.into()) as u32)).min(ALL)
        }
        _ => 0,
    }
}
