//! Tells LLVM that an integer product, of matrices or by `dp4a`, with nothing added fits in 24 bits.
//!
//! Quantised kernels multiply such sums by small scales. A multiplication of 24 bits takes one
//! cycle and one of 32 takes four, and LLVM cannot follow a range through either kind of product.

use super::{contains, uncast};
use crate::ir::mma::{Factors, Product};
use crate::ir::{Binary, Cast, Function, Instruction, Intrinsic, Op, Type, Value};
use crate::passes::range::unsigned_range;

const BITS: u32 = 24;
const SPARE: u32 = 32 - BITS;

pub fn run(function: &mut Function) {
    if !contains(function, |op| {
        matches!(op, Op::Mma { .. } | Op::Intrinsic(Intrinsic::IntDot { .. }))
    }) {
        return;
    }
    function.rewrite(|b, _, instruction| {
        let (Op::Binary(Binary::Mul), &[x, y]) = (&instruction.op, &instruction.args[..]) else {
            return None;
        };
        let fits = |&[sum, scale]: &[Value; 2]| {
            let function = &b.function();
            (is_small_sum(function, sum) || is_small_dot(function, sum))
                && is_small(function, scale)
        };
        let [sum, scale] = [[x, y], [y, x]].into_iter().find(fits)?;
        Some(b.mul(b.ashr(b.shl(sum, SPARE), SPARE), scale))
    });
}

fn is_small_sum(function: &Function, value: Value) -> bool {
    let Instruction { op: Op::Extract(_), args, .. } = &function[value] else { return false };
    let Instruction { op, args, .. } = &function[args[0]];
    let Op::Mma { factors: factors @ Factors::Int { bits, .. }, tiles } = *op else { return false };
    let Product { b, c, .. } = Product::of(factors, tiles, args);
    let terms = b[0].len() as u64 * 128 / u64::from(bits);
    terms << (2 * bits) <= 1 << (BITS - 1)
        && c.into_iter().all(|c| function.constant(uncast(function, c)) == Some(0))
}

/// Whether it is the last of a few dot products, each of which adds to the one before.
fn is_small_dot(function: &Function, mut value: Value) -> bool {
    let mut most = 0u32;
    while let Op::Intrinsic(Intrinsic::IntDot { bits, .. }) = function[value].op
        && most < 1 << BITS
    {
        most += u32::from(32 / bits) << (2 * bits);
        value = function[value].args[2];
    }
    (1..=1 << (BITS - 1)).contains(&most) && function.constant(value) == Some(0)
}

fn is_small(function: &Function, value: Value) -> bool {
    let Instruction { op, args, ty, .. } = &function[value];
    *ty == Type::I32
        && match op {
            Op::Cast(Cast::SExt) => function[args[0]].ty.bits() <= BITS,
            Op::Binary(Binary::AShr) => function.constant(args[1]) >= Some(SPARE.into()),
            _ => unsigned_range(function, value).is_some_and(|most| most < 1 << (BITS - 1)),
        }
}
