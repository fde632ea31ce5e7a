//! Where a lane keeps a region's variables while other lanes run.
//!
//! The lanes of a wave may be at any station of a region, so whatever one of them keeps takes a
//! register throughout. Variables that are never live at the same station therefore share a slot,
//! and a region needs about as many as its busiest station.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Function, Variable};
use crate::passes::liveness::Liveness;

pub struct Slots<'a> {
    live: &'a Liveness,
    homes: FxHashMap<Variable, Variable>,
    pub all: Vec<Variable>,
}

impl<'a> Slots<'a> {
    /// Only the variables that are `changing` in the region need slots.
    pub fn new(
        function: &mut Function,
        live: &'a Liveness,
        changing: &EntitySet<Variable>,
        stations: impl Iterator<Item = Block>,
    ) -> Self {
        let (mut in_order, mut lives) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for station in stations {
            for &variable in live[station].iter().filter(|&&it| changing.contains(it)) {
                in_order.extend((!lives.contains_key(&variable)).then_some(variable));
                lives.entry(variable).or_default().push(station);
            }
        }
        let mut slots: Vec<(Variable, EntitySet<Block>)> = Vec::new();
        let mut homes = FxHashMap::default();
        for variable in in_order {
            let (ty, life) = (function.variables[variable], &lives[&variable]);
            let ty = if ty.is_float() && !ty.is_vector() { ty.as_int() } else { ty };
            let free = slots.iter().position(|(slot, taken)| {
                function.variables[*slot] == ty && !life.iter().any(|&at| taken.contains(at))
            });
            let index = free.unwrap_or_else(|| {
                slots.push((function.variables.push(ty), EntitySet::new()));
                slots.len() - 1
            });
            slots[index].1.extend(life.iter().copied());
            homes.insert(variable, slots[index].0);
        }
        Slots { live, homes, all: slots.into_iter().map(|(slot, _)| slot).collect() }
    }

    /// Puts away those of a station's variables that are `wanted`.
    pub fn save(&self, b: &Builder, station: Block, wanted: impl Fn(Variable) -> bool) {
        self.at(station, wanted).for_each(|(variable, slot)| copy(b, variable, slot));
    }

    pub fn restore(&self, b: &Builder, station: Block, wanted: impl Fn(Variable) -> bool) {
        self.at(station, wanted).for_each(|(variable, slot)| copy(b, slot, variable));
    }

    fn at(
        &self,
        station: Block,
        wanted: impl Fn(Variable) -> bool,
    ) -> impl Iterator<Item = (Variable, Variable)> {
        let variables = self.live[station].iter().filter(move |&&variable| wanted(variable));
        variables.filter_map(|&variable| Some((variable, *self.homes.get(&variable)?)))
    }
}

fn copy(b: &Builder, from: Variable, to: Variable) {
    let ty = b.function().variables[to];
    b.set(to, b.bitcast(b.get(from), ty));
}
