//! Fuses float multiplies into the adds that use them, as NVIDIA's assembler does.
//!
//! A product is fused if neither it nor any add has a rounding modifier, `.ftz` agrees, and it has
//! no other use, negations aside. Of two such products in one add, the first is fused. LLVM's own
//! contraction would also fuse a product that has other uses, and so give other results.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::{Binary, Flags, Function, Op, Value};

type Users = SecondaryMap<Value, SmallVec<[Value; 2]>>;

pub fn run(function: &mut Function) {
    let is_product = |value: &Value| {
        let Flagged { op, contract, .. } = Flagged::of(function, *value);
        contract && op == Some(Binary::FMul)
    };
    let products: Vec<_> = function.placed().filter(is_product).collect();
    if products.is_empty() {
        return;
    }
    let users = function.users();
    let mut fusable = SecondaryMap::<Value, bool>::new();
    for product in products {
        let ftz = Flagged::of(function, product).ftz;
        fusable[product] = is_only_added(function, &users, product, ftz);
    }

    function.rewrite(|b, _, sum| {
        let subtracts = sum.op == Op::Binary(Binary::FSub);
        if !subtracts && sum.op != Op::Binary(Binary::FAdd) {
            return None;
        }
        let (side, (product, negated)) = (0..2)
            .map(|side| (side, without_negations(&b.function(), sum.args[side])))
            .find(|(_, (product, _))| fusable[*product])?;
        let factors = b.definition(product).args;
        let negate_if = |negate, value| if negate { b.fneg(value) } else { value };
        let factor = negate_if(negated != (subtracts && side == 1), factors[0]);
        let addend = negate_if(subtracts && side == 0, sum.args[1 - side]);
        Some(b.flagged(b.fma(factor, factors[1], addend), sum.flags))
    });
}

/// What this pass needs to know of an instruction.
struct Flagged {
    op: Option<Binary>,
    contract: bool,
    ftz: bool,
}

impl Flagged {
    fn of(function: &Function, value: Value) -> Self {
        let instruction = &function[value];
        Flagged {
            op: if let Op::Binary(op) = instruction.op { Some(op) } else { None },
            contract: instruction.flags.contains(Flags::CONTRACT),
            ftz: instruction.flags.contains(Flags::FTZ),
        }
    }
}

fn is_only_added(function: &Function, users: &Users, product: Value, ftz: bool) -> bool {
    let mut pending = vec![product];
    while let Some(value) = pending.pop() {
        for &user in &users[value] {
            let flagged = Flagged::of(function, user);
            if function[user].op == Op::FNeg && (ftz || !flagged.ftz) {
                pending.push(user);
                continue;
            }
            let adds = matches!(flagged.op, Some(Binary::FAdd | Binary::FSub));
            let doubles = function[user].args.iter().all(|&arg| arg == value);
            if !adds || doubles || !flagged.contract || flagged.ftz != ftz {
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
