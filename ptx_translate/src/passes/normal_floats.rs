//! Drops the tests for subnormals of values that cannot be one.
//!
//! Roots and quotients without `.ftz` scale a subnormal operand, and most of their operands are sums
//! such as `variance + 1e-5` or `1 + exp(x)`. LLVM removes the scaling once the test is false.

use crate::ir::float::{Arithmetic, class};
use crate::ir::{Cast, Function, Instruction, Intrinsic, Op, Type, Value};

const TEST: Op = Op::Intrinsic(Intrinsic::IsClass { classes: class::SUBNORMAL });

pub fn run(function: &mut Function) {
    if function.placed().any(|value| function[value].op == TEST) {
        function.rewrite(|b, _, it| {
            let is_false = it.op == TEST && is_never_subnormal(&b.function(), it.args[0], 0);
            is_false.then(|| b.bool(false))
        });
    }
}

fn is_never_subnormal(function: &Function, value: Value, depth: u32) -> bool {
    const DEPTH_LIMIT: u32 = 4;
    /// To cancel a term this large, the other must be at least half of it. Then even a product's 48
    /// bits end above 2^-126, so their sum is zero or normal.
    const LARGE: f32 = 1.0 / (1u128 << 70) as f32;
    let Instruction { op, args, ty, .. } = &function[value];
    let of = |index: usize| is_never_subnormal(function, args[index], depth + 1);
    let is_large = |&term: &Value| {
        function.constant(term).is_some_and(|bits| f32::from_bits(bits as u32).abs() >= LARGE)
    };
    match op {
        _ if *ty != Type::F32 || depth > DEPTH_LIMIT => false,
        Op::Arithmetic(Arithmetic::Add | Arithmetic::Sub, _) => args.iter().any(is_large),
        Op::Arithmetic(Arithmetic::Fma, _) => is_large(&args[2]),
        Op::Cast(Cast::SiToFp | Cast::UiToFp) => true,
        Op::Cast(Cast::FpExt) => function[args[0]].ty == Type::F16,
        Op::FNeg | Op::Intrinsic(Intrinsic::FAbs) => of(0),
        Op::Select => of(1) && of(2),
        _ => is_large(&value),
    }
}
