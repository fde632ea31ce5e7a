//! Finds out whether the lanes of one warp may wait for each other.
//!
//! NVIDIA's GPUs let every thread progress. A wave runs one side of a branch to its end before the
//! other, and holds lanes that leave a loop until all have. So a kernel goes wrong in two cases:
//!
//! - a lane polls memory in a loop, for a write that a lane which is being held would make;
//! - the members of a collective, or the lanes at a barrier, reach it on both sides of a branch.
//!
//! The test looks for these shapes. A false alarm costs only speed.

use rustc_hash::FxHashSet;

use super::Options;
use super::divergence::{Divergence, Fork};
use crate::ir::cfg::Cfg;
use crate::ir::{
    Binary, Block, Cast, Collective, Function, Input, Instruction, IntCompare, Op, Rmw, Terminator,
    Value,
};

/// If the kernel needs the lane scheduler, the headers of the loops that poll.
pub fn find(function: &Function, options: &Options) -> Option<Vec<Block>> {
    let cfg = &Cfg::new(function).without_failures(function);
    let loops = cfg.loops();
    let polling: Vec<_> =
        loops.iter().filter_map(|blocks| polling_loop(function, cfg, blocks)).collect();
    let meetings = function.placed().filter(|&value| is_meeting(function, value)).count();
    if polling.is_empty() && meetings < 2 {
        return None;
    }
    let divergence = Divergence::new(function, cfg, options);
    let needed = divergence.forks.iter().any(|fork| meets_across(function, cfg, fork))
        || polling.iter().any(|found| can_starve(function, cfg, &divergence, found, options));
    needed.then(|| polling.iter().map(|found| found.header).collect())
}

/// Whether lanes that are elsewhere may be expected at this instruction.
fn is_meeting(function: &Function, value: Value) -> bool {
    let Instruction { op, args, .. } = &function[value];
    match op {
        Op::Collective(Collective::Converge) => false,
        // A mask of the running lanes names nobody else.
        Op::Collective(_) => function[args[0]].op != Op::Ballot,
        Op::Barrier { aligned, .. } => !aligned,
        _ => false,
    }
}

fn meets_across(function: &Function, cfg: &Cfg, fork: &Fork) -> bool {
    if fork.is_early_exit {
        return false;
    }
    let [first, second] = fork.arms(cfg);
    let only_in = |arm: &FxHashSet<Block>, other| -> FxHashSet<(&Op, Option<u128>)> {
        let values = arm.difference(other).flat_map(|&block| &function.blocks[block].values);
        let meetings = values.filter(|&&it| is_meeting(function, it)).map(|&it| &function[it]);
        meetings.map(|it| (&it.op, function.constant(it.args[0]))).collect()
    };
    if first.contains(&fork.block) != second.contains(&fork.block) {
        return false;
    }
    // Members must agree on the mask, and threads on the barrier's number.
    let others = only_in(second, first);
    only_in(first, second).iter().any(|&(op, mask)| {
        others.iter().any(|other| other.0 == op && other.1.zip(mask).is_none_or(|(a, b)| a == b))
    })
}

struct PollingLoop {
    header: Block,
    /// The blocks whose branch leaves the loop depending on what was polled.
    exits: Vec<Block>,
    /// If it writes nothing but by its one poll, the blocks to which it leads.
    only_polls_until: Option<Vec<Block>>,
}

