//! Lists what a kernel reads from its launch, and puts in the values that are [known](Facts).
//!
//! It is the last of the passes, so all others decide as they do without the values, and only LLVM
//! makes use of them. No float is ever known: what could be gained is small, and LLVM's arithmetic is
//! not the GPU's. The worker keeps LLVM from evaluating approximations.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use crate::abi::{Facts, Probe, Reading};
use crate::ir::{Cast, Function, Input, IntCompare, Module, Op, Type, Value, cfg};

/// Each launch pays for comparing them. A kernel reads first what decides its course.
const MOST_PROBES: usize = 64;

pub fn run(module: &mut Module, options: &Options) {
    let (mut listed, mut of_floats) = (Vec::new(), FxHashSet::default());
    let has_facts = !options.facts.0.is_empty();
    for function in module.functions.values_mut() {
        let (probes, floats) = (probes(function, options.params.size), bits_of_floats(function));
        for &(value, probe) in &probes {
            match floats.contains(value) && matches!(probe, Probe::Parameter { .. }) {
                true => _ = of_floats.insert(probe),
                false => listed.push(probe),
            }
        }
        if has_facts {
            substitute(function, &probes.into_iter().collect(), options.facts);
        }
    }
    let mut seen = of_floats;
    module.probes = listed.into_iter().filter(|&it| seen.insert(it)).take(MOST_PROBES).collect();
    module.may_know_nulls = has_facts;
}

/// The values that a probe decides, in the order of the code.
fn probes(function: &Function, parameter_bytes: u32) -> Vec<(Value, Probe)> {
    let probe = |value: Value| {
        let (instruction, bytes) = (&function[value], function[value].ty.bytes());
        let offset = match instruction.op {
            Op::Input(Input::BlockId(axis) | Input::GridSize(axis)) => {
                return Some(Probe::Blocks { axis });
            }
            _ if !matches!(instruction.ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) => {
                return None;
            }
            Op::Extract(index) => {
                loaded_from(function, instruction.args[0])?.checked_add(index * bytes)?
            }
            _ => loaded_from(function, value)?,
        };
        (offset.checked_add(bytes)? <= parameter_bytes)
            .then_some(Probe::Parameter { offset, bytes })
    };
    let order = cfg::reverse_postorder(function);
    let values = order.iter().flat_map(|&block| &function.blocks[block].values);
    values.filter_map(|&value| Some((value, probe(value)?))).collect()
}

/// Where in the arguments a value comes from, if that is fixed.
fn loaded_from(function: &Function, value: Value) -> Option<u32> {
    let Op::Load(_) = function[value].op else { return None };
    let (mut pointer, mut offset) = (function[value].args[0], 0u64);
    while let Op::Offset(scale) = function[pointer].op {
        let index = function[pointer].args[1];
        let index = function[index].ty.signed(function.constant(index)?) as u64;
        offset = offset.wrapping_add(index.wrapping_mul(scale.into()));
        pointer = function[pointer].args[0];
    }
    (function[pointer].op == Op::Input(Input::Arguments)).then_some(offset)?.try_into().ok()
}

/// The integers from whose bits a float is put together.
fn bits_of_floats(function: &Function) -> EntitySet<Value> {
    let casts = function.placed().map(|value| &function[value]);
    let casts = casts.filter(|it| it.op == Op::Cast(Cast::Bitcast) && it.ty.is_float());
    let (mut pending, mut found) = (Vec::from_iter(casts.map(|it| it.args[0])), EntitySet::new());
    while let Some(value) = pending.pop() {
        let instruction = &function[value];
        let is_bits = instruction.ty.is_int() && instruction.ty != Type::I1;
        if is_bits && found.insert(value) {
            match instruction.op {
                Op::Phi(_) => pending.extend(&instruction.args),
                ref op if op.is_pure() => pending.extend(&instruction.args),
                _ => {}
            }
        }
    }
    found
}

fn substitute(function: &mut Function, probes: &FxHashMap<Value, Probe>, facts: &Facts) {
    let known = |value: &Value| facts.about(*probes.get(value)?);
    let is_large_parameter = |value: &Value| {
        matches!(probes.get(value), Some(Probe::Parameter { .. }))
            && known(value) == Some(Reading::Large)
    };
    function.rewrite(|b, value, instruction| match (&instruction.op, known(&value)) {
        (Op::Input(Input::BlockId(_)), Some(Reading::Is(1))) => Some(b.i32(0)),
        (Op::Input(Input::BlockId(_)), _) => None,
        (_, Some(Reading::Is(bits))) => Some(b.bits(instruction.ty, bits.into())),
        (Op::IntCompare(how @ (IntCompare::Eq | IntCompare::Ne)), _) => {
            let (left, right) = (instruction.args[0], instruction.args[1]);
            (is_large_parameter(&left) && b.as_constant(right) == Some(0))
                .then(|| b.bits(Type::I1, (*how == IntCompare::Ne).into()))
        }
        _ => None,
    });
}
