//! Estimates how many vector registers a function needs between each two of its effects.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Options;
use super::divergence::{Divergence, Uniformity};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Instruction, Intrinsic, Op, Type, Value};

/// For each instruction, the most words that are live at once in its *stretch*: the instructions
/// since the last effect or the block's start, up to the next effect or the block's end.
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
    let divergence = Divergence::new(function, cfg, options);
    // Predicates, and what a whole wave shares, are in scalar registers.
    let words = |value: Value| match function[value].ty {
        Type::I1 => 0,
        _ if divergence.uniformity(value) == Uniformity::Wave => 0,
        ty => ty.bits().div_ceil(32),
    };
    let (at_ends, mut pressure) =
        (live_at_ends(function, cfg, |it| words(it) > 0), Pressure::new());
    for &block in &cfg.order {
        let mut live = FxHashSet::from_iter(at_ends[block].iter().copied());
        let mut total: u32 = live.iter().map(|&value| words(value)).sum();
        let values = &function.blocks[block].values;
        for stretch in values.split_inclusive(|&it| ends_stretch(&function[it].op)).rev() {
            let mut most = total;
            for value in frugal_order(function, stretch).into_iter().rev() {
                total -= if live.remove(&value) { words(value) } else { 0 };
                let first_seen = function[value].args.iter().filter(|&&arg| live.insert(arg));
                total += first_seen.map(|&arg| words(arg)).sum::<u32>();
                most = most.max(total);
            }
            stretch.iter().for_each(|&value| pressure[value] = most);
        }
    }
    pressure
}

/// LLVM moves loads past collectives, once they have been expanded.
fn ends_stretch(op: &Op) -> bool {
    op.has_effects() && !matches!(op, Op::Collective(_))
}

/// A stretch without its phis, and with operands fetched only when arithmetic needs them. LLVM comes
/// near to that order when registers are short.
fn frugal_order(function: &Function, stretch: &[Value]) -> Vec<Value> {
    let computes = |value: &Value| match function[*value].op {
        Op::Arithmetic(..) => true,
        Op::Intrinsic(it) => {
            matches!(it, Intrinsic::Wmma { .. } | Intrinsic::HalfDot | Intrinsic::IntDot { .. })
        }
        _ => false,
    };
    let is_phi = |value: &Value| matches!(function[*value].op, Op::Phi(_));
    let mut waiting = FxHashSet::from_iter(stretch.iter().copied().filter(|it| !is_phi(it)));
    let mut order = Vec::new();
    for &root in stretch.iter().filter(|it| computes(it)).chain(stretch) {
        let mut pending = vec![(root, false)];
        while let Some((value, has_operands)) = pending.pop() {
            if has_operands {
                order.push(value);
            } else if waiting.remove(&value) {
                pending.push((value, true));
                pending.extend(function[value].args.iter().map(|&arg| (arg, false)));
            }
        }
    }
    order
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
