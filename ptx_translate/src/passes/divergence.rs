//! Which values and branches can differ between the lanes of a warp.

use std::cell::OnceCell;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use super::Options;
use super::range::known_zeros;
use crate::abi::BlockShape;
use crate::ir::cfg::{Cfg, Nest};
use crate::ir::{
    AccessKind, Binary, Block, Cast, Collective, Effects, Function, Input, Instruction, IntCompare,
    Op, Space, Users, Value,
};
use crate::target::WARP_SIZE;

const LANE_BITS: u32 = WARP_SIZE.trailing_zeros();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Uniform,
    /// Differs only in the bits that number a lane, as a thread's index does.
    LowBits,
    Divergent,
}

/// A divergent branch.
pub struct Fork {
    pub block: Block,
    /// Where the sides are sure to meet.
    meeting: Option<Block>,
    /// Whether it is in no loop, and one side goes straight to the meeting and involves no other
    /// lane. The arms of a row of early exits would together be as large as the kernel squared.
    pub is_early_exit: bool,
    arms: OnceCell<[FxHashSet<Block>; 2]>,
}

impl Fork {
    /// The blocks that each side reaches before the meeting.
    pub fn arms(&self, cfg: &Cfg) -> &[FxHashSet<Block>; 2] {
        let arm = |side: usize| {
            let passes = |at| at != self.block && Some(at) != self.meeting;
            let mut arm = cfg.reach(cfg.successors[self.block][side], passes);
            self.meeting.inspect(|meeting| _ = arm.remove(meeting));
            arm
        };
        self.arms.get_or_init(|| [0, 1].map(arm))
    }
}

/// Whether `block` is `end`, or leads only there and is reached from one place, with no wait in it.
fn goes_straight_to(function: &Function, cfg: &Cfg, block: Block, end: Block) -> bool {
    let waits =
        |&value: &Value| matches!(function[value].op, Op::Collective(_) | Op::Barrier { .. });
    block == end
        || cfg.predecessors[block].len() == 1
            && cfg.successors[block][..] == [end]
            && !function.blocks[block].values.iter().any(waits)
}

pub struct Divergence {
    spread: SecondaryMap<Value, Spread>,
    pub forks: Vec<Fork>,
}

impl Divergence {
    pub fn new(function: &Function, cfg: &Cfg, options: &Options) -> Self {
        Self::with_lanes_apart(function, cfg, options, &EntitySet::new())
    }

