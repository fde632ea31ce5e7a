//! Rebuilds a region as a chain of segments, in which each lane has a place of its own.
//!
//! A segment is a piece of the region with one entry and no wait inside. The wave passes along the
//! chain, and runs each segment for the lanes whose place it is. Segments are in the program's order,
//! with its loops round them, so lanes that need not wait cross the region in one pass, in lockstep.
//! A loop that may be waiting is left when its patience runs out. Each pass ends in the rendezvous of
//! [`Meetings`], and passes are repeated until every lane is bound for an exit.
//!
//! A station is where a lane can be between segments: the start of one, or an exit.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::hazards::Plan;
use super::meetings::Meetings;
use super::ops;
use super::polling::PATIENCE;
use super::slots::Slots;
use crate::ir::cfg::{Cfg, Edges, Nest};
use crate::ir::{Block, Builder, Collective, Function, Op, Rmw, Terminator, Type, Value, Variable};
use crate::passes::liveness::Liveness;
use crate::passes::rejoin::pin;

enum Link {
    /// Its first block, and all of them.
    Segment(Block, Vec<Block>),
    /// With its patience, if it may be waiting.
    Loop(Vec<Link>, Option<u32>),
}

pub struct Region<'a> {
    blocks: &'a EntitySet<Block>,
    meetings: Meetings,
    /// The region's own graph, in which the function's entry stands for all that is outside.
    graph: Cfg,
    nest: Nest,
    /// For each loop, whether it is part of the chain. The others lie within a segment.
    is_chained: Vec<bool>,
    chain: Vec<Link>,
    /// The starts of segments in order, then the exits, and last the exits of a failing launch.
    stations: Vec<Block>,
    first_exit: usize,
    /// In a kernel that never waits, lanes that fail can be held like any others.
    first_urgent: Option<usize>,
}

impl<'a> Region<'a> {
    pub fn new(cfg: &Cfg, plan: &Plan, blocks: &'a EntitySet<Block>, meetings: Meetings) -> Self {
        let (mut edges, mut exits) = (Edges::new(), EntitySet::new());
        for &block in cfg.order.iter().filter(|&&block| blocks.contains(block)) {
            if cfg.predecessors[block].iter().any(|&from| !blocks.contains(from)) {
                edges[Function::ENTRY].push(block);
            }
            for &next in &cfg.successors[block] {
                if blocks.contains(next) { edges[block].push(next) } else { _ = exits.insert(next) }
            }
        }
        let graph = Cfg::from_edges(edges);
        let nest = graph.nest();
        let mut is_chained = vec![false; nest.loops.len()];
        for &block in &graph.order {
            let can_pause = meetings.pauses.contains_key(&block) || plan.waits.contains_key(&block);
            let is_second_entry = |index: usize| {
                let mut ways_in = graph.predecessors[block].iter();
                nest.loops[index][0] != block && ways_in.any(|&it| !nest.contains(index, it))
            };
            if can_pause || nest.around(block).next().is_some_and(is_second_entry) {
                nest.around(block).for_each(|index| is_chained[index] = true);
            }
        }
        let (chain, stations, first_exit, first_urgent) = Default::default();
        let mut region = Region {
            blocks,
            meetings,
            graph,
            nest,
            is_chained,
            chain,
            stations,
            first_exit,
            first_urgent,
        };
        region.chain = region.links(None, &mut region.segments(), plan);
        collect_starts(&region.chain, &mut region.stations);
        region.first_exit = region.stations.len();
        let (failing, sound): (Vec<_>, Vec<_>) =
            exits.iter().partition(|&it| plan.failing.contains(it));
        region.stations.extend(sound);
        let is_urgent = !failing.is_empty() && !plan.waits.is_empty();
        region.first_urgent = is_urgent.then_some(region.stations.len());
        region.stations.extend(failing);
        region
    }

    pub fn stations(&self) -> impl Iterator<Item = Block> {
        self.stations.iter().copied()
    }

    /// The program's variables that the region sets.
    pub fn changing_variables(&self, function: &Function) -> impl Iterator<Item = Variable> {
        let set = |op: &Op| if let Op::Set(variable) = *op { Some(variable) } else { None };
        let all = self.blocks.iter().flat_map(|block| ops(function, block)).filter_map(set);
        all.filter(|&variable| self.meetings.variables().all(|own| own != variable))
    }

    /// The innermost loop of the chain that holds `block`.
    fn scope(&self, block: Block) -> Option<usize> {
        self.nest.around(block).find(|&index| self.is_chained[index])
    }

