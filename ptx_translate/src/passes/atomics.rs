//! Sends the atomics that the GPU's own instruction would get wrong another way, as the kernel runs.
//!
//! - PCIe carries only add, swap and compare-and-swap. Any other atomic looks its address up in the
//!   [`host_map`], and on host memory takes system scope, of which LLVM makes a loop.
//! - An f32 addition flushes subnormals in global memory and keeps them in shared memory, whatever
//!   the wave's mode. That shows only with a tiny operand, which takes a loop of our own.

use rustc_hash::FxHashSet;

use super::Options;
use crate::abi::{Atomics, HiddenArgs, host_map};
use crate::ir::float::Subnormals;
use crate::ir::{
    AccessKind, Binary, Builder, Cast, Function, Input, Instruction, Intrinsic, Module, Op,
    Ordering, Rmw, Scope, Space, Type, Value,
};

/// The bits of 2^-101. Adding as much or more gives no subnormal, and is not changed by one.
const LEAST_SAFE_ADDEND: u32 = (127 - 101) << 23;

pub fn run(module: &mut Module, options: &Options) {
    for function in module.functions.values_mut() {
        let users = has_float_add(function).then(|| function.users());
        function.rewrite(|b, value, atomic| {
            module.has_global_atomics |=
                matches!(atomic.op, Op::Atomic(..) | Op::CompareExchange(..))
                    && !is_in_lds(b, atomic);
            let Op::Atomic(update, ordering, scope) = atomic.op else { return None };
            let is_float_add = (update, atomic.ty) == (Rmw::FAdd, Type::F32);
            let at_risk = fails_on_host_memory(b, options, atomic);
            if !at_risk && !is_float_add {
                return None;
            }
            let is_used = users.as_ref().is_some_and(|users| !users[value].is_empty());
            let has_adder = options.target.has_atomic_add(Type::F32, is_used);
            let exact = |scope| {
                let op = Op::Atomic(update, ordering, scope);
                let atomic = Instruction { op, ..atomic.clone() };
                minding_subnormals(b, has_adder, module.flush_f32, atomic)
            };
            if !at_risk {
                return Some(exact(scope));
            }
            let pointer = atomic.args[0];
            let from_parameter = comes_from_parameters(&b.function(), pointer);
            if from_parameter && options.variant.atomics == Atomics::Device {
                module.trusts_parameters = true;
                return Some(exact(scope));
            }
            module.reads_host_map = true;
            // Any other pointer may lead to memory that is younger than the launch.
            let kind = match from_parameter {
                true => AccessKind::Invariant,
                false => AccessKind::Atomic(Ordering::Relaxed, Scope::Device),
            };
            let map = b.hidden(options.params, HiddenArgs::HOST_MAP, Type::I64);
            let granule = b.lshr(b.ptr_to_int(pointer, Type::I64), host_map::GRANULE_BITS);
            let index = b.and(granule, host_map::SIZE as u32 - 1);
            let entry = b.load_as(kind, Type::I8, b.offset(b.pointer(map, Space::Global), index));
            Some(either(b, b.ne(entry, 0), || exact(Scope::System), || exact(scope)))
        });
    }
}

fn has_float_add(function: &Function) -> bool {
    function.placed().any(|value| matches!(function[value].op, Op::Atomic(Rmw::FAdd, ..)))
}

fn either(b: &Builder, test: Value, yes: impl Fn() -> Value, no: impl Fn() -> Value) -> Value {
    let sides = [b.new_block(), b.new_block()];
    let after = b.new_block();
    b.branch(test, sides[0], sides[1]);
    let side = |block, build: &dyn Fn() -> Value| {
        b.switch_to(block);
        let result = (build(), b.current_block());
        b.jump(after);
        result
    };
    let [(first, from_first), (second, from_second)] = [side(sides[0], &yes), side(sides[1], &no)];
    b.switch_to(after);
    b.push(Op::Phi(vec![from_first, from_second]), b.type_of(first), &[first, second])
}

