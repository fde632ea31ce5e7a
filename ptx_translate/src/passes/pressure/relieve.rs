//! Reorders the stretches that are short of registers, where that saves many.
//!
//! LLVM's scheduler only makes local choices. Programs that were written for NVIDIA's fragments load
//! all of one tile first, and its rows take several times the registers here.
//!
//! The new order is then cut into pieces that LLVM schedules apart. It would otherwise start loads
//! early until the registers ran out, and then fall back on this order, which hides no latency.

use rustc_hash::FxHashMap;

use super::{SPARE_WORDS, Stretch, limit, visit, work};
use crate::ir::cfg::Cfg;
use crate::ir::{Function, Instruction, Intrinsic, Op, Replacements, Type, Value};
use crate::passes::Options;

/// A smaller gain is within the estimate's error.
const LEAST_GAIN: u32 = 32;
/// A piece has from once to twice this much [`work`], beside which the wait at its start is short.
const PIECE: u32 = 256;

pub fn run(function: &mut Function, options: &Options) {
    if !function.blocks.values().any(|block| is_long(function, &block.values)) {
        return;
    }
    merge_repeats(function);
    let mut changes = Vec::new();
    visit(function, &Cfg::new(function), options, |block, start, stretch| {
        let written = stretch.peak(stretch.values);
        // With little to spare, LLVM hides no latency even if it spills nothing.
        if written + 2 * SPARE_WORDS > limit(options) && is_long(function, stretch.values) {
            let (order, peak) = stretch.frugal_order();
            if peak + LEAST_GAIN <= written {
                changes.push((block, start, stretch.cuts(&order), order));
            }
        }
    });
    // A block's later stretches come first, so the places of the earlier ones still hold.
    for (block, start, cuts, order) in changes {
        let mut pieces = order.clone();
        for cut in cuts.into_iter().rev() {
            let apart = Instruction::new(Op::Intrinsic(Intrinsic::ScheduleApart), Type::VOID, &[]);
            pieces.insert(cut, function.values.push(apart));
        }
        function.blocks[block].values.splice(start..start + order.len(), pieces);
    }
}

fn is_long(function: &Function, values: &[Value]) -> bool {
    values.iter().map(|&value| work(&function[value].op)).sum::<u32>() >= PIECE / 2
}

/// Computes a value only once between two effects. LLVM will, and then keeps it from one use to the next.
fn merge_repeats(function: &mut Function) {
    let mut replacements = Replacements::default();
    for block in function.blocks.values() {
        let mut known = FxHashMap::default();
        for &value in &block.values {
            let mut instruction = function[value].clone();
            // A load of a texel counts as pure, though a store may change it.
            if instruction.op.has_effects() {
                known = FxHashMap::default();
            } else if instruction.op.is_pure() || instruction.op == Op::ReadLane {
                instruction.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
                let first = *known.entry(instruction).or_insert(value);
                if first != value {
                    replacements.insert(value, first);
                }
            }
        }
    }
    function.replace(&replacements);
}

impl Stretch<'_> {
    /// Where to cut an order into pieces: at the places where least is live.
    fn cuts(&self, order: &[Value]) -> Vec<usize> {
        let (profile, mut done) = (self.profile(order), vec![0]);
        for (at, &value) in order.iter().enumerate() {
            done.push(done[at] + work(&self.function[value].op));
        }
        let reaching = |work: u32| done.partition_point(|&so_far| so_far < work);
        let last = reaching(done[order.len()].saturating_sub(PIECE / 2));
        let next = |&at: &usize| {
            let places = reaching(done[at] + PIECE)..reaching(done[at] + 2 * PIECE).min(last);
            places.min_by_key(|&place| profile[place])
        };
        std::iter::successors(Some(0), next).skip(1).collect()
    }
}
