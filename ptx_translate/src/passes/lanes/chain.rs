//! Rebuilds a region as a chain of segments, in which each lane has a place of its own.
//!
//! The wave passes along the chain, and runs each segment for the lanes whose place it is. Segments
//! are in the program's order, with its loops round them, so lanes that need not wait cross the region
//! in one pass, in lockstep. A loop that may be waiting is left when its patience runs out. Each pass
//! ends in the rendezvous of the region's meetings, and passes are repeated until every lane is bound
//! for an exit.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::ops;
use super::region::{Link, Region, collect_starts};
use super::slots::Slots;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Builder, Collective, Function, Op, Rmw, Terminator, Type, Value, Variable};
use crate::passes::liveness::Liveness;
use crate::passes::rejoin::pin;

/// `cfg` is the function's graph from before any region was built.
pub fn build(region: &Region, function: &mut Function, cfg: &Cfg, live: &Liveness) {
    let mut changing = EntitySet::new();
    changing.extend(region.changing_variables(function));
    let slots = Slots::new(function, live, &changing, region.stations.iter().copied());
    let head = function.blocks.push(Default::default());
    let b = Builder::new(function, head);
    let kind_bits = u32::BITS - region.meetings.kinds().leading_zeros();
    let numbers = region.stations.iter().copied().zip(0..).collect();
    let chain = Chain { region, place: b.declare(Type::I32), b, slots, kind_bits, numbers };
    chain.redirect_entries(cfg, head);
    chain.b.switch_to(head);
    chain.passes();
    chain.exits();
}

struct Chain<'a> {
    region: &'a Region<'a>,
    b: Builder<'a>,
    slots: Slots<'a>,
    /// The number of a lane's station. Its lowest `kind_bits` hold the meeting that it waits for.
    place: Variable,
    kind_bits: u32,
    numbers: FxHashMap<Block, usize>,
}

