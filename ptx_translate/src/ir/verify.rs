//! Checks the invariants that passes and emission rely on. In the reachable part of a function:
//!
//! - Nothing branches to the entry block.
//! - A value is in at most one block, once, and a floating value is in none.
//! - Phis come first in their block, and have one operand for each edge into it.
//! - A definition dominates its uses; a phi uses its operand at the end of the predecessor.
//! - Operands and results have the number and the types that [`Op`] describes, or for an
//!   [`Intrinsic`] its row of the table.
//! - A call matches the parameters of its callee, which is never the kernel.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::cfg::Cfg;
use super::float::Rounding;
use super::mma::{Factors, Relayout, word_of};
use super::*;

/// Says what is wrong with `module`, if anything is.
pub fn verify(module: &Module) -> Result<(), String> {
    module.functions.values().try_for_each(|function| {
        verify_function(module, function).map_err(|what| format!("in {}: {what}", function.name))
    })
}

fn verify_function(module: &Module, function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    if !cfg.predecessors[Function::ENTRY].is_empty() {
        return Err("the entry block has a predecessor".into());
    }
    let wrong = |value, what| Err(format!("`{}` {what}", function.describe(value)));
    let mut places =
        SecondaryMap::<Value, Option<(Block, usize)>>::with_capacity(function.values.len());
    for &block in &cfg.order {
        for (position, &value) in function.blocks[block].values.iter().enumerate() {
            if function[value].op.is_floating() || places[value].is_some() {
                return wrong(value, "does not belong in this block");
            }
            places[value] = Some((block, position));
        }
    }
    let available = |value: Value, block, position| match places[value] {
        Some((home, at)) if home == block => at < position,
        Some((home, _)) => dominators.dominates(home, block),
        None => function[value].op.is_floating(),
    };
    let mut types = Vec::new();
    for &block in &cfg.order {
        let BlockData { values, terminator } = &function.blocks[block];
        let phis = values.iter().take_while(|&&v| matches!(function[v].op, Op::Phi(_))).count();
        for (position, &value) in values.iter().enumerate() {
            let Instruction { op, args, .. } = &function[value];
            let defined = if let Op::Phi(sources) = op {
                let edges = &cfg.predecessors[block];
                if position >= phis
                    || sources.len() != args.len()
                    || !is_permutation(sources, edges)
                {
                    return wrong(value, "does not match the edges into its block");
                }
                args.iter().zip(sources).all(|(&arg, &source)| available(arg, source, usize::MAX))
            } else {
                args.iter().all(|&arg| available(arg, block, position))
            };
            if !defined {
                return wrong(value, "uses a value that does not dominate it");
            }
            types.clear();
            types.extend(args.iter().map(|&arg| function[arg].ty));
            if !well_typed(module, function, op, &types, function[value].ty) {
                return Err(format!("`{}` cannot take {types:?}", function.describe(value)));
            }
        }
        if let Some(condition) = terminator.condition()
            && (function[condition].ty != Type::I1 || !available(condition, block, usize::MAX))
        {
            return wrong(condition, "cannot be the condition of this branch");
        }
    }
    Ok(())
}

fn is_permutation(a: &[Block], b: &[Block]) -> bool {
    let sorted = |blocks: &[Block]| {
        let mut blocks = SmallVec::<[Block; 8]>::from_slice(blocks);
        blocks.sort_unstable();
        blocks
    };
    sorted(a) == sorted(b)
}

