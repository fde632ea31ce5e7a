//! Carries out `.ftz`.
//!
//! PTX chooses for each instruction, and the hardware for a whole wave. For f32 the kernel runs in
//! the mode that most of its operations want, as the flushing one under `-use_fast_math`, and each of
//! the others pays for itself. f16 shares its mode with f64, and so is always flushed explicitly.

use rustc_hash::FxHashMap;

use crate::ir::float::Arithmetic;
use crate::ir::{Builder, Cast, Flags, Function, Instruction, Module, Op, Type, Value};
use crate::target::Target;

pub fn run(module: &mut Module, target: &Target) {
    if flagged(module, Flags::FTZ).next().is_none() {
        return;
    }
    module.functions.values_mut().for_each(flush_halves);
    // Anything can be flushed explicitly, but only a single instruction can be made to keep.
    module.flush_f32 = flagged(module, Flags::KEEPS_SUBNORMALS).all(|it| assembly(it).is_some())
        && flagged(module, Flags::KEEPS_SUBNORMALS).count() < flagged(module, Flags::FTZ).count();
    for function in module.functions.values_mut() {
        if module.flush_f32 {
            rely_on_the_mode(function, target);
        } else {
            function.rewrite(|b, _, old| {
                old.flags.contains(Flags::FTZ).then(|| flush_explicitly(b, target, old))
            });
        }
    }
}

fn flagged(module: &Module, flag: Flags) -> impl Iterator<Item = &Instruction> {
    let all = module.functions.values().flat_map(|f| f.placed().map(move |value| &f[value]));
    all.filter(move |instruction| instruction.flags.contains(flag))
}

fn is_intrinsic(instruction: &Instruction, names: &[&str]) -> bool {
    matches!(&instruction.op, Op::Intrinsic(name, _) if names.contains(&&**name))
}

/// The operation as assembly, around which the mode can be changed.
fn assembly(instruction: &Instruction) -> Option<String> {
    match &instruction.op {
        Op::Asm(assembly, _) => Some(assembly.0.clone()),
        _ => Some(Arithmetic::of(instruction)?.assembly(instruction.ty)),
    }
}

/// Keeps assembly out of LLVM's division, which turns subnormals on for a few instructions.
fn depend_on_the_mode(instruction: &mut Instruction) {
    if let Op::Asm(assembly, _) = &mut instruction.op {
        assembly.1 += ",~{mode}";
    }
}

fn flush_halves(function: &mut Function) {
    function.rewrite(|b, _, old| {
        (old.flags.contains(Flags::FTZ) && b.type_of(old.args[0]).element() == Type::F16)
            .then(|| b.flushing(&old.args, |args| b.push(old.op.clone(), old.ty, args)))
    });
}

/// Makes sure that each `.ftz` value passes through an instruction that obeys the mode.
fn rely_on_the_mode(function: &mut Function, target: &Target) {
    let mut unflushed = FxHashMap::default();
    function.rewrite(|b, _, old| {
        if old.flags.contains(Flags::KEEPS_SUBNORMALS) {
            let kept = in_other_mode(b, target, false, old)?;
            depend_on_the_mode(&mut b.function_mut()[kept]);
            return Some(kept);
        }
        if !old.flags.contains(Flags::FTZ) {
            return None;
        }
        let mut new = old.clone();
        for arg in &mut new.args {
            *arg = match b.as_constant(*arg) {
                // LLVM evaluates some operations without regard to the mode.
                Some(bits)
                    if b.type_of(*arg) == Type::F32
                        && f32::from_bits(bits as u32).is_subnormal() =>
                {
                    b.flush(*arg)
                }
                // This operation flushes its operands anyway.
                _ => *unflushed.get(arg).unwrap_or(arg),
            };
        }
        depend_on_the_mode(&mut new);
        let result = b.append(new);
        if !may_pass_a_subnormal(b, old) {
            return Some(result);
        }
        let flushed = b.math("llvm.canonicalize", &[result]);
        unflushed.insert(flushed, result);
        Some(flushed)
    });
}

/// Whether the operation touches only the sign, or LLVM may replace it with an operand or a constant.
/// Where LLVM keeps an instruction that flushes, it drops the second flush.
fn may_pass_a_subnormal(b: &Builder, it: &Instruction) -> bool {
    let picks = is_intrinsic(it, &["llvm.fabs", "llvm.minimumnum", "llvm.maximumnum"]);
    let has_constant = it.args.iter().any(|&arg| b.as_constant(arg).is_some());
    it.ty == Type::F32
        && !matches!(it.op, Op::Asm(..))
        && (it.op == Op::FNeg || picks || has_constant)
}

fn in_other_mode(b: &Builder, target: &Target, flush: bool, old: &Instruction) -> Option<Value> {
    let text = assembly(old)?;
    let bare = text.strip_prefix(target.asm_prologue()).unwrap_or(&text);
    Some(b.vector_asm(target, &target.with_other_subnormals(flush, bare), old.ty, &old.args))
}

fn flush_explicitly(b: &Builder, target: &Target, old: &Instruction) -> Value {
    // Two changes of mode are cheaper than three instructions for each operand and the result.
    if let Some(flushed) = in_other_mode(b, target, true, old) {
        return flushed;
    }
    let flush = |value| if b.type_of(value) == Type::F32 { b.flush(value) } else { value };
    let args: Vec<_> = old.args.iter().map(|&arg| flush(arg)).collect();
    let result = b.push(old.op.clone(), old.ty, &args);
    match old.op {
        Op::Binary(_) | Op::Cast(Cast::FpTrunc) => flush(result),
        // The rest cannot make a subnormal out of normal numbers.
        _ => result,
    }
}