fn is_in_lds(b: &Builder, atomic: &Instruction) -> bool {
    b.function().space_behind(atomic.args[0]) == Some(Space::Shared)
}

/// Whether LLVM would choose an instruction that PCIe does not carry.
fn fails_on_host_memory(b: &Builder, options: &Options, atomic: &Instruction) -> bool {
    match atomic.op {
        _ if is_in_lds(b, atomic) => false,
        Op::Atomic(_, _, Scope::System) | Op::Atomic(Rmw::Add | Rmw::Exchange, ..) => false,
        // LLVM may yet find that nothing uses the result.
        Op::Atomic(Rmw::FAdd, ..) => options.target.has_atomic_add(atomic.ty, false),
        // These two exist only for halves, which always take a loop.
        Op::Atomic(Rmw::FMin | Rmw::FMax, ..) => false,
        _ => true,
    }
}

/// Whether a pointer is one of the kernel's arguments, hidden ones included, plus an offset.
fn comes_from_parameters(function: &Function, pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let Instruction { op, args, .. } = &function[value];
        let sources = match op {
            Op::Offset(_)
            | Op::Extract(_)
            | Op::Cast(Cast::AddrSpace | Cast::IntToPtr | Cast::PtrToInt) => &args[..1],
            Op::Binary(Binary::Add) if function.constant(args[1]).is_some() => &args[..1],
            Op::Select => &args[1..],
            Op::Phi(_) => &args[..],
            Op::Undefined => &[],
            Op::Load(_)
                if function[function.base_of(args[0])].op == Op::Input(Input::Arguments) =>
            {
                &[]
            }
            _ => return false,
        };
        pending.extend(sources.iter().filter(|&&source| seen.insert(source)));
    }
    true
}

/// `has_adder` says whether the chip has an instruction for this addition to global memory.
fn minding_subnormals(b: &Builder, has_adder: bool, flushing: bool, atomic: Instruction) -> Value {
    let (&Op::Atomic(Rmw::FAdd, ordering, scope), Type::F32) = (&atomic.op, atomic.ty) else {
        return b.append(atomic);
    };
    let (pointer, addend) = (atomic.args[0], atomic.args[1]);
    let space = b.function().space_behind(pointer);
    let in_global = !matches!(space, Some(Space::Shared | Space::Flat));
    // The L2 cache's adder flushes its operands and no result. All other additions obey the mode.
    let in_cache = in_global && scope != Scope::System && has_adder;
    if (space == Some(Space::Shared) && !flushing) || (in_global && !in_cache && flushing) {
        return b.append(atomic);
    }
    let magnitude = b.and(b.to_int(addend), u32::MAX >> 1);
    let is_tiny = match in_cache {
        true => b.ult(b.sub(magnitude, 1), LEAST_SAFE_ADDEND - 1),
        false => b.ult(magnitude, LEAST_SAFE_ADDEND),
    };
    let add = |old, flush: bool| {
        let subnormals = if flush { Subnormals::Flush } else { Subnormals::Keep };
        b.with_subnormals(b.fadd(old, addend), subnormals)
    };
    let sum = |old| match space {
        Some(Space::Flat) => {
            let in_lds = b.intrinsic(Intrinsic::IsShared, &[pointer]);
            b.select(in_lds, add(old, false), add(old, true))
        }
        _ => add(old, in_global),
    };
    let by_loop = || {
        if matches!(ordering, Ordering::Release | Ordering::AcqRel) {
            b.fence(Ordering::Release, scope);
        }
        let change = |old| b.to_int(sum(b.bitcast(old, Type::F32)));
        let old = b.update_atomically(scope, Type::I32, pointer, change);
        if matches!(ordering, Ordering::Acquire | Ordering::AcqRel) {
            b.fence(Ordering::Acquire, scope);
        }
        b.bitcast(old, Type::F32)
    };
    either(b, is_tiny, by_loop, || b.append(atomic.clone()))
}
