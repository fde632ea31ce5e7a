//! Keeps known values from costing a flush.
//!
//! In a kernel that runs in the flushing mode, `x * 1` flushes `x`, and LLVM would drop the product.
//! The `subnormals` pass minds the constants that are written in the PTX. A known integer can give
//! others: by being converted, or by deciding a branch.

use cranelift_entity::EntitySet;

use crate::ir::float::{Arithmetic, Rounding, Subnormals};
use crate::ir::{Binary, Cast, Function, Instruction, Intrinsic, Op, Space, Type, Value, cfg};

pub fn keep(function: &mut Function) {
    let varying = never_constant(function);
    let is_at_risk = |&value: &Value| {
        let Instruction { op, args, ty, subnormals, .. } = &function[value];
        let operands = match op {
            Op::Arithmetic(Arithmetic::Fma, Rounding::Nearest) => &args[..2],
            Op::Arithmetic(_, Rounding::Nearest) | Op::Binary(Binary::FDiv) => &args[..],
            _ => &[],
        };
        *ty == Type::F32
            && *subnormals != Subnormals::Keep
            && operands.iter().any(|&it| !varying.contains(it) && function.constant(it).is_none())
    };
    let mut at_risk = EntitySet::new();
    at_risk.extend(function.placed().filter(is_at_risk));
    // LLVM drops this again where the operation stays.
    function.rewrite(|b, value, old| {
        let flushed = || b.intrinsic(Intrinsic::Canonicalize, &[b.append(old.clone())]);
        at_risk.contains(value).then(flushed)
    });
}

/// One walk is enough: what comes round a loop is not yet in the set, which is the safe answer.
fn never_constant(function: &Function) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    for block in cfg::reverse_postorder(function) {
        for &value in &function.blocks[block].values {
            let Instruction { op, args, ty, .. } = &function[value];
            let varies = |arg: &Value| found.contains(*arg);
            let is_varying = match op {
                // This includes the parameters, since one that gives a float's bits is never known.
                Op::Load(_) => function[args[0]].ty.space() != Some(Space::Private),
                Op::Cast(Cast::UiToFp | Cast::SiToFp) => false,
                Op::Select => args[1..].iter().all(varies),
                Op::Phi(_) | Op::Insert(_) | Op::Cast(_) | Op::Extract(_) | Op::Freeze => {
                    args.iter().all(varies)
                }
                // A product with a known 0 is a constant, whatever the other integer is.
                _ if op.is_pure() => ty.is_float() && args.iter().any(varies),
                _ => true,
            };
            if is_varying {
                found.insert(value);
            }
        }
    }
    found
}
