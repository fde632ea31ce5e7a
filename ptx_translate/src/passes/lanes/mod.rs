//! Lets the lanes of a warp progress on their own, in the regions of a kernel that need it.
//!
//! NVIDIA's GPUs let every thread progress. A wave runs in lockstep: one side of a branch to its end
//! before the other, and lanes that leave a loop are held until all have. That goes wrong when
//!
//! - a lane polls memory in a loop, for a write that a lane which is being held would make;
//! - the members of a collective reach it in different places, or in different trips of a loop; or
//! - lanes write and exit, and others read that after a barrier.
//!
//! [`hazards`] finds the branches for which none of these can be ruled out, and the region that follows
//! each, up to where the whole warp is sure to gather. [`chain`] rebuilds each region so that it still
//! runs in lockstep, until a lane really has to wait.
//!
//! Two warps that share a wave are held like any other lanes, and are scheduled in the same way. But
//! they gather only at the hardware's barrier, so a region goes on past whatever gathers one warp. And
//! that barrier is itself a meeting of both, which they may come to in different places.

pub mod calls;
mod chain;
mod crowds;
mod events;
mod frames;
mod hazards;
mod leavers;
mod lockstep;
mod meetings;
pub mod polling;
mod region;
mod slots;
pub mod together;

use cranelift_entity::EntitySet;

use self::events::Event;
use self::hazards::Plan;
use self::meetings::Meetings;
use self::region::Region;
use super::{Options, demote, liveness, reducible, ssa, tidy_blocks};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, BlockData, Builder, Collective, Function, Module, Op, Terminator, Value};

pub fn run(module: &mut Module, options: &Options) {
    let pairs_warps = options.pairs_warps();
    let has_joined_calls = module.has_joined_calls;
    let kernel = module.kernel_mut();
    polling::expose_spins(kernel);
    if !options.schedules_all_lanes && !has_joined_calls && !hazards::are_possible(kernel) {
        return;
    }
    events::split(kernel);
    let plan = if options.schedules_all_lanes {
        // Lanes part at every chance.
        let loops = Cfg::new(kernel).loops();
        Plan::everything(kernel, loops.iter().map(|blocks| (blocks[0], 0)).collect(), pairs_warps)
    } else if has_joined_calls {
        // A return seems to lead to every caller, so the graph proves nothing.
        Plan::everything(kernel, polling::everywhere(kernel), pairs_warps)
    } else {
        hazards::find(kernel, options)
    };
    if plan.forks.is_empty() {
        return tidy_blocks::run(kernel);
    }
    module.scheduled_regions = schedule(kernel, plan, pairs_warps);
}

/// Gives the number of regions.
fn schedule(function: &mut Function, mut plan: Plan, pairs_warps: bool) -> usize {
    let meets: Vec<_> =
        plan.blocks.iter().filter_map(|at| Some((at, meeting_at(function, at)?))).collect();
    demote::phis(function);
    for block in plan.forks.iter().collect::<Vec<_>>() {
        // What comes before a branch that starts a region stays outside.
        if !plan.blocks.contains(block) {
            plan.blocks.insert(detach_terminator(function, block));
        }
    }
    for block in plan.blocks.iter() {
        if function.blocks[block].terminator.successors().is_empty() {
            detach_terminator(function, block);
        }
    }
    let mut parts = connected_parts(function, &plan.blocks);
    let hold_meetings = |blocks: &mut EntitySet<Block>| {
        let mut meetings = Meetings::new(function, pairs_warps);
        for &(block, meeting) in &meets {
            if blocks.contains(block) {
                blocks.extend(meetings.add(function, block, meeting));
            }
        }
        meetings
    };
    let meetings: Vec<_> = parts.iter_mut().map(hold_meetings).collect();
    demote::values(function);

    let cfg = Cfg::new(function);
    let new_region = |(blocks, meetings)| Region::new(&cfg, &plan, blocks, meetings);
    let regions: Vec<_> = parts.iter().zip(meetings).map(new_region).collect();
    let (mut changing, mut stations) = (EntitySet::new(), EntitySet::new());
    for region in &regions {
        changing.extend(region.changing_variables(function));
        stations.extend(region.stations.iter().copied());
    }
    let live =
        liveness::at_starts(function, |it| changing.contains(it), |it| stations.contains(it));
    regions.iter().for_each(|region| chain::build(region, function, &cfg, &live));
    ssa::run(function);
    // A region's entries have become one, which can give a loop round it a second.
    reducible::run(function);
    regions.len()
}

/// What a block of a region starts with. One that needs its whole warp gets a meeting for that.
fn meeting_at(function: &mut Function, block: Block) -> Option<Value> {
    let event = Event::at(function, block);
    if event != Event::Aligned {
        return event.meeting();
    }
    if ops(function, block).next() != Some(&Op::Collective(Collective::Converge)) {
        Builder::new(function, block).converge_warp();
        function.blocks[block].values.rotate_right(1);
    }
    function.blocks[block].values.first().copied()
}

/// Moves a block's terminator to a new block.
fn detach_terminator(function: &mut Function, block: Block) -> Block {
    let terminator = std::mem::take(&mut function.blocks[block].terminator);
    let rest = function.blocks.push(BlockData { values: Vec::new(), terminator });
    function.blocks[block].terminator = Terminator::Jump(rest);
    rest
}

fn connected_parts(function: &Function, blocks: &EntitySet<Block>) -> Vec<EntitySet<Block>> {
    let (cfg, mut seen, mut parts) = (Cfg::new(function), EntitySet::new(), Vec::new());
    for start in blocks.iter() {
        let (mut part, mut pending) = (EntitySet::new(), vec![start]);
        while let Some(block) = pending.pop() {
            if blocks.contains(block) && seen.insert(block) {
                part.insert(block);
                pending.extend(cfg.successors[block].iter().chain(&cfg.predecessors[block]));
            }
        }
        parts.extend((!part.is_empty()).then_some(part));
    }
    parts
}

/// The operations of a block.
fn ops(function: &Function, block: Block) -> impl Iterator<Item = &Op> {
    function.blocks[block].values.iter().map(|&value| &function[value].op)
}
