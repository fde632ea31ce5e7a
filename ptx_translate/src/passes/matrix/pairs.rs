//! Joins two products that share A into one, since an `mma` has 8 columns and WMMA has 16.
//!
//! The first waits for the second, and the arithmetic on its result waits with it. It goes alone
//! after all if anything else needs that result first.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::{contains, mfma, uncast, wmma_for};
use crate::ir::mma::{Factors, Product};
use crate::ir::{Builder, Function, Op, Replacements, Type, Value};
use crate::passes::simplify;
use crate::target::Matrices;

/// A product waits for at most this many others, since its operands keep their registers meanwhile.
const WINDOW: usize = 16;

pub fn run(function: &mut Function, matrices: Matrices) {
    if !matrices.exist() || !contains(function, |op| matches!(op, Op::Mma { .. })) {
        return;
    }
    let mut replacements = Replacements::default();
    let mut is_held = EntitySet::new();
    for block in function.blocks.keys() {
        let values = std::mem::take(&mut function.blocks[block].values);
        let partners = partners(function, &values, matrices);
        let b = Builder::new(function, block);
        let mut queue = Queue { b: &b, held: Vec::new(), is_held: &mut is_held };
        let mut awaited = FxHashMap::default();
        for value in values {
            let instruction = b.definition(value);
            if instruction.op.is_pure() && queue.holds_any(&instruction.args) {
                queue.hold(value);
                continue;
            }
            if !matches!(instruction.op, Op::Phi(_)) {
                queue.release(&instruction.args);
            }
            if let Some(first) = awaited.remove(&value).filter(|&it| queue.holds_any(&[it])) {
                join(&b, [first, value], &mut replacements);
                queue.withdraw(first);
            } else if let Some(&partner) = partners.get(&value) {
                awaited.insert(partner, value);
                queue.hold(value);
            } else {
                place(&b, value);
            }
        }
        queue.release(&queue.held.clone());
    }
    function.replace(&replacements);
    simplify::run(function);
}

fn product(function: &Function, value: Value) -> Option<Product> {
    let Op::Mma { factors, tiles: 1 } = function[value].op else { return None };
    Some(Product::of(factors, 1, &function[value].args))
}

/// For each product, the next one with the same A.
fn partners(function: &Function, values: &[Value], matrices: Matrices) -> FxHashMap<Value, Value> {
    let mut latest = FxHashMap::<(Factors, Type, Vec<Value>), (usize, Value)>::default();
    let mut partners = FxHashMap::default();
    let products = values.iter().filter_map(|&value| Some((value, product(function, value)?)));
    for (at, (value, Product { factors, a, .. })) in products.enumerate() {
        let a = a.concat().into_iter().map(|word| uncast(function, word)).collect();
        if let Some((earlier_at, earlier)) =
            latest.insert((factors, function[value].ty, a), (at, value))
            && at - earlier_at <= WINDOW
            && (wmma_for(factors, matrices).is_some()
                || mfma::for_factors(factors, matrices).is_some())
        {
            partners.insert(earlier, value);
        }
    }
    partners
}

fn join(b: &Builder, mut pair: [Value; 2], replacements: &mut Replacements) {
    let read = |value| product(&b.function(), value);
    // In whichever order a program takes two tiles of B, they make the same operand.
    pair.sort_by_key(|&value| read(value).map(|it| uncast(&b.function(), it.b[0][0])));
    let [Some(mut both), Some(second)] = pair.map(read) else { return };
    both.b.extend(second.b);
    both.c.extend(second.c);
    for (old, d) in pair.into_iter().zip(b.mma(&both).chunks(4)) {
        replacements.insert(old, b.vector(d));
    }
}

fn place(b: &Builder, value: Value) {
    b.function_mut().blocks[b.current_block()].values.push(value);
}

/// The instructions that have been passed over, in their order.
struct Queue<'a, 'f> {
    b: &'a Builder<'f>,
    held: Vec<Value>,
    is_held: &'a mut EntitySet<Value>,
}

impl Queue<'_, '_> {
    fn holds_any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.is_held.contains(value))
    }

    fn hold(&mut self, value: Value) {
        self.held.push(value);
        self.is_held.insert(value);
    }

    /// Places `values`, and all that they depend on.
    fn release(&mut self, values: &[Value]) {
        if !self.holds_any(values) {
            return;
        }
        let mut pending = values.to_vec();
        while let Some(value) = pending.pop() {
            if self.is_held.remove(value) {
                pending.extend(&self.b.function()[value].args);
            }
        }
        self.place_ready();
    }

    /// Forgets a product that has been joined to another.
    fn withdraw(&mut self, product: Value) {
        self.held.retain(|&value| value != product);
        self.is_held.remove(product);
        self.place_ready();
    }

    fn place_ready(&mut self) {
        for value in std::mem::take(&mut self.held) {
            let instruction = self.b.definition(value);
            let waits = !instruction.op.is_pure() || self.holds_any(&instruction.args);
            if waits && self.is_held.contains(value) {
                self.held.push(value);
            } else {
                self.is_held.remove(value);
                place(self.b, value);
            }
        }
    }
}
