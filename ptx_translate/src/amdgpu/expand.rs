//! Expands the intrinsics for which the chip, or LLVM, has no single instruction.
//!
//! So earlier code may ask for any dot product, without knowing which of them the chip has.

use std::ops::Range;

use super::family::{self, HardwareId};
use crate::ir::{Builder, Function, Instruction, Intrinsic, Op, Type, Value};
use crate::target::{Dots, Target};

pub fn run(function: &mut Function, target: &Target) {
    let is_lacking = |op: &Op| matches!(*op, Op::Intrinsic(it) if lacks(target, it));
    if !function.placed().any(|value| is_lacking(&function[value].op)) {
        return;
    }
    function.rewrite(|b, _, instruction| match instruction.op {
        Op::Intrinsic(Intrinsic::Sin) if lacks(target, Intrinsic::Sin) => Some(odd(b, instruction)),
        Op::Intrinsic(it) if lacks(target, it) => expand(b, target, it, &instruction.args),
        _ => None,
    });
}

fn lacks(target: &Target, intrinsic: Intrinsic) -> bool {
    let [has_halves, has_same_signs, has_mixed_signs] = match target.dots {
        Dots::None => [false, false, false],
        Dots::OnlyIntegers => [false, true, false],
        Dots::SameSigns => [true, true, false],
        Dots::AnySigns => [true, true, true],
    };
    match intrinsic {
        Intrinsic::HalfDot => !has_halves,
        Intrinsic::IntDot { signed: [a, b], .. } if a == b => !has_same_signs,
        Intrinsic::IntDot { .. } => !has_mixed_signs,
        Intrinsic::Sin => family::sine_needs_a_fraction(target.family),
        Intrinsic::ProcessorId | Intrinsic::CallStackTop | Intrinsic::ToWord { .. } => true,
        _ => false,
    }
}

fn expand(b: &Builder, target: &Target, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
    Some(match intrinsic {
        Intrinsic::HalfDot => {
            let [x, y] = [0, 1].map(|at| b.elements(b.fpext(args[at], Type::F32.vector(2))));
            x.into_iter().zip(y).fold(args[2], |sum, (x, y)| b.fma(x, y, sum))
        }
        Intrinsic::IntDot { bits, signed } => {
            let [x, y] = [0, 1].map(|at| b.fields(args[at], bits.into(), signed[at]));
            b.sum_of_products(&x, &y, args[2])
        }
        Intrinsic::ToWord { signed } => to_word(b, args[0], signed),
        Intrinsic::ProcessorId => processor_id(b, target),
        Intrinsic::CallStackTop => call_stack_top(b, target),
        _ => return None,
    })
}

/// An odd function of an f32, by way of its magnitude.
fn odd(b: &Builder, function: &Instruction) -> Value {
    let (x, mut of_magnitude) = (function.args[0], function.clone());
    of_magnitude.args[0] = b.fabs(x);
    let sign = b.and(b.to_int(x), 1u32 << 31);
    b.bitcast(b.xor(b.to_int(b.append(of_magnitude)), sign), Type::F32)
}

/// The hardware saturates and makes NaN 0 by itself, where LLVM's saturating conversion adds six
/// instructions. Its plain one leaves those cases open, so it is kept from seeing what goes in, and
/// from assuming anything of what comes out. Unlike assembly, that leaves hazards to LLVM.
fn to_word(b: &Builder, x: Value, signed: bool) -> Value {
    let x = b.intrinsic(Intrinsic::Opaque, &[x]);
    b.freeze(if signed { b.fptosi(x, Type::I32) } else { b.fptoui(x, Type::I32) })
}

/// Packs the numbers of the engine, the array and the processor.
fn processor_id(b: &Builder, target: &Target) -> Value {
    let HardwareId { processor, array, engine, .. } = family::hardware_id(target.family);
    let (array_at, engine_at) = (processor.len() as u32, (processor.len() + array.len()) as u32);
    let id = b.intrinsic(Intrinsic::HardwareId, &[]);
    let field = |bits: Range<u32>| b.and(b.lshr(id, bits.start), (1 << bits.len()) - 1);
    let [processor, array, engine] = [processor, array, engine].map(field);
    b.or(b.or(b.shl(engine, engine_at), b.shl(array, array_at)), processor)
}

/// LLVM 22 divides the stack pointer by the lanes of a wave, even where it counts one lane's bytes.
/// The bits that are lost that way are taken as set.
fn call_stack_top(b: &Builder, target: &Target) -> Value {
    let lost_bits = match family::stack_pointer_counts_the_wave(target.family) {
        true => 0,
        false => target.wave.lanes().ilog2(),
    };
    let divided = b.ptr_to_int(b.intrinsic(Intrinsic::StackPointer, &[]), Type::I32);
    b.or(b.shl(divided, lost_bits), (1u32 << lost_bits) - 1)
}