impl Chain<'_> {
    fn code(&self, number: usize) -> u32 {
        (number as u32) << self.kind_bits
    }

    fn is_at(&self, station: Block) -> Value {
        self.b.eq(self.b.get(self.place), self.code(self.numbers[&station]))
    }

    /// Whether it holds in any lane of the wave.
    fn any(&self, condition: Value) -> Value {
        self.b.ne(self.region.meetings.lanes_with(&self.b, condition), 0)
    }

    fn any_from(&self, number: usize) -> Value {
        self.any(self.b.uge(self.b.get(self.place), self.code(number)))
    }

    /// A new block, which sends a lane to `station` and then goes on at `next`.
    fn detour(&self, station: Block, kind: u32, next: Block, saves: impl FnOnce()) -> Block {
        let (b, detour) = (&self.b, self.b.new_block());
        b.switch_to(detour);
        saves();
        b.set(self.place, self.code(self.numbers[&station]) | kind);
        b.jump(next);
        detour
    }

    fn redirect(&self, from: Block, old: Block, new: Block) {
        let mut function = self.b.function_mut();
        let targets = function.blocks[from].terminator.successors_mut();
        targets.iter_mut().filter(|to| **to == old).for_each(|to| *to = new);
    }

    fn redirect_entries(&self, cfg: &Cfg, head: Block) {
        let Chain { region, b, slots, .. } = self;
        for &entry in region.entries() {
            let detour = self.detour(entry, 0, head, || {
                // Or what an earlier visit left in them would stay alive outside the region.
                for variable in slots.all.iter().copied().chain(region.meetings.variables()) {
                    let ty = b.function().variables[variable];
                    b.set(variable, b.undefined(ty));
                }
                slots.save(b, entry, |_| true);
            });
            let outside = cfg.predecessors[entry].iter().filter(|&&it| !region.blocks.contains(it));
            outside.for_each(|&from| self.redirect(from, entry, detour));
        }
    }

    /// Every loop that is built here is left by all lanes at once, so that none is held outside it.
    fn passes(&self) {
        let Chain { region, b, .. } = self;
        let (forced, end) = (b.variable(b.i32(-1)), b.new_block());
        region.meetings.note_alive(b, b.bool(true));
        b.repeat(|| {
            self.links(&region.chain);
            let is_inside = b.ult(b.get(self.place), self.code(region.first_exit));
            let alive = region.meetings.note_alive(b, is_inside);
            let mut goes_on = b.ne(b.get(alive), 0);
            if let Some(first) = region.first_urgent {
                goes_on = b.and(goes_on, b.not(self.any_from(first)));
            }
            if region.meetings.kinds() == 0 {
                return goes_on;
            }
            b.when(b.not(goes_on), || b.jump(end));
            self.rendezvous(is_inside, forced);
            b.bool(true)
        });
        b.jump(end);
        b.switch_to(end);
    }

    /// Programs often name members that never come. If every lane of a warp is left waiting, its first
    /// meeting is `forced` at the next rendezvous, which is what lockstep would have done.
    fn rendezvous(&self, is_inside: Value, forced: Variable) {
        let (b, kinds) = (&self.b, (1u32 << self.kind_bits) - 1);
        let place = b.get(self.place);
        let release = || b.set(self.place, b.and(place, !kinds));
        self.region.meetings.rendezvous(
            b,
            b.and(place, kinds),
            b.eq(place, b.get(forced)),
            release,
        );
        b.set(forced, -1);
        let waits_for = b.and(b.get(self.place), kinds);
        let can_run = b.and(is_inside, b.eq(waits_for, 0));
        // The other warp may yet come to a barrier, unless it is at one too.
        let must_stay = (self.region.meetings.needs_other_warp(b, waits_for))
            .map(|needs| b.and(needs, self.any(b.and(is_inside, b.not(needs)))));
        b.when(b.not(b.ne(b.ballot(can_run), 0)), || {
            let (running, place) = (b.ballot(b.bool(true)), b.get(self.place));
            let place = must_stay.map_or(place, |stays| b.select(stays, b.i32(-1), place));
            let least = Op::Collective(Collective::Reduce(Rmw::UMin));
            b.set(forced, b.push(least, Type::I32, &[running, place]));
        });
    }

    fn links(&self, links: &[Link]) {
        for link in links {
            match link {
                Link::Segment(start, blocks) => self.segment(*start, blocks),
                Link::Loop(body, Some(0)) => self.links(body),
                Link::Loop(body, patience) => self.repeat(body, *patience),
            }
        }
    }

    fn repeat(&self, body: &[Link], patience: Option<u32>) {
        let (b, mut starts) = (&self.b, Vec::new());
        collect_starts(body, &mut starts);
        let meetings = &self.region.meetings;
        let [before, idle_trips] =
            [meetings.lanes_type(), Type::I32].map(|ty| b.variable(b.bits(ty, 0)));
        b.repeat(|| {
            self.links(body);
            let again = self.any(self.is_at(starts[0]));
            let Some(patience) = patience else { return again };
            // Lanes can only leave, so the count starts afresh at most once for each.
            let offset = b.sub(b.get(self.place), self.code(self.numbers[&starts[0]]));
            let inside = meetings.lanes_with(b, b.ult(offset, self.code(starts.len())));
            let trips = b.select(b.eq(inside, b.get(before)), b.add(b.get(idle_trips), 1), 0);
            b.set(before, inside);
            b.set(idle_trips, trips);
            b.and(again, b.ult(trips, patience))
        });
    }

    fn segment(&self, start: Block, blocks: &[Block]) {
        let Chain { region, b, slots, .. } = self;
        let (mut used, mut set) = (EntitySet::new(), EntitySet::new());
        for op in blocks.iter().flat_map(|&at| ops(&b.function(), at).cloned().collect::<Vec<_>>())
        {
            match op {
                Op::Get(variable) => _ = used.insert(variable),
                Op::Set(variable) => _ = set.insert(variable),
                _ => {}
            }
        }
        let (enter, after) = (b.new_block(), b.new_block());
        pin(b);
        b.branch(self.is_at(start), enter, after);
        b.switch_to(enter);
        slots.restore(b, start, |variable| used.contains(variable) || set.contains(variable));
        b.jump(start);

        let mut detours = FxHashMap::default();
        for &block in blocks {
            let kind = region.meetings.pauses.get(&block).copied().unwrap_or_default();
            let targets = b.function().blocks[block].terminator.successors().to_vec();
            for to in targets {
                if self.numbers.contains_key(&to) && !region.is_inner_repeat(block, to) {
                    let saves = || slots.save(b, to, |variable| set.contains(variable));
                    let new = || self.detour(to, kind, after, saves);
                    self.redirect(block, to, *detours.entry((to, kind)).or_insert_with(new));
                }
            }
        }
        b.switch_to(after);
    }

    /// If a lane has failed, it goes to report that and the others end.
    fn exits(&self) {
        let Chain { region, b, slots, .. } = self;
        let leave = |&exit: &Block| {
            slots.restore(b, exit, |_| true);
            b.jump(exit);
        };
        let choose =
            |exits: &[Block]| exits.iter().for_each(|it| b.when(self.is_at(*it), || leave(it)));
        pin(b);
        if let Some(first) = region.first_urgent {
            b.when(self.any_from(first), || {
                choose(&region.stations[first..]);
                b.terminate(Terminator::Abort);
            });
        }
        let end = region.first_urgent.unwrap_or(region.stations.len());
        if let Some((last, others)) = region.stations[region.first_exit..end].split_last() {
            choose(others);
            leave(last);
        }
    }
}
