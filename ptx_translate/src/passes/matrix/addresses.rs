//! What one lane can know of the shared addresses that the others of its warp have.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::control::Control;
use crate::ir::mma::QUAD;
use crate::ir::{Binary, Builder, Cast, Function, Input, Instruction, Op, Type, Value};
use crate::passes::per_thread::PerThread;
use crate::passes::range::known_zeros;
use crate::passes::terms::Terms;
use crate::target::WARP_SIZE;

const DEPTH_LIMIT: u32 = 24;

pub struct Addresses<'c> {
    control: &'c Control,
    tables: FxHashMap<Value, Option<Rc<[u32]>>>,
    steps: FxHashMap<Value, Option<u32>>,
}

impl<'c> Addresses<'c> {
    pub fn new(control: &'c Control) -> Self {
        Self { control, tables: FxHashMap::default(), steps: FxHashMap::default() }
    }

    /// The varying part of the address that `lane` has. The whole warp is running.
    ///
    /// It is computed again where that is possible, since LLVM takes arithmetic out of loops and
    /// never a move between lanes.
    pub fn in_lane(&self, b: &Builder, address: &Terms, lane: Value) -> Value {
        let (mut computed, mut asked) = (Terms::default(), Terms::default());
        let mut known = FxHashMap::default();
        for &term in &address.varying {
            match self.compute(b, term, lane, &mut known, 0) {
                Some(value) => computed.varying.push(value),
                None => asked.varying.push(term),
            }
        }
        if !asked.varying.is_empty() {
            computed.varying.push(b.read_lane(asked.varying_sum(b), lane));
        }
        computed.varying_sum(b)
    }

    fn compute(
        &self,
        b: &Builder,
        value: Value,
        lane: Value,
        known: &mut FxHashMap<Value, Value>,
        depth: u32,
    ) -> Option<Value> {
        if self.is_uniform(&b.function(), value) {
            return Some(value);
        }
        if let Some(&known) = known.get(&value) {
            return Some(known);
        }
        let mut instruction = b.definition(value);
        let computed = match instruction.op {
            Op::Input(Input::Lane) => lane,
            Op::Input(Input::ThreadId(0)) if self.control.shape.rows_are_whole_warps() => {
                b.or(b.and(value, !(WARP_SIZE - 1)), lane)
            }
            Op::Input(_) => return None,
            _ if instruction.op.is_pure() && depth < DEPTH_LIMIT => {
                for arg in &mut instruction.args {
                    *arg = self.compute(b, *arg, lane, known, depth + 1)?;
                }
                b.append(instruction)
            }
            _ => return None,
        };
        known.insert(value, computed);
        Some(computed)
    }

    /// By how much the address of each of the eight lanes from `to` exceeds that of the same one of
    /// the eight from `from`, if that is a constant.
    pub fn distance(&mut self, f: &Function, address: &Terms, from: u32, to: u32) -> Option<u32> {
        address.varying.iter().try_fold(0u32, |sum, &term| {
            if self.is_uniform(f, term) {
                return Some(sum);
            }
            let table = self.table(f, term)?;
            let warps = table.chunks(WARP_SIZE as usize);
            let pairs =
                warps.flat_map(|it| it[from as usize..].iter().zip(&it[to as usize..]).take(8));
            Some(sum.wrapping_add(common_difference(pairs)?))
        })
    }

    /// Whether the first lane of every quad has a multiple of 16 as this address.
    pub fn starts_aligned(&mut self, function: &Function, address: &Terms) -> bool {
        let starts_are =
            |table: Rc<[u32]>| table.iter().step_by(QUAD as usize).all(|it| it % 16 == 0);
        address.constant.is_multiple_of(16)
            && address.varying.iter().all(|&term| {
                matches!(function[term].op, Op::Shared(_))
                    || known_zeros(function, term) >= 4
                    || self.table(function, term).is_some_and(starts_are)
            })
    }

    /// By how much an address grows from each lane of a quad to the next, if that is a constant.
    pub fn step(&mut self, function: &Function, address: Value) -> Option<u32> {
        self.find_step(function, address, 0)
    }

    fn find_step(&mut self, f: &Function, value: Value, depth: u32) -> Option<u32> {
        if self.is_uniform(f, value) {
            return Some(0);
        }
        if let Some(&known) = self.steps.get(&value) {
            return known;
        }
        let Instruction { op, args, ty, .. } = &f[value];
        let mut of = |index: usize| self.find_step(f, args[index], depth + 1);
        let factor = || f.constant(args[1]).map(|it| it as u32);
        let mut from_operands = || match op {
            _ if depth >= DEPTH_LIMIT || !op.is_pure() || args.is_empty() => None,
            _ if (0..args.len()).all(|index| of(index) == Some(0)) => Some(0),
            _ if ty.bits() != 32 || ty.is_vector() || f[args[0]].ty.bits() != 32 => None,
            Op::Binary(Binary::Add) => Some(of(0)?.wrapping_add(of(1)?)),
            Op::Binary(Binary::Sub) => Some(of(0)?.wrapping_sub(of(1)?)),
            Op::Binary(Binary::Mul) => Some(of(0)?.wrapping_mul(factor()?)),
            Op::Binary(Binary::Shl) => of(0)?.checked_shl(factor()?),
            Op::Offset(scale) => Some(of(0)?.wrapping_add(of(1)?.wrapping_mul(*scale))),
            Op::Cast(Cast::IntToPtr | Cast::PtrToInt) => of(0),
            _ => None,
        };
        let step = from_operands().or_else(|| {
            let table = self.table(f, value)?;
            common_difference(table.chunks(QUAD as usize).flat_map(|it| it.iter().zip(&it[1..])))
        });
        self.steps.insert(value, step);
        step
    }

    fn is_uniform(&self, function: &Function, value: Value) -> bool {
        function[value].op.is_floating() || self.control.uniform.contains(value)
    }

    /// What a 32-bit integer is in the threads of whole warps.
    fn table(&mut self, function: &Function, value: Value) -> Option<Rc<[u32]>> {
        let evaluate = || {
            (function[value].ty == Type::I32).then_some(())?;
            let values = PerThread::new(function, self.control.shape).values(value)?;
            let threads = values.len().max(WARP_SIZE as usize);
            Some(values.into_iter().cycle().take(threads).map(|it| it as u32).collect())
        };
        self.tables.entry(value).or_insert_with(evaluate).clone()
    }
}

fn common_difference<'a>(pairs: impl Iterator<Item = (&'a u32, &'a u32)>) -> Option<u32> {
    let mut differences = pairs.map(|(from, to)| to.wrapping_sub(*from));
    let first = differences.next()?;
    differences.all(|difference| difference == first).then_some(first)
}
