//! Divides a region into the segments and loops of a [chain](super::chain).
//!
//! A segment is a piece of the region with one entry and no wait inside. A station is where a lane
//! can be between segments: the start of one, or an exit.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::hazards::Plan;
use super::meetings::Meetings;
use super::ops;
use super::polling::PATIENCE;
use crate::ir::cfg::{Cfg, Edges, Nest};
use crate::ir::{Block, Function, Op, Variable};

pub enum Link {
    /// Its first block, and all of them.
    Segment(Block, Vec<Block>),
    /// With its patience, if it may be waiting.
    Loop(Vec<Link>, Option<u32>),
}

pub struct Region<'a> {
    pub blocks: &'a EntitySet<Block>,
    pub meetings: Meetings,
    /// The region's own graph, in which the function's entry stands for all that is outside.
    graph: Cfg,
    nest: Nest,
    /// For each loop, whether it is part of the chain. The others lie within a segment.
    is_chained: Vec<bool>,
    pub chain: Vec<Link>,
    /// The starts of segments in order, then the exits, and last the exits of a failing launch.
    pub stations: Vec<Block>,
    pub first_exit: usize,
    /// In a kernel that never waits, lanes that fail can be held like any others.
    pub first_urgent: Option<usize>,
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

    pub fn entries(&self) -> &[Block] {
        &self.graph.successors[Function::ENTRY]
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
    pub fn is_inner_repeat(&self, from: Block, to: Block) -> bool {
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
}

pub fn collect_starts(links: &[Link], into: &mut Vec<Block>) {
    for link in links {
        match link {
            Link::Segment(start, _) => into.push(*start),
            Link::Loop(body, _) => collect_starts(body, into),
        }
    }
}