fn well_typed(module: &Module, function: &Function, op: &Op, args: &[Type], ty: Type) -> bool {
    let is_pointer = |ty: &Type| ty.space().is_some();
    match (op, args) {
        (Op::Phi(_), _) => args.iter().all(|&arg| arg == ty),
        (Op::Get(variable), []) => function.variables[*variable] == ty,
        (Op::Set(variable), [value]) => function.variables[*variable] == *value,
        (Op::Binary(op), [a, b]) => {
            *a == ty && *b == ty && if *op == Binary::FDiv { ty.is_float() } else { ty.is_int() }
        }
        (Op::Arithmetic(operation, rounding), _) => {
            let can_round = *rounding == Rounding::Nearest || matches!(ty, Type::F32 | Type::F64);
            let operands_fit =
                args.len() == operation.operands() && args.iter().all(|&it| it == ty);
            ty.is_float() && can_round && operands_fit
        }
        (Op::FNeg, [a]) => *a == ty && ty.is_float(),
        (Op::Freeze, [a]) => *a == ty,
        (Op::IntCompare(_), [a, b]) => a == b && !a.is_float() && ty == Type::I1.vector(a.lanes()),
        (Op::FloatCompare(_), [a, b]) => a == b && a.is_float() && ty == Type::I1.vector(a.lanes()),
        (Op::Select, [condition, a, b]) => {
            *a == ty && *b == ty && [Type::I1, Type::I1.vector(ty.lanes())].contains(condition)
        }
        (Op::Cast(cast), [from]) => can_cast(*cast, *from, ty),
        (Op::Extract(index), [from]) => {
            let parts = if from.is_pair() { 2 } else { from.lanes() };
            parts > 1 && *index < parts && from.part(*index) == ty
        }
        (Op::Insert(index), [vector, element]) => {
            *vector == ty && ty.is_vector() && *index < ty.lanes() && *element == ty.element()
        }
        (Op::Offset(_), [base, index]) => {
            *base == ty && ty.space().map(Space::address_type) == Some(*index)
        }
        (Op::Intrinsic(intrinsic), _) => intrinsic.accepts(args, ty),
        (Op::StackSave, []) => ty == Type::ptr(Space::Private),
        (Op::StackRestore, [top]) => *top == Type::ptr(Space::Private),
        (Op::Load(_), [address]) => is_pointer(address) && ty != Type::VOID,
        (Op::Store(_), [address, value]) => is_pointer(address) && *value != Type::VOID,
        (Op::Atomic(..), [address, value]) => is_pointer(address) && *value == ty,
        (Op::CompareExchange(..), [address, old, new]) => {
            is_pointer(address) && *old == ty && *new == ty && ty.is_int()
        }
        (Op::Mma { factors, tiles }, _) => {
            let (tiles, sum) = (usize::from(*tiles), ty.element());
            let (words, c) = args.split_at(args.len().saturating_sub(4 * tiles));
            ty.lanes() == 4 * tiles as u32
                && (sum == factors.accumulator()
                    || (sum == Type::F16 && matches!(factors, Factors::F16 | Factors::Float8(_))))
                && c.iter().all(|&element| element == sum)
                && words.first().is_some_and(|word| words.iter().all(|other| other == word))
                && words.len().is_multiple_of(2 + tiles)
        }
        (Op::Relayout(Relayout::Gather(lines)), [near, far]) => {
            near == far && near.vector(lines.words()) == ty
        }
        (Op::Relayout(Relayout::ToWmma), _) => {
            ty.lanes() == 8 && args.iter().all(|&word| word == word_of(ty))
        }
        (Op::Relayout(Relayout::ToPtx), [sums]) => {
            sums.lanes() == 8 && ty.element() == word_of(*sums)
        }
        (Op::Fence(ordering, _), []) => *ordering != Ordering::Relaxed,
        (Op::Call(callee), _) => {
            *callee != Module::KERNEL
                && module.functions.get(*callee).is_some_and(|callee| callee.parameters == args)
        }
        (Op::Alloca(_) | Op::MatrixWord { .. }, [Type::I32])
        | (Op::Input(_) | Op::NoUnroll, [])
        | (Op::ReadLane, [Type::I32, Type::I32])
        | (Op::Ballot, [Type::I1])
        | (Op::Barrier { .. }, [Type::I32, Type::I32, Type::I1]) => true,
        (Op::Collective(collective), [Type::I32, rest @ ..]) => matches!(
            (collective, rest),
            (Collective::Sync | Collective::Converge, [])
                | (Collective::Shuffle, [Type::I32, Type::I32])
                | (Collective::Ballot, [Type::I1])
                | (Collective::Match, [Type::I32 | Type::I64])
                | (Collective::Reduce(_), [Type::I32])
        ),
        _ => false,
    }
}

fn can_cast(cast: Cast, from: Type, to: Type) -> bool {
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let (from_pointer, to_pointer) = (from.space().is_some(), to.space().is_some());
    let kinds_fit = match cast {
        Cast::Bitcast => return from.bits() == to.bits() && !from_pointer && !to_pointer,
        Cast::Trunc => ints && from.bits() > to.bits(),
        Cast::ZExt | Cast::SExt => ints && from.bits() < to.bits(),
        Cast::FpTrunc => floats && from.bits() > to.bits(),
        Cast::FpExt => floats && from.bits() < to.bits(),
        Cast::FpToUi | Cast::FpToSi => from.is_float() && to.is_int(),
        Cast::UiToFp | Cast::SiToFp => from.is_int() && to.is_float(),
        Cast::PtrToInt => from_pointer && to.is_int() && from.bits() == to.bits(),
        Cast::IntToPtr => from.is_int() && to_pointer && from.bits() == to.bits(),
        Cast::AddrSpace => from_pointer && to_pointer,
    };
    kinds_fit && from.lanes() == to.lanes()
}

