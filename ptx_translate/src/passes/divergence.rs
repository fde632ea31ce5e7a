//! Which values and branches can differ between the lanes of a warp, and which only between the
//! warps of a wave. While a wave holds one warp, nothing is of the second kind.

use std::cell::OnceCell;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::per_thread::PerThread;
use super::range::known_zeros;
use crate::abi::BlockShape;
use crate::ir::cfg::{Cfg, Nest};
use crate::ir::{
    Barrier, Binary, Block, Cast, Collective, Effects, Function, Input, Instruction, IntCompare,
    Intrinsic, Op, Space, Type, Users, Value,
};
use crate::target::WARP_SIZE;

const LANE_BITS: u32 = WARP_SIZE.trailing_zeros();
/// The threads of a wave of two warps.
pub const PAIR: usize = 2 * WARP_SIZE as usize;

/// The lanes among which a value is sure to be the same, from the most to the fewest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    #[default]
    Wave,
    Warp,
    Divergent,
}

/// [`Uniformity`], with the step between that lets `%tid.x / 32` be seen as uniform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    WaveUniform,
    WarpUniform,
    /// Within a warp it differs only in the bits that number a lane, as a thread's index does.
    LowBits,
    Divergent,
}

impl From<Uniformity> for Spread {
    fn from(uniformity: Uniformity) -> Self {
        match uniformity {
            Uniformity::Wave => Spread::WaveUniform,
            Uniformity::Warp => Spread::WarpUniform,
            Uniformity::Divergent => Spread::Divergent,
        }
    }
}

/// A branch at which the lanes of a wave may go different ways.
pub struct Fork {
    pub block: Block,
    /// That of the way taken.
    uniformity: Uniformity,
    /// Where the sides are sure to meet.
    meeting: Option<Block>,
    /// Whether it is in no loop, and one side goes straight to the meeting and involves no other
    /// lane. The arms of a row of early exits would together be as large as the kernel squared.
    pub is_early_exit: bool,
    arms: OnceCell<[FxHashSet<Block>; 2]>,
}

