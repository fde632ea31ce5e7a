//! Expands a block's numbered barriers, given that the lanes of a warp reach each one together.
//!
//! The hardware has one barrier, which waits for every wave that has not ended. While all threads
//! take part, numbers make no difference and that barrier serves for all. A barrier for only some of
//! the warps is a word in LDS, which one lane of each warp updates and the warp then polls.
//!
//! Two warps of one wave come to the hardware's barrier as one, and a warp that polls holds the other.
//! The lane scheduler sees to both, once [`expose_waits`] has shown them to it.

use super::{Options, clean};
use crate::abi::BlockShape;
use crate::ir::{
    AccessKind, Barrier, Builder, Flags, Function, Instruction, Intrinsic, Module, Op, Ordering,
    Rmw, Scope, SharedId, SharedVariable, Space, Type, Value,
};
use crate::target::WARP_SIZE;

const BARRIERS: u32 = 16;

// A software barrier's word has four fields of 16 bits.
const WARPS_ARRIVED: u32 = 0;
const VOTES: u32 = 16;
/// The votes of the last round that was completed.
const RESULT: u32 = 32;
const ROUND: u32 = 48;

/// Where warps share a wave, makes the wait at each barrier in software a loop like any other. The
/// hardware's barriers all become alike, and promise nothing about where the two warps come to them.
pub fn expose_waits(module: &mut Module, options: &Options) {
    if !options.pairs_warps() {
        return;
    }
    let in_software = sort(module, options);
    let words = module.barrier_words;
    // Any function with a barrier has become a part of the kernel by now.
    module.kernel_mut().rewrite(|b, _, barrier| {
        let Op::Barrier { kind, aligned } = barrier.op else { return None };
        if !in_software(&b.function(), barrier) {
            let args = [b.i32(0), b.i32(0), barrier.args[2]];
            return Some(b.push(Op::Barrier { kind, aligned: false }, barrier.ty, &args));
        }
        let round = b.push(Op::Barrier { kind: Barrier::Enter, aligned }, Type::I32, &barrier.args);
        Some(match kind {
            Barrier::Arrive => round,
            _ => wait(b, word_of(b, words?, barrier.args[0]), round),
        })
    });
    clean(module.kernel_mut());
}

pub fn run(module: &mut Module, options: &Options) {
    let in_software = sort(module, options);
    let needs_tally = barriers(module)
        .any(|(function, barrier)| barrier.ty != Type::VOID && !in_software(function, barrier));
    let (words, tally) = (module.barrier_words, needs_tally.then(|| allocate(module, 4, 4)));

    for function in module.functions.values_mut() {
        function.rewrite(|b, _, instruction| {
            let Op::Barrier { kind, .. } = instruction.op else { return None };
            let in_software = in_software(&b.function(), instruction);
            Some(match (in_software, kind) {
                (true, _) => software(b, kind, &instruction.args, words?),
                (false, Barrier::Count) => count(b, instruction.args[2], shared(b, tally?)),
                (false, _) => hardware(b),
            })
        });
    }
    if let Some(words) = words {
        module.kernel_mut().prepend(|b| {
            // A block may have fewer threads than there are barriers.
            b.when(b.eq(b.thread_in_block(), 0), || {
                (0..BARRIERS).for_each(|at| b.store(b.offset(shared(b, words), 8 * at), b.i64(0)));
            });
            hardware(b);
        });
    }
}

fn barriers(module: &Module) -> impl Iterator<Item = (&Function, &Instruction)> {
    let all = module.functions.values().flat_map(|f| f.placed().map(move |value| (f, &f[value])));
    all.filter(|(_, instruction)| matches!(instruction.op, Op::Barrier { .. }))
}

/// Gives a test of whether a barrier is carried out in software, and makes the words if any is.
fn sort(
    module: &mut Module,
    options: &Options,
) -> impl Fn(&Function, &Instruction) -> bool + use<> {
    // An arrival cannot use the hardware's barrier, so nor can any wait that might pair with it.
    let (mut arrivals, block) = (0, options.variant.block);
    for (function, barrier) in barriers(module) {
        if let Op::Barrier { kind: Barrier::Arrive, .. } = barrier.op
            && covers_block(function, barrier, block) != Some(false)
        {
            arrivals |= numbers(function, barrier);
        }
    }
    let in_software = move |function: &Function, barrier: &Instruction| {
        matches!(barrier.op, Op::Barrier { kind: Barrier::Enter, .. })
            || covers_block(function, barrier, block) != Some(true)
            || numbers(function, barrier) & arrivals != 0
    };
    if module.barrier_words.is_none() && barriers(module).any(|(f, it)| in_software(f, it)) {
        module.barrier_words = Some(allocate(module, 8 * BARRIERS, 8));
    }
    in_software
}