    /// Lanes may run the blocks in `apart` at different times. A value there is uniform if each lane
    /// gets the same on its own way through.
    pub fn with_lanes_apart(
        function: &Function,
        cfg: &Cfg,
        options: &Options,
        apart: &EntitySet<Block>,
    ) -> Self {
        let post_dominators = cfg.post_dominators(|block| cfg.successors[block].is_empty());
        let mut this = Divergence { spread: SecondaryMap::new(), forks: Vec::new() };
        let (mut forked, nest) = (EntitySet::new(), cfg.nest());
        let mut trips = Trips::new(function, cfg);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &value in &function.blocks[block].values {
                    let spread = match apart.contains(block) && depends_on_time(&function[value].op)
                    {
                        true => Spread::Divergent,
                        false => this.derive(function, &function[value], options),
                    };
                    changed |= spread > this.spread[value];
                    this.spread[value] = this.spread[value].max(spread);
                }
                let condition = function.blocks[block].terminator.condition();
                let condition = condition.filter(|_| cfg.successors[block].len() > 1);
                let differs = |value| !this.is_uniform(value) || trips.branches.contains(block);
                if condition.is_some_and(differs) && forked.insert(block) {
                    let meeting = post_dominators.parent(block);
                    let skips =
                        |&side| meeting.is_some_and(|it| goes_straight_to(function, cfg, side, it));
                    let is_early_exit = nest.around(block).next().is_none()
                        && cfg.successors[block].iter().any(skips);
                    let fork = Fork { block, meeting, is_early_exit, arms: OnceCell::new() };
                    this.spread_to_joins(function, cfg, &fork);
                    for user in trips.parted_by(function, cfg, &nest, &fork) {
                        this.spread[user] = Spread::Divergent;
                    }
                    this.forks.push(fork);
                    changed = true;
                }
            }
        }
        this
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.spread[value] == Spread::Uniform
    }

    /// Where the sides join, a phi tells which way each lane came.
    fn spread_to_joins(&mut self, function: &Function, cfg: &Cfg, fork: &Fork) {
        let Fork { block, meeting, .. } = *fork;
        let mut join = |at| function.phis(at).for_each(|&phi| self.spread[phi] = Spread::Divergent);
        if fork.is_early_exit {
            return meeting.into_iter().for_each(join);
        }
        let arms = fork.arms(cfg);
        let in_arms = |at: &Block| arms.iter().any(|arm| arm.contains(at));
        for &to in arms[0].intersection(&arms[1]).chain(&meeting) {
            let ways_in = cfg.predecessors[to].iter().filter(|&at| *at == block || in_arms(at));
            if ways_in.count() > 1 {
                join(to);
            }
        }
    }

    fn derive(&self, function: &Function, instruction: &Instruction, options: &Options) -> Spread {
        use Spread::*;
        let Instruction { op, args, .. } = instruction;
        let highest = args.iter().map(|&arg| self.spread[arg]).max().unwrap_or_default();
        let is_round = |value| self.is_uniform(value) && known_zeros(function, value) >= LANE_BITS;
        let constant = || function.constant(args[1]);
        let whole_warp = || function.constant(args[0]) == Some(u32::MAX.into());
        match op {
            Op::Input(Input::Lane) => LowBits,
            Op::Input(Input::ThreadId(axis)) => match (axis, options.variant.block) {
                (0, _) if options.rows_are_whole_warps() => LowBits,
                (1, _) if options.rows_are_whole_warps() => Uniform,
                (2, BlockShape::Exact([x, y, _])) if (x * y) % WARP_SIZE == 0 => Uniform,
                _ => Divergent,
            },
            Op::Ballot | Op::Barrier { .. } => Uniform,
            Op::Collective(Collective::Ballot | Collective::Reduce(_)) if whole_warp() => Uniform,
            Op::Collective(Collective::Shuffle) if self.is_uniform(args[2]) => Uniform,
            Op::ReadLane if self.is_uniform(args[1]) => Uniform,
            Op::Load(_)
                if matches!(function.space_behind(args[0]), Some(Space::Private | Space::Flat)) =>
            {
                Divergent
            }
            Op::Intrinsic(_, Effects::CrossLane | Effects::Any)
                if !args.is_empty() && highest > Uniform =>
            {
                Divergent
            }
            Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_) | Op::Collective(_) => Divergent,
            Op::MatrixWord { .. } | Op::Relayout(_) => Divergent,
            _ if highest != LowBits => highest,
            Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) | Op::Freeze => LowBits,
            Op::Binary(Binary::And) if args.iter().any(|&arg| is_round(arg)) => Uniform,
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) => LowBits,
            Op::Binary(Binary::Add) if args.iter().any(|&arg| is_round(arg)) => LowBits,
            Op::Binary(Binary::LShr | Binary::AShr) if constant() >= Some(LANE_BITS.into()) => {
                Uniform
            }
            Op::Binary(Binary::UDiv) if is_round(args[1]) => Uniform,
            Op::IntCompare(
                IntCompare::Ult | IntCompare::Uge | IntCompare::Slt | IntCompare::Sge,
            ) if is_round(args[1]) => Uniform,
            Op::IntCompare(
                IntCompare::Ugt | IntCompare::Ule | IntCompare::Sgt | IntCompare::Sle,
            ) if constant().is_some_and(|bound| bound.trailing_ones() >= LANE_BITS) => Uniform,
            _ => Divergent,
        }
    }
}

fn depends_on_time(op: &Op) -> bool {
    match op {
        Op::Load(access) => access.kind != AccessKind::Invariant,
        _ => !op.is_pure() && !matches!(op, Op::Phi(_) | Op::Freeze),
    }
}

/// Lanes that leave a loop in different trips take different values with them.
struct Trips {
    users: Users,
    branches_on: SecondaryMap<Value, Vec<Block>>,
    /// The blocks that branch on such a value.
    branches: EntitySet<Block>,
}

impl Trips {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut branches_on = SecondaryMap::<_, Vec<_>>::new();
        for &block in &cfg.order {
            if let Some(condition) = function.blocks[block].terminator.condition() {
                branches_on[condition].push(block);
            }
        }
        Trips { users: function.users(), branches_on, branches: EntitySet::new() }
    }

    /// The instructions that use a value of a loop which `fork` lets only some lanes leave.
    fn parted_by(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        nest: &Nest,
        fork: &Fork,
    ) -> Vec<Value> {
        if fork.is_early_exit {
            return Vec::new();
        }
        let arms = fork.arms(cfg);
        let repeats = |arm: &&FxHashSet<Block>| arm.contains(&fork.block);
        if !arms.iter().any(|arm| repeats(&arm)) {
            return Vec::new();
        }
        // What lies between the fork and its next turn, within each loop round it.
        let mut users = Vec::new();
        for index in nest.around(fork.block) {
            let blocks = arms.iter().filter(repeats).flatten().copied();
            let looping: FxHashSet<_> = blocks.filter(|&at| nest.contains(index, at)).collect();
            let values = || looping.iter().flat_map(|&at| &function.blocks[at].values);
            let inside: FxHashSet<_> = values().collect();
            users
                .extend(values().flat_map(|&it| &self.users[it]).filter(|it| !inside.contains(it)));
            let branches = values().flat_map(|&it| &self.branches_on[it]);
            self.branches.extend(branches.copied().filter(|at| !looping.contains(at)));
            if fork.meeting.is_some_and(|meeting| nest.contains(index, meeting)) {
                break;
            }
        }
        users
    }
}