impl Fork {
    /// Whether the lanes of one warp may part here, and not only whole warps.
    pub fn parts_a_warp(&self) -> bool {
        self.uniformity == Uniformity::Divergent
    }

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
    block: BlockShape,
    /// The spread of a value that each warp has one of.
    per_warp: Spread,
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
        Self::analyse(function, cfg, options.variant.block, options.pairs_warps(), apart)
    }

    fn analyse(
        function: &Function,
        cfg: &Cfg,
        block: BlockShape,
        pairs_warps: bool,
        apart: &EntitySet<Block>,
    ) -> Self {
        let per_warp = if pairs_warps { Spread::WarpUniform } else { Spread::WaveUniform };
        let (mut per_thread, mut tested) = (PerThread::new(function, block), FxHashMap::default());
        // As `%tid.x < 128` is.
        let mut is_alike_in_waves = |condition: Value| {
            let agree = |wave: &[u128]| wave.iter().all(|&it| it == wave[0]);
            let test = || per_thread.values(condition).is_some_and(|it| it.chunks(PAIR).all(agree));
            function[condition].ty == Type::I1 && *tested.entry(condition).or_insert_with(test)
        };
        let post_dominators = cfg.post_dominators(|block| cfg.successors[block].is_empty());
        let mut this =
            Divergence { block, per_warp, spread: SecondaryMap::new(), forks: Vec::new() };
        let (mut forked, nest) = (SecondaryMap::<Block, Uniformity>::new(), cfg.nest());
        let mut trips = Trips::new(function, cfg);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &value in &function.blocks[block].values {
                    let spread = match apart.contains(block) && depends_on_time(&function[value].op)
                    {
                        true => Spread::Divergent,
                        false => match this.derive(function, &function[value]) {
                            Spread::WarpUniform if is_alike_in_waves(value) => Spread::WaveUniform,
                            spread => spread,
                        },
                    };
                    changed |= spread > this.spread[value];
                    this.spread[value] = this.spread[value].max(spread);
                }
                let condition = function.blocks[block].terminator.condition();
                let condition = condition.filter(|_| cfg.successors[block].len() > 1);
                let way = |value| this.uniformity(value).max(trips.branches[block]);
                let uniformity = condition.map(way).unwrap_or_default();
                if uniformity > forked[block] {
                    if std::mem::replace(&mut forked[block], uniformity) != Uniformity::Wave {
                        this.forks.retain(|fork| fork.block != block);
                    }
                    let meeting = post_dominators.parent(block);
                    let skips =
                        |&side| meeting.is_some_and(|it| goes_straight_to(function, cfg, side, it));
                    let is_early_exit = nest.around(block).next().is_none()
                        && cfg.successors[block].iter().any(skips);
                    let fork =
                        Fork { block, uniformity, meeting, is_early_exit, arms: OnceCell::new() };
                    this.spread_to_joins(function, cfg, &fork);
                    for user in trips.parted_by(function, cfg, &nest, &fork) {
                        this.widen(user, uniformity);
                    }
                    this.forks.push(fork);
                    changed = true;
                }
            }
        }
        this
    }

    pub fn uniformity(&self, value: Value) -> Uniformity {
        match self.spread[value] {
            Spread::WaveUniform => Uniformity::Wave,
            Spread::WarpUniform => Uniformity::Warp,
            Spread::LowBits | Spread::Divergent => Uniformity::Divergent,
        }
    }

    fn is_warp_uniform(&self, value: Value) -> bool {
        self.uniformity(value) != Uniformity::Divergent
    }

    /// Makes `value` no more uniform than this.
    fn widen(&mut self, value: Value, uniformity: Uniformity) {
        self.spread[value] = self.spread[value].max(uniformity.into());
    }

    /// Where the sides join, a phi tells which way each lane came.
    fn spread_to_joins(&mut self, function: &Function, cfg: &Cfg, fork: &Fork) {
        let Fork { block, uniformity, meeting, .. } = *fork;
        let mut join = |at| function.phis(at).for_each(|&phi| self.widen(phi, uniformity));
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

    fn derive(&self, function: &Function, instruction: &Instruction) -> Spread {
        use Spread::*;
        let Instruction { op, args, .. } = instruction;
        let highest = args.iter().map(|&arg| self.spread[arg]).max().unwrap_or_default();
        let is_round =
            |value| self.is_warp_uniform(value) && known_zeros(function, value) >= LANE_BITS;
        let constant = || function.constant(args[1]);
        let whole_warp = || function.constant(args[0]) == Some(u32::MAX.into());
        match op {
            Op::Input(Input::Lane) => LowBits,
            Op::Input(Input::ThreadId(axis)) => match (axis, self.block) {
                (0, _) if self.block.rows_are_whole_warps() => LowBits,
                (1, BlockShape::Exact([x, ..])) if x % PAIR as u32 == 0 => WaveUniform,
                (2, BlockShape::Exact([x, y, _])) if (x * y) % PAIR as u32 == 0 => WaveUniform,
                (1, _) if self.block.rows_are_whole_warps() => self.per_warp,
                (2, BlockShape::Exact([x, y, _])) if (x * y) % WARP_SIZE == 0 => self.per_warp,
                _ => Divergent,
            },
            Op::Barrier { kind: Barrier::Count, .. } if constant() == Some(0) => WaveUniform,
            Op::Intrinsic(Intrinsic::WaveBallot { .. }) => WaveUniform,
            Op::Ballot | Op::Barrier { .. } => self.per_warp,
            Op::Collective(Collective::Ballot | Collective::Reduce(_)) if whole_warp() => {
                self.per_warp
            }
            Op::Collective(Collective::Shuffle) if self.is_warp_uniform(args[2]) => self.per_warp,
            Op::ReadLane if self.is_warp_uniform(args[1]) => self.per_warp,
            Op::Load(_)
                if matches!(function.space_behind(args[0]), Some(Space::Private | Space::Flat)) =>
            {
                Divergent
            }
            Op::Intrinsic(it) if it.effects() != Effects::Pure && highest > WarpUniform => {
                Divergent
            }
            Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_) | Op::Collective(_) => Divergent,
            Op::MatrixWord { .. } | Op::Relayout(_) => Divergent,
            _ if highest != LowBits => highest,
            Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) | Op::Freeze => LowBits,
            Op::Binary(Binary::And) if args.iter().any(|&arg| is_round(arg)) => self.per_warp,
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) => LowBits,
            Op::Binary(Binary::Add) if args.iter().any(|&arg| is_round(arg)) => LowBits,
            Op::Binary(Binary::LShr | Binary::AShr) if constant() >= Some(LANE_BITS.into()) => {
                self.per_warp
            }
            Op::Binary(Binary::UDiv) if is_round(args[1]) => self.per_warp,
            Op::IntCompare(
                IntCompare::Ult | IntCompare::Uge | IntCompare::Slt | IntCompare::Sge,
            ) if is_round(args[1]) => self.per_warp,
            Op::IntCompare(
                IntCompare::Ugt | IntCompare::Ule | IntCompare::Sgt | IntCompare::Sle,
            ) if constant().is_some_and(|bound| bound.trailing_ones() >= LANE_BITS) => {
                self.per_warp
            }
            _ => Divergent,
        }
    }
}

