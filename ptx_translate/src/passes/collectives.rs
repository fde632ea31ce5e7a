//! Expands collectives, given that their members run them together.
//!
//! Lanes with different member masks may share one instruction, so each result is worked out over
//! all running lanes and then cut down to the lane's own members.

use super::Options;
use crate::ir::{Builder, Collective, Function, Intrinsic, Op, Rmw, Type, Value};

/// Builds what a lane holds, whose number is the same throughout the warp.
type Broadcast = fn(&Builder, Value, Value) -> Value;

pub fn run(function: &mut Function, options: &Options) {
    let broadcast: Broadcast = match options.pairs_warps() {
        true => |b, value, lane| b.read_wide_lane(value, lane),
        false => |b, value, lane| b.intrinsic(Intrinsic::WaveBroadcast, &[value, lane]),
    };
    function.rewrite(|b, _, instruction| match instruction.op {
        Op::Collective(kind) => Some(expand(b, broadcast, kind, &instruction.args)),
        _ => None,
    });
}

fn expand(b: &Builder, broadcast: Broadcast, kind: Collective, args: &[Value]) -> Value {
    let mask = args[0];
    match kind {
        Collective::Sync => {
            b.order_memory_in_warp();
            mask
        }
        Collective::Converge => mask,
        Collective::Shuffle => b.read_lane(args[1], args[2]),
        Collective::Ballot => b.and(b.ballot(args[1]), mask),
        Collective::Match => b.and(lanes_with_same(b, broadcast, args[1]), mask),
        Collective::Reduce(operation) => reduce(b, broadcast, operation, mask, args[1]),
    }
}

/// The running lanes that hold the same value as this one. Takes one turn for each distinct value.
fn lanes_with_same(b: &Builder, broadcast: Broadcast, value: Value) -> Value {
    let value = b.freeze(value);
    let (remaining, found) = (b.variable(b.ballot(b.bool(true))), b.variable(b.i32(0)));
    b.repeat(|| {
        let is_same = b.eq(value, broadcast(b, value, b.lowest_lane(b.get(remaining))));
        let same = b.ballot(is_same);
        b.set(found, b.select(is_same, same, b.get(found)));
        b.set(remaining, b.and(b.get(remaining), b.not(same)));
        b.ne(b.get(remaining), 0)
    });
    b.get(found)
}

/// Whether the `size` members of each lane's `mask` all run, and make an aligned power of two.
fn are_whole_tiles(b: &Builder, mask: Value, size: Value) -> Value {
    let running = b.ballot(b.bool(true));
    if b.as_constant(mask) == Some(u32::MAX.into()) {
        return b.eq(running, mask);
    }
    let lowest = b.lshr(b.i32(-1), b.and(b.neg(size), 31));
    let tile = b.shl(lowest, b.and(b.lane(), b.neg(size)));
    let faults = [b.xor(mask, tile), b.and(mask, b.not(running)), b.and(size, b.sub(size, 1))];
    b.eq(b.ballot(b.ne(b.or(b.or(faults[0], faults[1]), faults[2]), 0)), 0)
}

/// Tiles take five steps of a butterfly, and other masks a turn for each running lane.
fn reduce(b: &Builder, broadcast: Broadcast, operation: Rmw, mask: Value, value: Value) -> Value {
    let combine = |x, y| match operation {
        Rmw::And => b.and(x, y),
        Rmw::Or => b.or(x, y),
        Rmw::Xor => b.xor(x, y),
        Rmw::SMin | Rmw::UMin => b.min(x, y, operation == Rmw::SMin),
        Rmw::SMax | Rmw::UMax => b.max(x, y, operation == Rmw::SMax),
        _ => b.add(x, y),
    };
    let size = b.intrinsic(Intrinsic::CountOnes, &[mask]);
    let butterfly = |sum, step| {
        let combined = combine(sum, b.read_lane(sum, b.xor(b.lane(), step)));
        b.select(b.ugt(size, step), combined, sum)
    };
    let result = b.variable([1, 2, 4, 8, 16].into_iter().fold(value, butterfly));
    b.when(b.not(are_whole_tiles(b, mask, size)), || {
        b.set(result, value);
        let remaining = b.variable(b.ballot(b.bool(true)));
        b.repeat(|| {
            let lane = b.lowest_lane(b.get(remaining));
            let counts = b.and(b.trunc(b.lshr(mask, lane), Type::I1), b.ne(lane, b.lane()));
            let combined = combine(b.get(result), broadcast(b, value, lane));
            b.set(result, b.select(counts, combined, b.get(result)));
            b.set(remaining, b.and(b.get(remaining), b.sub(b.get(remaining), 1)));
            b.ne(b.get(remaining), 0)
        });
    });
    b.get(result)
}