    /// Whether an edge goes round a loop that lies within a segment.
    fn is_inner_repeat(&self, from: Block, to: Block) -> bool {
        self.nest.around(from).any(|it| self.nest.loops[it][0] == to && !self.is_chained[it])
    }

    /// The blocks of each segment, by its first.
    fn segments(&self) -> FxHashMap<Block, Vec<Block>> {
        let mut segments = FxHashMap::<_, Vec<_>>::default();
        let mut start_of = SecondaryMap::<Block, Option<Block>>::new();
        for &block in &self.graph.order[1..] {
            let continued = |from: &Block| {
                let goes_on = !self.meetings.pauses.contains_key(from);
                start_of[*from].filter(|_| goes_on && self.scope(*from) == self.scope(block))
            };
            let ways_in = self.graph.predecessors[block].iter();
            let starts = ways_in.filter(|&&from| !self.is_inner_repeat(from, block)).map(continued);
            let start = starts.reduce(|a, b| a.filter(|_| a == b)).flatten().unwrap_or(block);
            start_of[block] = Some(start);
            segments.entry(start).or_default().push(block);
        }
        segments
    }

    /// Takes the segments of a loop, or of the whole region.
    fn links(
        &self,
        scope: Option<usize>,
        segments: &mut FxHashMap<Block, Vec<Block>>,
        plan: &Plan,
    ) -> Vec<Link> {
        let mut links = Vec::new();
        for block in scope.map_or(&self.graph.order, |index| &self.nest.loops[index]) {
            match self.scope(*block) {
                _ if !segments.contains_key(block) => {}
                Some(inner) if Some(inner) != scope => {
                    let waits = self.nest.loops[inner].iter().any(|at| plan.waits.contains_key(at));
                    let patience = plan.waits.get(block).copied().or(waits.then_some(PATIENCE));
                    links.push(Link::Loop(self.links(Some(inner), segments, plan), patience));
                }
                _ => links.extend(segments.remove(block).map(|all| Link::Segment(*block, all))),
            }
        }
        links
    }

    /// `cfg` is the function's graph from before any region was built.
    pub fn build(&self, function: &mut Function, cfg: &Cfg, live: &Liveness) {
        let mut changing = EntitySet::new();
        changing.extend(self.changing_variables(function));
        let slots = Slots::new(function, live, &changing, self.stations());
        let head = function.blocks.push(Default::default());
        let b = Builder::new(function, head);
        let kind_bits = u32::BITS - self.meetings.kinds().leading_zeros();
        let numbers = self.stations().zip(0..).collect();
        let chain =
            Chain { region: self, place: b.declare(Type::I32), b, slots, kind_bits, numbers };
        chain.redirect_entries(cfg, head);
        chain.b.switch_to(head);
        chain.passes();
        chain.exits();
    }
}

fn collect_starts(links: &[Link], into: &mut Vec<Block>) {
    for link in links {
        match link {
            Link::Segment(start, _) => into.push(*start),
            Link::Loop(body, _) => collect_starts(body, into),
        }
    }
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

    fn any(&self, condition: Value) -> Value {
        self.b.ne(self.b.ballot(condition), 0)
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
        for &entry in &region.graph.successors[Function::ENTRY] {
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
        let alive = region.meetings.alive;
        let (forced, end) = (b.variable(b.i32(-1)), b.new_block());
        b.set(alive, b.ballot(b.bool(true)));
        b.repeat(|| {
            self.links(&region.chain);
            let is_inside = b.ult(b.get(self.place), self.code(region.first_exit));
            b.set(alive, b.ballot(is_inside));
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

    /// Programs often name members that never come. If every lane is left waiting, the first meeting
    /// is `forced` at the next rendezvous, which is what lockstep would have done.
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
        let can_run = b.and(is_inside, b.eq(b.and(b.get(self.place), kinds), 0));
        b.when(b.not(self.any(can_run)), || {
            let least = Op::Collective(Collective::Reduce(Rmw::UMin));
            b.set(forced, b.push(least, Type::I32, &[b.ballot(b.bool(true)), b.get(self.place)]));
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
        let [before, idle_trips] = [(); 2].map(|()| b.variable(b.i32(0)));
        b.repeat(|| {
            self.links(body);
            let again = self.any(self.is_at(starts[0]));
            let Some(patience) = patience else { return again };
            // Lanes can only leave, so the count starts afresh at most once for each.
            let offset = b.sub(b.get(self.place), self.code(self.numbers[&starts[0]]));
            let inside = b.ballot(b.ult(offset, self.code(starts.len())));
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