fn depends_on_time(op: &Op) -> bool {
    match op {
        Op::Load(access) => access.kind.sees_writes(),
        _ => !op.is_pure() && !matches!(op, Op::Phi(_) | Op::Freeze),
    }
}

/// Lanes that leave a loop in different trips take different values with them.
struct Trips {
    users: Users,
    branches_on: SecondaryMap<Value, Vec<Block>>,
    /// For the blocks that branch on such a value, how uniform that leaves the way taken.
    branches: SecondaryMap<Block, Uniformity>,
}

impl Trips {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut branches_on = SecondaryMap::<_, Vec<_>>::new();
        for &block in &cfg.order {
            if let Some(condition) = function.blocks[block].terminator.condition() {
                branches_on[condition].push(block);
            }
        }
        Trips { users: function.users(), branches_on, branches: SecondaryMap::new() }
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
            for &at in branches.filter(|at| !looping.contains(at)) {
                self.branches[at] = self.branches[at].max(fork.uniformity);
            }
            if fork.meeting.is_some_and(|meeting| nest.contains(index, meeting)) {
                break;
            }
        }
        users
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Terminator, Type};

    /// Branches on `condition`, and gives the phi that tells which way a lane took.
    fn way_taken(b: &Builder, condition: Value) -> Value {
        let before = b.current_block();
        let inside = b.when(condition, || b.current_block());
        b.push(Op::Phi(vec![before, inside]), Type::I32, &[b.i32(0), b.i32(1)])
    }

    /// Goes round a loop `count` times, and gives a use of its counter after it.
    fn trips_made(b: &Builder, count: Value) -> Value {
        let (before, mut trips) = (b.current_block(), count);
        b.repeat(|| {
            let phi = b.push(Op::Phi(vec![before]), Type::I32, &[b.i32(0)]);
            trips = b.add(phi, 1);
            let head = b.current_block();
            b.function_mut().add_phi_input(phi, head, trips);
            b.ult(trips, count)
        });
        b.mul(trips, 3)
    }

    #[test]
    fn what_each_warp_has_one_of_is_wave_uniform_only_in_a_wave_of_one_warp() {
        let mut function = Function::new("k".into(), Vec::new());
        let b = Builder::new(&mut function, Function::ENTRY);
        let (thread, block) = (b.input(Input::ThreadId(0)), b.input(Input::BlockId(0)));
        let warp = b.lshr(thread, LANE_BITS);
        let derived =
            |value| vec![b.add(value, 7), way_taken(&b, b.eq(value, 1)), trips_made(&b, value)];
        let [mut of_block, mut of_warp, of_thread] = [block, warp, thread].map(derived);
        of_block.push(b.ult(thread, 64));
        of_warp.extend([
            b.ult(thread, 96),
            b.ballot(b.eq(thread, 3)),
            b.read_lane(thread, 0),
            b.add(warp, block),
        ]);
        b.terminate(Terminator::Return);

        let (cfg, shape) = (Cfg::new(&function), BlockShape::Exact([128, 1, 1]));
        for (lanes, per_warp, forks) in [
            (32, Uniformity::Wave, &[true, true][..]),
            (64, Uniformity::Warp, &[false, false, true, true]),
        ] {
            let divergence =
                Divergence::analyse(&function, &cfg, shape, lanes == 64, &EntitySet::new());
            for (values, expected) in [
                (&of_block, Uniformity::Wave),
                (&of_warp, per_warp),
                (&of_thread, Uniformity::Divergent),
            ] {
                for &value in values {
                    let what = function.describe(value);
                    assert_eq!(divergence.uniformity(value), expected, "{what}, {lanes} lanes");
                }
            }
            assert_eq!(Vec::from_iter(divergence.forks.iter().map(Fork::parts_a_warp)), forks);
        }
    }
}
