//! Fuses float multiplies into the adds that use them, as NVIDIA's assembler does.
//!
//! A product is fused if neither it nor any add has a rounding modifier, `.ftz` agrees, and it has
//! no other use, negations aside. Of two such products in one add, the first is fused. LLVM's own
//! contraction would also fuse a product that has other uses, and so give other results.

use cranelift_entity::SecondaryMap;

use crate::ir::float::{Arithmetic, Subnormals};
use crate::ir::{Flags, Function, Instruction, Op, Users, Value};

pub fn run(function: &mut Function) {
    let is_product = |value: &Value| contractible(&function[*value]) == Some(Arithmetic::Mul);
    let products: Vec<_> = function.placed().filter(is_product).collect();
    if products.is_empty() {
        return;
    }
    let users = function.users();
    let mut fusable = SecondaryMap::<Value, bool>::new();
    for product in products {
        let ftz = flushes(&function[product]);
        fusable[product] = is_only_added(function, &users, product, ftz);
    }

    function.rewrite(|b, _, sum| {
        let subtracts = match contractible(sum)? {
            Arithmetic::Add => false,
            Arithmetic::Sub => true,
            Arithmetic::Mul | Arithmetic::Fma => return None,
        };
        let (side, (product, negated)) = (0..2)
            .map(|side| (side, without_negations(&b.function(), sum.args[side])))
            .find(|(_, (product, _))| fusable[*product])?;
        let factors = b.definition(product).args;
        let negate_if = |negate, value| if negate { b.fneg(value) } else { value };
        let factor = negate_if(negated != (subtracts && side == 1), factors[0]);
        let addend = negate_if(subtracts && side == 0, sum.args[1 - side]);
        Some(b.with_subnormals(b.fma(factor, factors[1], addend), sum.subnormals))
    });
}

/// The operation, if it is one that may be fused.
fn contractible(instruction: &Instruction) -> Option<Arithmetic> {
    let Op::Arithmetic(operation, _) = instruction.op else { return None };
    instruction.flags.contains(Flags::CONTRACT).then_some(operation)
}

fn flushes(instruction: &Instruction) -> bool {
    instruction.subnormals == Subnormals::Flush
}

fn is_only_added(function: &Function, users: &Users, product: Value, ftz: bool) -> bool {
    let mut pending = vec![product];
    while let Some(value) = pending.pop() {
        for &user in &users[value] {
            let instruction = &function[user];
            if instruction.op == Op::FNeg && (ftz || !flushes(instruction)) {
                pending.push(user);
                continue;
            }
            let adds = matches!(contractible(instruction), Some(Arithmetic::Add | Arithmetic::Sub));
            let doubles = instruction.args.iter().all(|&arg| arg == value);
            if !adds || doubles || flushes(instruction) != ftz {
                return false;
            }
        }
    }
    true
}

/// The value under any negations, and whether their number is odd.
fn without_negations(function: &Function, mut value: Value) -> (Value, bool) {
    let mut negated = false;
    while function[value].op == Op::FNeg {
        (value, negated) = (function[value].args[0], !negated);
    }
    (value, negated)
}
