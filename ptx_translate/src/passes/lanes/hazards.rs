//! Finds the branches after which the lanes of a warp may wait for each other, and the blocks in
//! which they must be able to.
//!
//! A divergent branch is let off only for one of these reasons:
//!
//! - at most one lane of a warp comes to it;
//! - neither arm has a loop that waits, or the other side's lanes write nothing before they have to
//!   wait for the whole warp; and no such loop round the branch writes in only some of its trips;
//! - and no meeting in an arm can be paired with one that the other side comes to, or its members are
//!   all on its own side;
//! - and it has no [`leavers`].
//!
//! Where two warps of a wave may come to a branch, the first reason needs one lane of the wave, and the
//! second that the whole wave waits. The branch must also not let one warp come to a barrier while the
//! other comes to it elsewhere, or writes and ends.
//!
//! In a kernel with any loop that waits, a lane that fails must not be held either: others may be
//! waiting for it, and the launch ends only once it has reported.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::crowds::{with_one_lane, with_one_warp};
use super::events::{Event, is_for_the_wave, member_mask, writes};
use super::lockstep::Lockstep;
use super::polling::{self, Waits, branch_of, without_negation};
use super::{leavers, ops};
use crate::ir::cfg::{Cfg, Dominators, Nest};
use crate::ir::{Binary, Block, Collective, Function, Instruction, Intrinsic, Op, Value};
use crate::passes::Options;
use crate::passes::divergence::Divergence;

/// What to schedule.
#[derive(Default)]
pub struct Plan {
    /// The blocks whose branch starts a region, or lies in one and needs it.
    pub forks: EntitySet<Block>,
    pub blocks: EntitySet<Block>,
    pub waits: Waits,
    /// The blocks that only a failing launch passes.
    pub failing: EntitySet<Block>,
}

impl Plan {
    /// All that can be scheduled.
    pub fn everything(function: &Function, waits: Waits, pairs_warps: bool) -> Plan {
        let cfg = Cfg::new(function).without_failures(function);
        let stays_out = |&at: &Block| {
            at == Function::ENTRY || !pairs_warps && Event::at(function, at) == Event::Aligned
        };
        let (outside, inside): (Vec<_>, Vec<_>) = cfg.order.iter().copied().partition(stays_out);
        Plan { forks: set(outside), blocks: set(inside), waits, failing: failing(function, &cfg) }
    }
}

fn set(blocks: impl IntoIterator<Item = Block>) -> EntitySet<Block> {
    let mut set = EntitySet::new();
    set.extend(blocks);
    set
}

fn failing(function: &Function, surviving: &Cfg) -> EntitySet<Block> {
    let survives = set(surviving.order.iter().copied());
    set(Cfg::new(function).order.into_iter().filter(|&block| !survives.contains(block)))
}

/// A quick test, which most kernels fail.
pub fn are_possible(function: &Function) -> bool {
    if function.placed().any(|value| Event::of(function, value).meeting().is_some()) {
        return true;
    }
    let cfg = Cfg::new(function).without_failures(function);
    let is_aligned = |&value: &Value| Event::of(function, value) == Event::Aligned;
    let mixes_trips = |blocks: &Vec<Block>| {
        cfg.predecessors[blocks[0]].len() > 2
            && blocks.iter().any(|&block| function.blocks[block].values.iter().any(is_aligned))
    };
    !polling::find(function, &cfg).is_empty()
        || cfg.loops().iter().any(mixes_trips)
        || !leavers::forks(function, &cfg).is_empty()
}

