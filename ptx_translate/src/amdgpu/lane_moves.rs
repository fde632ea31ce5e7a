//! Chooses the instructions that move values between lanes.
//!
//! The general one, `ds_bpermute`, goes through the LDS unit. Where the source lane depends on the
//! lane's own number alone, it is evaluated for all 32 lanes, and a pattern that one vector
//! instruction can do gets that instruction.

use super::family;
use crate::ir::{Builder, Dpp, Function, Intrinsic, Op, Value};
use crate::passes::Options;
use crate::passes::per_thread::PerThread;
use crate::target::{Target, WARP_SIZE, Wave};

const WARP: usize = WARP_SIZE as usize;
/// DPP and `permlane` work within rows of this many lanes.
const ROW: usize = 16;

/// The lane that each lane reads.
type Pattern = [usize; WARP];

pub fn run(function: &mut Function, options: &Options) {
    // The instructions number the lanes of a wave, and are given those of a warp.
    let Wave::OneWarp = options.target.wave;
    function.rewrite(|b, _, instruction| match (&instruction.op, &instruction.args[..]) {
        (Op::Ballot, &[vote]) => Some(b.intrinsic(Intrinsic::WaveBallot, &[vote])),
        (Op::ReadLane, &[value, lane]) => {
            let pattern = options.optimise.then(|| pattern(&b.function(), lane, options)).flatten();
            let direct = pattern.and_then(|pattern| by_pattern(b, value, &pattern, options.target));
            Some(
                direct.unwrap_or_else(|| {
                    b.intrinsic(Intrinsic::WavePermute, &[b.shl(lane, 2), value])
                }),
            )
        }
        _ => None,
    });
}

fn by_pattern(b: &Builder, value: Value, pattern: &Pattern, target: &Target) -> Option<Value> {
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
    if is(&|lane| lane) {
        Some(value)
    } else if is(&|_| first) {
        Some(b.intrinsic(Intrinsic::WaveBroadcast, &[value, b.i32(first as u32)]))
    } else if is(&|lane| lane / 4 * 4 + pattern[lane % 4] % 4) {
        dpp(Dpp::Quads(packed(&pattern[..4], 2) as u8))
    } else if !family::has_row_permutes(target.family) {
        None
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
