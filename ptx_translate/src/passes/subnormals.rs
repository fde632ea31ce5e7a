//! Carries out `.ftz` on f32 operations.
//!
//! PTX chooses for each instruction and the hardware for a whole wave. If no live operation keeps
//! subnormals, as under `-use_fast_math`, the kernel runs in the flushing mode and `.ftz` is free.
//! Otherwise it runs in the keeping mode, and each `.ftz` operation pays for its own flush.

use rustc_hash::FxHashMap;

use crate::ir::float::Arithmetic;
use crate::ir::{Binary, Builder, Cast, Flags, Function, Instruction, Module, Op, Type, Value};
use crate::target::Target;

pub fn run(module: &mut Module, target: &Target) {
    let any_has = |flag| {
        let has = |f: &Function| f.placed().any(|value| f[value].flags.contains(flag));
        module.functions.values().any(has)
    };
    if !any_has(Flags::FTZ) {
        return;
    }
    module.flush_f32 = !any_has(Flags::KEEPS_SUBNORMALS);
    for function in module.functions.values_mut() {
        if module.flush_f32 {
            rely_on_the_mode(function);
        } else {
            function.rewrite(|b, _, old| {
                old.flags.contains(Flags::FTZ).then(|| flush_explicitly(b, target, old))
            });
        }
    }
}

fn is_intrinsic(instruction: &Instruction, name: &str) -> bool {
    matches!(&instruction.op, Op::Intrinsic(found, _) if found == name)
}

/// Makes sure that each `.ftz` value passes through an instruction that obeys the mode.
fn rely_on_the_mode(function: &mut Function) {
    let mut unflushed = FxHashMap::default();
    function.rewrite(|b, _, old| {
        if !old.flags.contains(Flags::FTZ) {
            return None;
        }
        let mut new = old.clone();
        // This operation flushes its operands anyway.
        new.args.iter_mut().for_each(|arg| *arg = *unflushed.get(arg).unwrap_or(arg));
        if let Op::Asm(assembly, _) = &mut new.op {
            // Keeps it out of LLVM's division, which turns subnormals on for a few instructions.
            assembly.1 += ",~{mode}";
        }
        let sign_only = old.op == Op::FNeg || is_intrinsic(old, "llvm.fabs");
        let is_zero_or_one = |&arg: &Value| {
            b.as_constant(arg)
                .is_some_and(|bits| [0.0, 1.0].contains(&f32::from_bits(bits as u32).abs()))
        };
        let may_fold_away = old.ty == Type::F32 && old.args.iter().any(is_zero_or_one);
        let result = b.append(new);
        if !sign_only && !may_fold_away {
            return Some(result);
        }
        let flushed = b.math("llvm.canonicalize", &[result]);
        unflushed.insert(flushed, result);
        Some(flushed)
    });
}

fn flush_explicitly(b: &Builder, target: &Target, old: &Instruction) -> Value {
    let arithmetic = match old.op {
        Op::Binary(Binary::FAdd) => Some(Arithmetic::Add),
        Op::Binary(Binary::FSub) => Some(Arithmetic::Sub),
        Op::Binary(Binary::FMul) => Some(Arithmetic::Mul),
        _ => is_intrinsic(old, "llvm.fma").then_some(Arithmetic::Fma),
    };
    // Two changes of mode are cheaper than three instructions for each operand and the result.
    if let Some(arithmetic) = arithmetic {
        let text = target.flushing(&arithmetic.assembly(old.ty));
        return b.vector_asm(target, &text, old.ty, &old.args);
    }
    let flush = |value| if b.type_of(value) == Type::F32 { b.flush(value) } else { value };
    let args: Vec<_> = old.args.iter().map(|&arg| flush(arg)).collect();
    let result = b.push(old.op.clone(), old.ty, &args);
    match old.op {
        Op::Binary(_) | Op::Asm(..) | Op::Cast(Cast::FpTrunc) => flush(result),
        // The rest cannot make a subnormal out of normal numbers.
        _ => result,
    }
}