/// Every event must start a block.
pub fn find(function: &Function, options: &Options) -> Plan {
    let cfg = &Cfg::new(function).without_failures(function);
    let nest = &cfg.nest();
    let has_write = |&at: &Block| function.blocks[at].values.iter().any(|&it| writes(function, it));
    let mut search = Search {
        function,
        cfg,
        nest,
        post_dominators: cfg.post_dominators(|block| cfg.successors[block].is_empty()),
        writing: set(cfg.order.iter().copied().filter(has_write)),
        out_of_step: FxHashSet::default(),
        can_starve: false,
        wave: if options.pairs_warps() { Group::BothWarps } else { Group::Warp },
        plan: Plan { waits: polling::find(function, cfg), ..Plan::default() },
    };
    let can_fail = |&at: &Block| {
        let all = function.blocks[at].terminator.successors();
        !search.plan.waits.is_empty() && all.len() > cfg.successors[at].len()
    };
    let before_failure = set(cfg.order.iter().copied().filter(can_fail));
    search.plan.forks = before_failure.clone();
    let has_event = |at| Event::at(function, at) != Event::None;
    let for_meetings = Lockstep::new(function, cfg, nest, has_event);
    let for_waits = (!search.plan.waits.is_empty() || options.pairs_warps()).then(|| {
        let in_wait = |at| search.writing.contains(at) || search.plan.waits.contains_key(&at);
        Lockstep::new(function, cfg, nest, |at| {
            has_event(at) || in_wait(at) || before_failure.contains(at)
        })
    });
    let [one_lane, one_warp] = [with_one_lane, with_one_warp].map(|it| it(function, cfg, options));
    let with_leavers = leavers::forks(function, cfg);
    // Lanes that are apart can read different values from one address, which makes more forks.
    loop {
        let known = search.progress();
        let divergence = Divergence::with_lanes_apart(function, cfg, options, &search.plan.blocks);
        for parting in &divergence.forks {
            let fork = parting.block;
            let parts_a_warp = parting.parts_a_warp() && !one_lane.contains(fork);
            let group = match (one_warp.contains(fork), parts_a_warp) {
                (false, _) => Group::BothWarps,
                (true, true) => Group::Warp,
                (true, false) => continue,
            };
            let arms = for_waits.as_ref().and_then(|lockstep| lockstep.arms(fork));
            let starves = parts_a_warp && with_leavers.contains(fork)
                || search.is_in_a_wait_that_writes(fork, group)
                || arms.as_ref().is_some_and(|arms| search.starves(fork, arms, group));
            let holds_failure =
                arms.iter().flatten().flatten().any(|&it| before_failure.contains(it));
            search.can_starve |= starves;
            let parts_members = parts_a_warp && search.parts_members(fork, &for_meetings);
            let parts_the_wave = group == Group::BothWarps
                && arms.is_some_and(|it| search.parts_the_wave(fork, &it));
            if parts_members || parts_the_wave || starves || holds_failure {
                search.plan.forks.insert(fork);
            }
        }
        search.grow();
        if search.progress() == known {
            return Plan { failing: failing(function, cfg), ..search.plan };
        }
    }
}

/// Lanes that may have to gather.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Warp,
    BothWarps,
}

struct Search<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    nest: &'a Nest,
    post_dominators: Dominators,
    writing: EntitySet<Block>,
    /// The kinds of meeting that lanes may come to in different places.
    out_of_step: FxHashSet<&'a Op>,
    can_starve: bool,
    /// All the lanes of a wave. A region ends only where they gather.
    wave: Group,
    plan: Plan,
}

