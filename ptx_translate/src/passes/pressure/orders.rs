//! Orders of a stretch that may need fewer registers than the one in which it was written.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Stretch, ends_stretch, work};
use crate::ir::float::Arithmetic;
use crate::ir::{Instruction, Op, Value};

impl Stretch<'_> {
    /// The best of the orders below, and its peak.
    pub fn frugal_order(&self) -> (Vec<Value>, u32) {
        let late = self.fetching_late();
        let rounds = [false, true].map(|with_new_sums| self.in_rounds(&late, with_new_sums));
        let mut best = (self.peak(&late), late);
        for order in rounds {
            let peak = self.peak(&order);
            if peak < best.0 {
                best = (peak, order);
            }
        }
        (best.1, best.0)
    }

    /// The arithmetic as it was written, with each operand fetched only when that needs it.
    fn fetching_late(&self) -> Vec<Value> {
        let function = self.function;
        let computes = |value: &&Value| work(&function[**value].op) > 0;
        let mut waiting = FxHashSet::from_iter(self.values.iter().copied());
        let (mut order, mut pending) = (Vec::new(), Vec::new());
        for &root in self.values.iter().filter(computes).chain(self.values) {
            pending.push((root, false));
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

    /// Every accumulator's first update, then every second one, and so on, each after what it needs.
    /// In a product of tiles, the updates of one round share their operands. The accumulators are
    /// values from before the stretch and, `with_new_sums`, float sums that start at a constant.
    fn in_rounds(&self, order: &[Value], with_new_sums: bool) -> Vec<Value> {
        let function = self.function;
        let mut uses = FxHashMap::<Value, u32>::default();
        for &arg in order.iter().flat_map(|&value| &function[value].args) {
            *uses.entry(arg).or_default() += 1;
        }
        // An update takes over the registers of a value from before the stretch, or of an update.
        const NO_UPDATE: u32 = u32::MAX;
        let mut turns = FxHashMap::<Value, (u32, usize)>::default();
        for (at, &value) in order.iter().enumerate() {
            let is_taken_over = |arg: &&Value| {
                uses[*arg] == 1
                    && !self.live_after.contains(*arg)
                    && (1..=self.words(**arg)).contains(&self.words(value))
            };
            let rounds = function[value].args.iter().filter(is_taken_over);
            let rounds = rounds.map(|arg| turns.get(arg).map_or(0, |turn| turn.0));
            let round = rounds.filter(|&round| round != NO_UPDATE).max();
            let Instruction { op, args, .. } = &function[value];
            let starts_sum = with_new_sums
                && matches!(op, Op::Arithmetic(Arithmetic::Fma, _))
                && function.constant(args[2]).is_some();
            let round = round.or(starts_sum.then_some(0));
            let round = round.filter(|_| !ends_stretch(function, value));
            turns.insert(value, (round.map_or(NO_UPDATE, |round| round + 1), at));
        }
        for value in order.iter().rev() {
            let turn = turns[value];
            for arg in &function[*value].args {
                turns.entry(*arg).and_modify(|own| *own = turn.min(*own));
            }
        }
        let mut order = order.to_vec();
        order.sort_by_cached_key(|value| turns[value]);
        order
    }
}
