//! Chooses the instructions that move values between lanes.
//!
//! The general one, `ds_bpermute`, goes through the LDS unit. Where the source lane depends on the
//! lane's own number alone, it is evaluated for all 32 lanes, and a pattern that one vector
//! instruction can do gets that instruction. Those treat both warps of a wave alike.

use super::{family, launch};
use crate::ir::{Builder, Dpp, Function, Intrinsic, Op, Type, Value};
use crate::passes::Options;
use crate::passes::per_thread::PerThread;
use crate::target::WARP_SIZE;

const WARP: usize = WARP_SIZE as usize;
/// DPP and `permlane` work within rows of this many lanes.
const ROW: usize = 16;

/// The lane that each lane reads.
type Pattern = [usize; WARP];

pub fn run(function: &mut Function, options: &Options) {
    function.rewrite(|b, _, instruction| match (&instruction.op, &instruction.args[..]) {
        (Op::Ballot, &[vote]) => {
            let lanes = options.target.wave.lanes() as u8;
            let all = b.intrinsic(Intrinsic::WaveBallot { lanes }, &[vote]);
            let own = first_lane(b, options).map(|first| b.lshr(all, b.zext(first, Type::I64)));
            Some(b.trunc(own.unwrap_or(all), Type::I32))
        }
        (Op::ReadLane, &[value, lane]) => {
            let pattern = options.optimise.then(|| pattern(&b.function(), lane, options)).flatten();
            let direct = pattern.and_then(|pattern| by_pattern(b, value, &pattern, options));
            Some(direct.unwrap_or_else(|| {
                let lane = first_lane(b, options).map_or(lane, |first| b.or(lane, first));
                b.intrinsic(Intrinsic::WavePermute, &[b.shl(lane, 2), value])
            }))
        }
        _ => None,
    });
}

/// Where this lane's warp starts in its wave, if that holds two.
fn first_lane(b: &Builder, options: &Options) -> Option<Value> {
    options.pairs_warps().then(|| b.and(launch::place_in(b, 2 * WARP_SIZE, options), WARP_SIZE))
}

fn by_pattern(b: &Builder, value: Value, pattern: &Pattern, options: &Options) -> Option<Value> {
    let is = |source: &dyn Fn(usize) -> usize| (0..WARP).all(|lane| pattern[lane] == source(lane));
    let dpp = |pattern| Some(b.intrinsic(Intrinsic::WaveDpp { pattern }, &[value]));
    let packed = |sources: &[usize], bits: usize| {
        sources
            .iter()
            .rev()
            .fold(0, |packed, source| packed << bits | (source % (1 << bits)) as u64)
    };
    let permute = |across| {
        let sources = packed(&pattern[..ROW], 4);
        Some(b.intrinsic(Intrinsic::WavePermuteRows { across, sources }, &[value]))
    };
    let first = pattern[0];
    let swizzle = || {
        let kept = first ^ pattern[WARP - 1];
        let swizzle = Intrinsic::WaveSwizzle { kept: kept as u8, inverted: first as u8 };
        is(&|lane| lane & kept ^ first).then(|| b.intrinsic(swizzle, &[value]))
    };
    if is(&|lane| lane) {
        Some(value)
    } else if is(&|_| first) && options.pairs_warps() {
        swizzle()
    } else if is(&|_| first) {
        Some(b.intrinsic(Intrinsic::WaveBroadcast, &[value, b.i32(first as u32)]))
    } else if is(&|lane| lane / 4 * 4 + pattern[lane % 4] % 4) {
        dpp(Dpp::Quads(packed(&pattern[..4], 2) as u8))
    } else if !family::has_row_permutes(options.target.family) {
        if is(&|lane| lane ^ (ROW / 2)) { dpp(Dpp::RowRotate(ROW as u8 / 2)) } else { swizzle() }
    } else if is(&|lane| lane ^ (first % ROW)) {
        dpp(Dpp::RowXor(first as u8))
    } else if is(&|lane| lane / ROW * ROW + first % ROW) {
        dpp(Dpp::RowShare(first as u8))
    } else if is(&|lane| lane / ROW * ROW + pattern[lane % ROW] % ROW) {
        permute(false)
    } else if is(&|lane| ((lane / ROW) ^ 1) * ROW + pattern[lane % ROW] % ROW) {
        permute(true)
    } else {
        None
    }
}

/// The values of `lane` in every warp of the block, if they are known and the same in each.
fn pattern(function: &Function, lane: Value, options: &Options) -> Option<Pattern> {
    let sources = PerThread::new(function, options.variant.block).values(lane)?;
    let pattern: Pattern =
        std::array::from_fn(|lane| sources[lane % sources.len()] as usize % WARP);
    let agrees = |(thread, &source): (usize, &u128)| pattern[thread % WARP] as u128 == source;
    sources.iter().enumerate().all(agrees).then_some(pattern)
}