fn polling_loop(function: &Function, cfg: &Cfg, blocks: &[Block]) -> Option<PollingLoop> {
    let values = || blocks.iter().flat_map(|&block| function.blocks[block].values.iter().copied());
    if !values().any(|value| function[value].is_poll()) {
        return None;
    }
    let (header, body): (_, FxHashSet<_>) = (blocks[0], blocks.iter().copied().collect());
    let on_every_trip = |test: &dyn Fn(Value) -> bool| {
        let passes = |block| {
            body.contains(&block) && !function.blocks[block].values.iter().any(|&v| test(v))
        };
        let avoiding = cfg.reach(header, passes);
        !cfg.predecessors[header].iter().any(|&latch| avoiding.contains(&latch) && passes(latch))
    };
    if on_every_trip(&|value| is_retry(function, value) || gathers_warp(function, value)) {
        return None;
    }

    let mut varying = FxHashSet::default();
    for value in values() {
        let Instruction { op, args, .. } = &function[value];
        if op.has_effects()
            || matches!(op, Op::Phi(_)) && !can_stay(function, &body, value)
            || args.iter().any(|arg| varying.contains(arg))
        {
            varying.insert(value);
        }
    }
    let polls = |value: Value| {
        let Instruction { op, args, .. } = &function[value];
        let shares_address = |other: Value| {
            other != value && function[other].is_signal() && function[other].args[0] == args[0]
        };
        // Drawing the next ticket from a counter is progress, unless the loop also puts it back.
        let draws = matches!(op, Op::Atomic(Rmw::Add | Rmw::Inc, ..))
            && function.constant(args[1]) != Some(0)
            && !values().any(shares_address);
        function[value].is_poll() && !varying.contains(&args[0]) && !draws
    };
    let mut polled: FxHashSet<_> = values().filter(|&value| polls(value)).collect();
    let decides = |polled: &FxHashSet<_>, block: Block| {
        function.blocks[block].terminator.condition().is_some_and(|value| polled.contains(&value))
    };
    loop {
        let steered = blocks.iter().any(|&block| decides(&polled, block));
        let known = polled.len();
        for value in values() {
            let Instruction { op, args, .. } = &function[value];
            // A "done" flag carries the outcome of a branch.
            let is_flag = matches!(op, Op::Phi(sources) if sources.iter().zip(args)
                .any(|(source, &arg)| body.contains(source) && function.constant(arg).is_some()));
            if steered && is_flag || args.iter().any(|arg| polled.contains(arg)) {
                polled.insert(value);
            }
        }
        if polled.len() == known {
            break;
        }
    }
    let leaves = |block: Block| cfg.successors[block].iter().any(|next| !body.contains(next));
    let exits: Vec<_> =
        blocks.iter().copied().filter(|&at| leaves(at) && decides(&polled, at)).collect();
    let mut writing = values().filter(|&value| writes(function, value));
    let only_polls =
        writing.next().is_none_or(|it| function[it].is_poll()) && writing.next().is_none();
    let after = blocks.iter().flat_map(|&at| &cfg.successors[at]).filter(|to| !body.contains(to));
    let only_polls_until = only_polls.then(|| after.copied().collect());
    (!exits.is_empty()).then_some(PollingLoop { header, exits, only_polls_until })
}

fn writes(function: &Function, value: Value) -> bool {
    matches!(
        function[value].op,
        Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_)
    )
}

/// Whether some trip through the loop gives a phi its own value back, as when a probe of a hash table
/// finds its slot busy.
fn can_stay(function: &Function, body: &FxHashSet<Block>, phi: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![phi]);
    while let Some(value) = pending.pop() {
        let Instruction { op, args, .. } = &function[value];
        for (at, &arg) in args.iter().enumerate() {
            let is_chosen = match op {
                Op::Phi(sources) => body.contains(&sources[at]),
                Op::Select => at > 0,
                _ => false,
            };
            if is_chosen && seen.insert(arg) {
                pending.push(arg);
            }
        }
    }
    seen.contains(&phi)
}

/// A compare-and-swap that expects the value last seen there. It fails only when another succeeds.
fn is_retry(function: &Function, value: Value) -> bool {
    fn was_seen(function: &Function, value: Value, depth: u32) -> bool {
        let Instruction { op, args, .. } = &function[value];
        match op {
            Op::Load(_) | Op::CompareExchange(..) => true,
            Op::Phi(_) | Op::Cast(Cast::Bitcast) if depth > 0 => {
                args.iter().any(|&arg| was_seen(function, arg, depth - 1))
            }
            _ => false,
        }
    }
    let Instruction { op, args, .. } = &function[value];
    matches!(op, Op::CompareExchange(..)) && was_seen(function, args[1], 4)
}

