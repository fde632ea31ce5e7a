//! Carries out `.ftz`.
//!
//! PTX chooses for each instruction, and the hardware for a whole wave. For f32 the kernel runs in
//! the mode that most of its operations want, as the flushing one under `-use_fast_math`, and each of
//! the others pays for itself: arithmetic by a change of mode, which the back end makes, and the
//! rest by flushing its operands and its result.
//!
//! f16 shares its mode with f64, and so is always flushed explicitly.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::ir::float::{Rounding, Subnormals};
use crate::ir::{Binary, Builder, Cast, Function, Instruction, Intrinsic, Module, Op, Type, Value};

pub fn run(module: &mut Module) {
    if asking(module, Subnormals::Flush).next().is_none() {
        return;
    }
    module.functions.values_mut().for_each(flush_halves);
    // Anything can be flushed explicitly, but only a single instruction can be made to keep.
    module.flush_f32 = asking(module, Subnormals::Keep).all(can_switch_mode)
        && asking(module, Subnormals::Keep).count() < asking(module, Subnormals::Flush).count();
    for function in module.functions.values_mut() {
        if module.flush_f32 {
            rely_on_the_mode(function);
        } else {
            function.rewrite(|b, _, old| {
                // Two changes of mode are cheaper than three instructions for each value.
                let is_left = old.subnormals == Subnormals::Flush && !can_switch_mode(old);
                is_left.then(|| flush_explicitly(b, old))
            });
        }
    }
}

/// In the flushing mode `x * 1` flushes `x`, but LLVM drops the product if it finds the 1: in memory
/// that the thread has written, behind a branch, or among a launch's known values. So a result that
/// leaves the arithmetic is flushed again. LLVM drops that wherever the operation stays.
pub fn flush_ends_of_chains(module: &mut Module) {
    let flushes = |it: &Instruction| {
        matches!(it.op, Op::Arithmetic(_, Rounding::Nearest) | Op::Binary(Binary::FDiv))
            && (it.ty, it.subnormals) == (Type::F32, Subnormals::Flush)
    };
    if !module.flush_f32 {
        return;
    }
    for function in module.functions.values_mut() {
        let mut ends = EntitySet::<Value>::new();
        for user in function.placed().map(|value| &function[value]) {
            if !flushes(user) && user.op != Op::Intrinsic(Intrinsic::Canonicalize) {
                ends.extend(user.args.iter().copied().filter(|&arg| flushes(&function[arg])));
            }
        }
        function.rewrite(|b, value, old| {
            let flushed = || b.intrinsic(Intrinsic::Canonicalize, &[b.append(old.clone())]);
            ends.contains(value).then(flushed)
        });
    }
}

fn asking(module: &Module, subnormals: Subnormals) -> impl Iterator<Item = &Instruction> {
    let all = module.functions.values().flat_map(|f| f.placed().map(move |value| &f[value]));
    all.filter(move |instruction| instruction.subnormals == subnormals)
}

/// Whether the back end can run it in another mode than the wave's.
fn can_switch_mode(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Arithmetic(..))
}

fn flush_halves(function: &mut Function) {
    function.rewrite(|b, _, old| {
        (old.subnormals == Subnormals::Flush && b.type_of(old.args[0]).element() == Type::F16)
            .then(|| b.flushing(&old.args, |args| b.push(old.op.clone(), old.ty, args)))
    });
}

/// Makes sure that each `.ftz` value passes through an instruction that obeys the mode.
fn rely_on_the_mode(function: &mut Function) {
    let mut unflushed = FxHashMap::default();
    function.rewrite(|b, _, old| {
        if old.subnormals != Subnormals::Flush {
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
        let result = b.append(new);
        if !may_pass_a_subnormal(b, old) {
            return Some(result);
        }
        let flushed = b.intrinsic(Intrinsic::Canonicalize, &[result]);
        unflushed.insert(flushed, result);
        Some(flushed)
    });
}

/// Whether the operation touches only the sign, or LLVM may replace it with an operand or a constant.
/// Where LLVM keeps an instruction that flushes, it drops the second flush.
fn may_pass_a_subnormal(b: &Builder, it: &Instruction) -> bool {
    let has_constant = it.args.iter().any(|&arg| b.as_constant(arg).is_some());
    it.ty == Type::F32
        && match it.op {
            Op::FNeg | Op::Intrinsic(Intrinsic::FAbs | Intrinsic::FMin | Intrinsic::FMax) => true,
            // These are left to `flush_ends_of_chains`, since later passes look for them as they are.
            Op::Arithmetic(..) | Op::Binary(Binary::FDiv) => false,
            _ => has_constant,
        }
}

fn flush_explicitly(b: &Builder, old: &Instruction) -> Value {
    let flush = |value| if b.type_of(value) == Type::F32 { b.flush(value) } else { value };
    let args: Vec<_> = old.args.iter().map(|&arg| flush(arg)).collect();
    let result = b.push(old.op.clone(), old.ty, &args);
    match old.op {
        Op::Binary(Binary::FDiv) | Op::Cast(Cast::FpTrunc) => flush(result),
        // The rest cannot make a subnormal out of normal numbers.
        _ => result,
    }
}
