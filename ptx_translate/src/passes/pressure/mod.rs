//! Estimates how many vector registers a function needs, a *stretch* at a time.
//!
//! A stretch is a part of a block whose instructions may come in any order that their operands
//! allow. Only its last may be an effect, or a load that takes long.

mod orders;
pub mod relieve;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Options;
use super::divergence::{Divergence, Uniformity};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Instruction, Intrinsic, Op, Space, Type, Value};

/// The registers to leave for what LLVM loads early, or keeps out of loops.
pub const SPARE_WORDS: u32 = 48;

/// For each instruction, the most words that its stretch needs at once, in a frugal order.
pub type Pressure = SecondaryMap<Value, u32>;

/// The most vector registers that a lane of this variant can have.
pub fn limit(options: &Options) -> u32 {
    /// As many as an instruction can name.
    const MOST: u32 = 256;
    let Options { target, variant, .. } = options;
    let waves = variant.block.max_threads().div_ceil(target.wave.lanes() * target.processor.simds);
    MOST.min(target.registers.per_simd / waves.max(variant.min_waves_per_simd.unwrap_or(1)).max(1))
}

pub fn measure(function: &Function, cfg: &Cfg, options: &Options) -> Pressure {
    let mut pressure = Pressure::new();
    visit(function, cfg, options, |_, _, stretch| {
        let (order, peak) = stretch.frugal_order();
        order.into_iter().for_each(|value| pressure[value] = peak);
    });
    pressure
}

struct Stretch<'a> {
    function: &'a Function,
    divergence: &'a Divergence,
    values: &'a [Value],
    live_after: &'a FxHashSet<Value>,
    words_after: u32,
}

impl Stretch<'_> {
    fn words(&self, value: Value) -> u32 {
        words(self.function, self.divergence, value)
    }

    /// The words that are live just before each value, if they come in this order.
    fn profile(&self, order: &[Value]) -> Vec<u32> {
        let (mut used, mut total) = (FxHashSet::default(), self.words_after);
        let mut profile = vec![0; order.len()];
        for (value, before) in order.iter().zip(&mut profile).rev() {
            if self.live_after.contains(value) || used.contains(value) {
                total -= self.words(*value);
            }
            let args = self.function[*value].args.iter();
            let last_uses = args.filter(|arg| !self.live_after.contains(arg) && used.insert(**arg));
            total += last_uses.map(|&arg| self.words(arg)).sum::<u32>();
            *before = total;
        }
        profile
    }

    fn peak(&self, order: &[Value]) -> u32 {
        self.profile(order).into_iter().fold(self.words_after, u32::max)
    }
}

/// How much of a computation's arithmetic an instruction is. The rest fetches operands.
fn work(op: &Op) -> u32 {
    match op {
        Op::Intrinsic(Intrinsic::Wmma { .. }) => 16,
        Op::Intrinsic(Intrinsic::Mfma { .. }) => 2,
        Op::Arithmetic(..) | Op::Intrinsic(Intrinsic::HalfDot | Intrinsic::IntDot { .. }) => 1,
        _ => 0,
    }
}

/// Predicates, and what a whole wave shares, are in scalar registers.
fn words(function: &Function, divergence: &Divergence, value: Value) -> u32 {
    match function[value].ty {
        Type::I1 => 0,
        _ if divergence.uniformity(value) == Uniformity::Wave => 0,
        ty => ty.bits().div_ceil(32),
    }
}

/// Collectives count as expanded, and so as no effects.
fn ends_stretch(function: &Function, value: Value) -> bool {
    let Instruction { op, args, .. } = &function[value];
    let is_far =
        || !matches!(function.space_behind(args[0]), Some(Space::Shared | Space::Constant));
    op.has_effects() && !matches!(op, Op::Collective(_))
        || op.accesses_memory() && is_far()
        || op.reads_texels()
}

/// Shows each stretch, with its block and its place there.
fn visit(
    function: &Function,
    cfg: &Cfg,
    options: &Options,
    mut look: impl FnMut(Block, usize, &Stretch),
) {
    let divergence = &Divergence::new(function, cfg, options);
    let words = |value| words(function, divergence, value);
    let at_ends = live_at_ends(function, cfg, |value| words(value) > 0);
    for &block in &cfg.order {
        let mut live = FxHashSet::from_iter(at_ends[block].iter().copied());
        let mut total: u32 = live.iter().map(|&value| words(value)).sum();
        let all = &function.blocks[block].values;
        let (mut start, after_phis) = (all.len(), &all[function.phis(block).count()..]);
        for values in after_phis.split_inclusive(|&value| ends_stretch(function, value)).rev() {
            start -= values.len();
            let stretch =
                Stretch { function, divergence, values, live_after: &live, words_after: total };
            look(block, start, &stretch);
            for &value in values.iter().rev() {
                total -= if live.remove(&value) { words(value) } else { 0 };
                let last_uses = function[value].args.iter().filter(|&&arg| live.insert(arg));
                total += last_uses.map(|&arg| words(arg)).sum::<u32>();
            }
        }
    }
}

/// For each block, those of the wanted values that are needed after it.
fn live_at_ends(
    function: &Function,
    cfg: &Cfg,
    is_wanted: impl Fn(Value) -> bool,
) -> SecondaryMap<Block, Vec<Value>> {
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    // The blocks at whose ends a use needs each value.
    let mut needs = SecondaryMap::<Value, SmallVec<[Block; 2]>>::new();
    for &block in &cfg.order {
        for &value in &function.blocks[block].values {
            homes[value] = Some(block);
            let Instruction { op, args, .. } = &function[value];
            for (at, &arg) in args.iter().enumerate().filter(|(_, arg)| is_wanted(**arg)) {
                match op {
                    Op::Phi(sources) => needs[arg].push(sources[at]),
                    _ if homes[arg] == Some(block) => {}
                    _ => needs[arg].extend(cfg.predecessors[block].iter().copied()),
                }
            }
        }
    }
    let mut live = SecondaryMap::<Block, Vec<Value>>::new();
    for (value, pending) in needs.iter_mut() {
        while let Some(block) = pending.pop() {
            if live[block].last() != Some(&value) {
                live[block].push(value);
                if homes[value] != Some(block) {
                    pending.extend(cfg.predecessors[block].iter().copied());
                }
            }
        }
    }
    live
}