/// Whether no lane gets past this instruction before all lanes of its warp have reached it.
fn gathers_warp(function: &Function, value: Value) -> bool {
    let Instruction { op, args, .. } = &function[value];
    match op {
        Op::Barrier { .. } => true,
        Op::Collective(_) => function.constant(args[0]) == Some(u32::MAX.into()),
        _ => false,
    }
}

/// Whether a lane that is held back while this loop spins could have ended the wait.
fn can_starve(
    function: &Function,
    cfg: &Cfg,
    divergence: &Divergence,
    found: &PollingLoop,
    options: &Options,
) -> bool {
    let runs_into = |start: Block, is_wanted: &dyn Fn(Value) -> bool| {
        let first_event = |block: Block| {
            let mut values = function.blocks[block].values.iter().copied();
            values.find(|&value| is_wanted(value) || gathers_warp(function, value))
        };
        let reached = cfg.reach(start, |block| first_event(block).is_none());
        reached.into_iter().filter_map(first_event).any(is_wanted)
    };
    let signals_from = |start| runs_into(start, &|value| function[value].is_signal());
    // A lane that takes a lock and goes straight to a barrier frees it for no lane of its warp.
    let frees_nothing = found.only_polls_until.as_ref().is_some_and(|after| {
        !after.iter().any(|&block| runs_into(block, &|value| writes(function, value)))
    });
    let dominators = cfg.dominators();
    let is_alone = divergence.forks.iter().any(|fork| {
        single_lane_side(function, divergence, fork.block, options).is_some_and(|side| {
            cfg.predecessors[side]
                .iter()
                .all(|&from| from == fork.block || dominators.dominates(side, from))
                && dominators.dominates(side, found.header)
        })
    });
    divergence.forks.iter().any(|fork| {
        let sides = &cfg.successors[fork.block];
        if found.exits.contains(&fork.block) {
            // The looping side counts too: a lock taken by an atomic may be freed by a plain store.
            return !is_alone && !frees_nothing && sides.iter().any(|&side| signals_from(side));
        }
        let holds_other = |side: usize| {
            fork.arms(cfg)[side].contains(&found.header) && signals_from(sides[1 - side])
        };
        let runs_alone = is_alone && dominators.dominates(found.header, fork.block);
        !runs_alone && (holds_other(0) || holds_other(1))
    })
}

/// The side of a branch such as `if (lane == 0)` that at most one lane of a warp takes.
fn single_lane_side(
    function: &Function,
    divergence: &Divergence,
    block: Block,
    options: &Options,
) -> Option<Block> {
    let Terminator::Branch(condition, [yes, no]) = function.blocks[block].terminator else {
        return None;
    };
    let (condition, yes, no) = match &function[condition] {
        Instruction { op: Op::Binary(Binary::Xor), args, .. }
            if function.constant(args[1]) == Some(1) =>
        {
            (args[0], no, yes)
        }
        _ => (condition, yes, no),
    };
    let Instruction { op: Op::IntCompare(compare), args, .. } = &function[condition] else {
        return None;
    };
    let index = match &function[args[0]] {
        Instruction { op: Op::Binary(Binary::And), args, .. }
            if function.constant(args[1]) == Some(31) =>
        {
            args[0]
        }
        _ => args[0],
    };
    let is_distinct = match function[index].op {
        Op::Input(Input::Lane) => true,
        Op::Input(Input::ThreadId(0)) => options.rows_are_whole_warps(),
        _ => false,
    };
    match compare {
        _ if !is_distinct || !divergence.is_uniform(args[1]) => None,
        IntCompare::Eq => Some(yes),
        IntCompare::Ne => Some(no),
        _ => None,
    }
}