impl Search<'_> {
    /// Each of these only grows.
    fn progress(&self) -> [usize; 3] {
        [self.plan.forks.iter().count(), self.plan.blocks.iter().count(), self.out_of_step.len()]
    }

    /// Whether no lane gets into this block before its whole group has come to the same place.
    fn gathers(&self, block: Block, group: Group) -> bool {
        match Event::at(self.function, block) {
            Event::None => false,
            // A kernel has MFMA only if both warps come to it together.
            Event::Aligned => {
                let is_mfma = |op: &Op| matches!(op, Op::Intrinsic(Intrinsic::Mfma { .. }));
                group == Group::Warp || ops(self.function, block).any(is_mfma)
            }
            Event::Meeting(value) => {
                let op = &self.function[value].op;
                member_mask(self.function, value).is_none()
                    && !self.out_of_step.contains(op)
                    && (group == Group::Warp || is_for_the_wave(op))
            }
        }
    }

    /// Where lanes can get to on their own from one side of `fork`, and where they then gather.
    fn ahead(&self, fork: Block, side: usize, group: Group) -> FxHashSet<Block> {
        self.cfg.reach(self.cfg.successors[fork][side], |block| !self.gathers(block, group))
    }

    /// Whether lanes write in `block` without having gathered first.
    fn writes_alone(&self, block: Block, group: Group) -> bool {
        self.writing.contains(block) && !self.gathers(block, group)
    }

    /// Whether lanes that are held at `fork` could end a wait on its other side.
    fn starves(&self, fork: Block, arms: &[FxHashSet<Block>; 2], group: Group) -> bool {
        let can_write =
            |side| self.ahead(fork, side, group).iter().any(|&at| self.writes_alone(at, group));
        let waits = |arm: &FxHashSet<Block>| arm.iter().any(|at| self.plan.waits.contains_key(at));
        (0..2).any(|side| waits(&arms[side]) && can_write(1 - side))
    }

    /// Whether `fork` is in a loop that waits and writes, with no gathering in between. LLVM may move a
    /// write that not all trips make out of the loop, where its lanes would be held.
    fn is_in_a_wait_that_writes(&self, fork: Block, group: Group) -> bool {
        let waits_and_writes = |index: usize| {
            let blocks = &self.nest.loops[index];
            self.plan.waits.contains_key(&blocks[0])
                && blocks[1..].iter().any(|&at| self.writing.contains(at))
        };
        self.nest.around(fork).any(waits_and_writes)
            && !self.gathers(fork, group)
            && (0..2).any(|side| self.ahead(fork, side, group).contains(&fork))
    }

    fn is_in_region(&self, block: Block) -> bool {
        self.plan.blocks.contains(block) || self.plan.forks.contains(block)
    }

    /// Whether one warp may come to the hardware's barrier, or to a region, while the other is held on
    /// the other side of `fork` and still has something to do before it.
    fn parts_the_wave(&mut self, fork: Block, arms: &[FxHashSet<Block>; 2]) -> bool {
        let (function, group) = (self.function, Group::BothWarps);
        let barrier_at = |at: Block| {
            Some(&function[Event::at(function, at).meeting()?].op).filter(|op| is_for_the_wave(op))
        };
        if !arms.iter().flatten().any(|&at| barrier_at(at).is_some() || self.is_in_region(at)) {
            return false;
        }
        let ahead = [0, 1].map(|side| self.ahead(fork, side, group));
        let (mut parts, mut kinds) = (false, Vec::new());
        for side in 0..2 {
            for &block in arms[side].intersection(&ahead[side]) {
                parts |= self.is_in_region(block) && !self.gathers(block, group);
                let Some(barrier) = barrier_at(block) else { continue };
                // What leads to the barrier in the same trip is run before it, for both sides.
                let repeats = self.nest.around(fork).any(|it| self.nest.contains(it, block));
                let before = self.cfg.leading_to([block], |at| !self.gathers(at, group));
                let is_missed = |&at: &Block| match barrier_at(at) {
                    Some(_) => at != block || repeats,
                    None => self.writing.contains(at) && (!before.contains(at) || repeats),
                };
                kinds.extend(ahead[1 - side].iter().any(is_missed).then_some(barrier));
            }
        }
        self.can_starve |= !kinds.is_empty();
        self.out_of_step.extend(kinds.iter().copied());
        parts || !kinds.is_empty()
    }

    /// Whether one side of `fork` may come to an event, or to a region, without lanes of the other
    /// side that belong there.
    fn parts_members(&mut self, fork: Block, lockstep: &Lockstep) -> bool {
        let Some(arms) = lockstep.arms(fork) else { return false };
        let (function, in_region) = (self.function, |at| self.is_in_region(at));
        let is_news = |&at: &Block| match Event::at(function, at) {
            Event::Meeting(it) if !self.out_of_step.contains(&function[it].op) => true,
            event => !in_region(fork) && (event != Event::None || in_region(at)),
        };
        if !arms.iter().flatten().any(is_news) {
            return false;
        }
        let ahead = [0, 1].map(|side| self.ahead(fork, side, Group::Warp));
        let (mut parts, mut kinds) = (false, FxHashSet::default());
        for side in 0..2 {
            let meeting = |&at: &Block| Some((at, Event::at(function, at).meeting()?));
            let others: Vec<_> = ahead[1 - side].iter().filter_map(meeting).collect();
            for &block in arms[side].intersection(&ahead[side]) {
                // Lanes from both sides come to one block together, unless in different trips.
                let repeats = self.nest.around(fork).any(|it| self.nest.contains(it, block));
                parts |= in_region(block) && !self.gathers(block, Group::Warp);
                match Event::at(function, block) {
                    Event::Meeting(value) if !kinds.contains(&function[value].op) => {
                        let pairs = |&(at, other): &(Block, Value)| {
                            (at != block || repeats) && can_pair(function, value, other)
                        };
                        if others.iter().any(pairs) && !self.is_one_sided(fork, side, block, value)
                        {
                            kinds.insert(&function[value].op);
                        }
                    }
                    // PTX forbids a divergent branch that decides whether this is reached at all.
                    Event::Aligned if repeats => {
                        parts |= self.post_dominators.dominates(block, fork);
                    }
                    _ => {}
                }
            }
        }
        parts |= !kinds.is_empty();
        self.out_of_step.extend(kinds);
        parts
    }

    /// Whether the mask of the meeting in `block` names only lanes that take this side of `fork`.
    fn is_one_sided(&self, fork: Block, side: usize, block: Block, meeting: Value) -> bool {
        const DEPTH_LIMIT: usize = 8;
        let (function, start) = (self.function, self.cfg.successors[fork][side]);
        let makes = |at: Block, value: Value| function.blocks[at].values.contains(&value);
        let is_made_after_fork =
            |value| !self.cfg.reach(start, |at| !makes(at, value)).contains(&block);
        let votes_for_side = |ballot: Value, vote: Value| {
            let (vote, is_negated) = without_negation(function, vote);
            let on_the_way = self.cfg.reach(start, |at| at != block && at != fork);
            let before_block = self.cfg.leading_to([block], |at| on_the_way.contains(&at));
            branch_of(function, fork)
                .is_some_and(|(it, sides)| it == vote && sides[usize::from(is_negated)] == start)
                && !before_block.iter().any(|at| at != fork && makes(at, ballot))
        };
        // Each of these values names all the members, and perhaps more.
        let mut supersets = Vec::from_iter(member_mask(function, meeting));
        for _ in 0..DEPTH_LIMIT {
            let Some(value) = supersets.pop() else { break };
            let Instruction { op, args, .. } = &function[value];
            match op {
                Op::Ballot if is_made_after_fork(value) => return true,
                Op::Collective(Collective::Ballot) if votes_for_side(value, args[1]) => {
                    return true;
                }
                Op::Collective(Collective::Ballot | Collective::Match) => supersets.push(args[0]),
                Op::Binary(Binary::And) => supersets.extend(args),
                _ => {}
            }
        }
        false
    }

    /// Takes in what follows the forks, as far as a lane may still have to wait or be waited for.
    fn grow(&mut self) {
        let Search { function, cfg, plan, .. } = &*self;
        let mut pending: Vec<_> = plan.forks.iter().flat_map(|it| &cfg.successors[it]).collect();
        let mut reached = EntitySet::new();
        while let Some(&block) = pending.pop() {
            if !self.gathers(block, self.wave) && reached.insert(block) {
                pending.extend(&cfg.successors[block]);
            }
        }
        let waits = |block: Block| plan.waits.contains_key(&block);
        let writes_matter = self.can_starve || reached.iter().any(waits);
        let is_needed = |&block: &Block| {
            plan.forks.contains(block)
                || waits(block)
                || Event::at(function, block) != Event::None && !self.gathers(block, Group::Warp)
                || writes_matter && self.writing.contains(block)
        };
        self.plan.blocks =
            cfg.leading_to(reached.iter().filter(is_needed), |at| reached.contains(at));
    }
}

/// Members must agree on the mask, and the threads at a barrier on its number.
fn can_pair(function: &Function, first: Value, second: Value) -> bool {
    let [a, b] = [first, second].map(|meeting| function.constant(function[meeting].args[0]));
    function[first].op == function[second].op && a.zip(b).is_none_or(|(a, b)| a == b)
}