fn allocate(module: &mut Module, bytes: u32, align: u32) -> SharedId {
    module.shared.push(SharedVariable { bytes: Some(bytes), align, is_declared: false })
}

fn shared(b: &Builder, variable: SharedId) -> Value {
    b.push(Op::Shared(variable), Type::ptr(Space::Shared), &[])
}

/// The set of barrier numbers that an instruction might use.
fn numbers(function: &Function, barrier: &Instruction) -> u32 {
    function
        .constant(barrier.args[0])
        .map_or(u32::MAX, |number| 1 << (number % u128::from(BARRIERS)))
}

/// Whether all warps of the block take part, if that is known.
fn covers_block(function: &Function, barrier: &Instruction, block: BlockShape) -> Option<bool> {
    match (function.constant(barrier.args[1])?, block) {
        (0, _) => Some(true),
        (threads, shape @ BlockShape::Exact(_)) => Some(threads >= shape.max_threads().into()),
        (_, BlockShape::AtMost(_)) => None,
    }
}

/// Waits for the whole block, and orders its memory.
pub(super) fn hardware(b: &Builder) -> Value {
    // Where registers run short anywhere in a stretch that it schedules, LLVM gives up hiding
    // latency in all of it. A tile's loads would then go out one by one, for the sake of its products.
    b.intrinsic(Intrinsic::ScheduleApart, &[]);
    let fence = |ordering| {
        b.flagged(b.push(Op::Fence(ordering, Scope::Block), Type::VOID, &[]), Flags::OF_BARRIER)
    };
    fence(Ordering::Release);
    let barrier = b.intrinsic(Intrinsic::BlockBarrier, &[]);
    fence(Ordering::Acquire);
    barrier
}

fn votes_in_warp(b: &Builder, vote: Value) -> Value {
    b.intrinsic(Intrinsic::CountOnes, &[b.ballot(vote)])
}

fn leader(b: &Builder) -> Value {
    b.lowest_lane(b.ballot(b.bool(true)))
}

/// The tally only ever grows, so it needs neither a first value nor a reset: the count is how much it
/// grew between two barriers.
fn count(b: &Builder, vote: Value, tally: Value) -> Value {
    let read = || b.load_as(AccessKind::Volatile, Type::I32, tally);
    let (before, votes) = (read(), votes_in_warp(b, vote));
    hardware(b);
    b.when(b.eq(leader(b), b.lane()), || b.atomic(Rmw::Add, Scope::Block, tally, votes));
    hardware(b);
    b.sub(read(), before)
}

fn word_of(b: &Builder, words: SharedId, barrier: Value) -> Value {
    b.offset(shared(b, words), b.shl(b.and(barrier, BARRIERS - 1), 3))
}

fn field(b: &Builder, word: Value, at: u32) -> Value {
    b.and(b.trunc(b.lshr(word, at), Type::I32), 0xffff)
}

fn software(b: &Builder, kind: Barrier, args: &[Value], words: SharedId) -> Value {
    let field = |word, at| field(b, word, at);
    let placed = |value, at: u32| b.shl(b.zext(value, Type::I64), at);
    let word = word_of(b, words, args[0]);
    let threads = b.select(b.eq(args[1], 0), b.threads_in_block(), args[1]);
    let warps = b.udiv(b.add(threads, WARP_SIZE - 1), WARP_SIZE);
    let (leader, votes) = (leader(b), votes_in_warp(b, args[2]));
    let round = b.variable(b.i32(0));
    b.fence(Ordering::Release, Scope::Block);
    b.when(b.eq(leader, b.lane()), || {
        let old = b.update_atomically(Scope::Block, Type::I64, word, |old| {
            let new = b.add(old, b.or(placed(votes, VOTES), 1 << WARPS_ARRIVED));
            let next_round = placed(b.add(field(new, ROUND), 1), ROUND);
            let completed = b.or(next_round, placed(field(new, VOTES), RESULT));
            b.select(b.uge(field(new, WARPS_ARRIVED), warps), completed, new)
        });
        b.set(round, field(old, ROUND));
    });
    let round = b.read_lane(b.get(round), leader);
    match kind {
        Barrier::Arrive | Barrier::Enter => round,
        Barrier::Sync | Barrier::Count => wait(b, word, round),
    }
}

/// Waits for the end of a round, and gives its votes.
fn wait(b: &Builder, word: Value, round: Value) -> Value {
    let seen = b.declare(Type::I64);
    b.repeat(|| {
        b.intrinsic(Intrinsic::Sleep, &[]);
        b.set(
            seen,
            b.load_as(AccessKind::Atomic(Ordering::Relaxed, Scope::Block), Type::I64, word),
        );
        b.ne(b.ballot(b.eq(field(b, b.get(seen), ROUND), round)), 0)
    });
    b.fence(Ordering::Acquire, Scope::Block);
    field(b, b.get(seen), RESULT)
}
