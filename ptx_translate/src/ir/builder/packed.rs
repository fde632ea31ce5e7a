//! Builds arithmetic on the small integers that are packed in a word.

use crate::ir::*;

impl Builder<'_> {
    /// The fields of a word, lowest first, each extended to 32 bits.
    pub fn fields(&self, word: Value, bits: u32, signed: bool) -> Vec<Value> {
        let field = |at| self.trunc(self.lshr(word, at * bits), Type::int(bits));
        (0..32 / bits).map(|at| self.resize(field(at), Type::I32, signed)).collect()
    }

    /// Adds the products of corresponding integers to `start`.
    pub fn sum_of_products(&self, a: &[Value], b: &[Value], start: Value) -> Value {
        a.iter().zip(b).fold(start, |sum, (&a, &b)| self.add(sum, self.mul(a, b)))
    }
}
