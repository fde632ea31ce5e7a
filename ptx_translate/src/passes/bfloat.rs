//! Does bf16 arithmetic in f32, since RDNA2 and RDNA3 have none.
//!
//! f32 has enough bits to round a sum or a product twice. A fused multiply-add must be rounded to odd
//! first: of the results below and above, the one whose last bit is set.

use crate::ir::float::{Arithmetic, Rounding, Subnormals};
use crate::ir::{Builder, Cast, Function, Instruction, Op, Type, Value};

const ONE: u16 = 0x3f80;
const MINUS_ONE: u16 = 0xbf80;
const MINUS_ZERO: u16 = 0x8000;

pub fn run(function: &mut Function) {
    let in_bfloat = |it: &Instruction| match it.op {
        Op::Arithmetic(operation, _) if it.ty.element() == Type::BF16 => Some(operation),
        _ => None,
    };
    if !function.placed().any(|value| in_bfloat(&function[value]).is_some()) {
        return;
    }
    function.rewrite(|b, _, instruction| {
        let (operation, args) = unfused(b, in_bfloat(instruction)?, &instruction.args);
        Some(b.elementwise(&args, |args| compute(b, operation, args)))
    });
}

/// Before sm_90, `fma` is PTX's only bf16 arithmetic, and `cuda_bf16.h` spells the rest with it.
fn unfused(b: &Builder, operation: Arithmetic, args: &[Value]) -> (Arithmetic, Vec<Value>) {
    match *args {
        [x, y, z] if is_all(b, z, MINUS_ZERO) => (Arithmetic::Mul, vec![x, y]),
        [x, y, z] if is_all(b, y, ONE) => (Arithmetic::Add, vec![x, z]),
        [x, y, z] if is_all(b, y, MINUS_ONE) => (Arithmetic::Sub, vec![z, x]),
        _ => (operation, args.into()),
    }
}

/// Whether every element of `value` is known to have these bits.
fn is_all(b: &Builder, value: Value, bits: u16) -> bool {
    let Instruction { op, args, ty, .. } = b.definition(value);
    match op {
        Op::Const(word) => {
            (0..ty.element().bits()).step_by(16).all(|place| (word >> place) as u16 == bits)
        }
        Op::Cast(Cast::Bitcast) => is_all(b, args[0], bits),
        _ => false,
    }
}

fn compute(b: &Builder, operation: Arithmetic, args: &[Value]) -> Value {
    let args: Vec<_> = args.iter().map(|&arg| b.widen(arg, Type::F32)).collect();
    let rounded =
        |rounding| b.with_subnormals(b.arithmetic(operation, rounding, &args), Subnormals::Keep);
    let single = match operation {
        Arithmetic::Fma => {
            let below = rounded(Rounding::Down);
            b.select(b.trunc(b.to_int(below), Type::I1), below, rounded(Rounding::Up))
        }
        _ => rounded(Rounding::Nearest),
    };
    b.fptrunc(single, Type::BF16)
}