#[cfg(test)]
mod tests {
    use super::super::float::Arithmetic;
    use super::super::image::{Dimension, IMAGE, LevelChoice, SAMPLER_OR_BUFFER, Sample, TEXEL};
    use super::super::mma::{Wmma, WmmaFactors};
    use super::*;

    const I32: Type = Type::I32;
    const F32: Type = Type::F32;

    /// Verifies a kernel of one instruction.
    fn verdict(op: &Op, operands: &[Type], result: Type) -> Result<(), String> {
        let mut kernel = Function::new("k".into(), Vec::new());
        let b = Builder::new(&mut kernel, Function::ENTRY);
        b.push(op.clone(), result, &Vec::from_iter(operands.iter().map(|&ty| b.undefined(ty))));
        b.terminate(Terminator::Return);
        verify(&Module { functions: [kernel].into_iter().collect(), ..Module::default() })
    }

    #[test]
    fn any_change_to_a_signature_is_rejected() {
        let (level, dimension) = (LevelChoice::Given, Dimension::Plane);
        let how = Sample { dimension, level, has_offset: true, gather: None };
        let (line, sums) = (Type::F16.vector(16), F32.vector(8));
        let intrinsics: &[(_, &[Type], _)] = &[
            (Intrinsic::Min { signed: true }, &[I32, I32], I32),
            (Intrinsic::CarryingAdd, &[I32, I32], Type::pair(I32, Type::I1)),
            (Intrinsic::Ldexp, &[F32, I32], F32),
            (Intrinsic::IsClass { classes: 1 }, &[F32.vector(2)], Type::I1.vector(2)),
            (Intrinsic::IsShared, &[Type::ptr(Space::Flat)], Type::I1),
            (
                Intrinsic::Wmma { kind: Wmma { factors: WmmaFactors::F16, is_shared: false } },
                &[line, line, sums],
                sums,
            ),
            (Intrinsic::ImageStore { dimension }, &[TEXEL, I32, I32, IMAGE], Type::VOID),
            (
                Intrinsic::ImageSample { how },
                &[I32, F32, F32, F32, IMAGE, SAMPLER_OR_BUFFER],
                TEXEL,
            ),
            (Intrinsic::BlockBarrier, &[], Type::VOID),
        ];
        let fma = (Op::Arithmetic(Arithmetic::Fma, Rounding::Up), &[F32; 3][..], F32);
        let intrinsics =
            intrinsics.iter().map(|&(it, operands, ty)| (Op::Intrinsic(it), operands, ty));
        for (op, operands, result) in intrinsics.chain([fma]) {
            assert_eq!(verdict(&op, operands, result), Ok(()));
            assert!(verdict(&op, operands, Type::I8).is_err(), "{op:?} with another result");
            assert!(
                verdict(&op, &[operands, &[I32]].concat(), result).is_err(),
                "{op:?} with more"
            );
            for at in 0..operands.len() {
                let mut changed = operands.to_vec();
                changed[at] = Type::I8;
                assert!(verdict(&op, &changed, result).is_err(), "{op:?} with {changed:?}");
                changed.remove(at);
                assert!(verdict(&op, &changed, result).is_err(), "{op:?} with {changed:?}");
            }
        }
    }

    #[test]
    fn operands_that_agree_must_still_be_of_the_right_kind() {
        let cases: &[(_, &[Type], _)] = &[
            (Op::Intrinsic(Intrinsic::CountOnes), &[F32], F32),
            (Op::Intrinsic(Intrinsic::FAbs), &[I32], I32),
            (Op::Intrinsic(Intrinsic::NativeRcp), &[Type::F16], Type::F16),
            (Op::Intrinsic(Intrinsic::IntDot { bits: 16, signed: [true; 2] }), &[I32; 3], I32),
            (Op::Intrinsic(Intrinsic::WorkItemId { axis: 3 }), &[], I32),
            (Op::Arithmetic(Arithmetic::Add, Rounding::Nearest), &[I32; 2], I32),
            (Op::Arithmetic(Arithmetic::Add, Rounding::Zero), &[Type::F16; 2], Type::F16),
        ];
        for (op, operands, result) in cases {
            let error = verdict(op, operands, *result).expect_err(&format!("{op:?}"));
            assert!(error.contains("cannot take"), "{error}");
        }
    }
}
