//! Joins a product of depth 8 to the one that adds to it, since WMMA has a depth of 16.
//!
//! WMMA's sums are inexact, and zeros that pad a product can move them. So this is no optional
//! pass: every variant of a kernel must join the same products.

use super::{contains, uncast, wmma_for};
use crate::ir::mma::{Product, WmmaFactors};
use crate::ir::{Function, Instruction, Op, Type, Users, Value};
use crate::passes::{dead_code, simplify};
use crate::target::Matrices;

pub fn run(function: &mut Function, matrices: Matrices) {
    if !contains(function, |op| matches!(op, Op::Mma { .. })) {
        return;
    }
    let users = function.users();
    function.rewrite(|b, _, instruction| {
        let second = shallow(instruction, matrices)?;
        let earlier = only_addend(&b.function(), &users, &second.c)?;
        let mut both = shallow(&b.definition(earlier), matrices)?;
        (both.factors == second.factors).then_some(())?;
        let lines = both.a.iter_mut().chain(&mut both.b);
        lines.zip(second.a.iter().chain(&second.b)).for_each(|(line, rest)| line.extend(rest));
        Some(b.vector(&b.mma(&both)))
    });
    simplify::run(function);
    dead_code::run(function);
}

/// A product that fills half of a WMMA. Sums in f16 are rounded after each product, so they stay apart.
fn shallow(instruction: &Instruction, matrices: Matrices) -> Option<Product> {
    let Op::Mma { factors, tiles } = instruction.op else { return None };
    let product = Product::of(factors, tiles, &instruction.args);
    let fits = matches!(wmma_for(factors, matrices)?.factors, WmmaFactors::F16 | WmmaFactors::Bf16)
        && instruction.ty.element() == Type::F32;
    (fits && product.a[0].len() == 1).then_some(product)
}

/// The vector of which `sums` are the elements, if nothing else uses it.
fn only_addend(function: &Function, users: &Users, sums: &[Value]) -> Option<Value> {
    let whole = *function[uncast(function, sums[0])].args.first()?;
    let is_part = |(&sum, at)| {
        let part = uncast(function, sum);
        function[part].op == Op::Extract(at)
            && function[part].args[0] == whole
            && [sum, part].iter().all(|&it| users[it].len() == 1)
    };
    let is_all =
        function[whole].ty.lanes() as usize == sums.len() && users[whole].len() == sums.len();
    (is_all && sums.iter().zip(0..).all(is_part)).then_some(whole)
}
