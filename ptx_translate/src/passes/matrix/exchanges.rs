//! The steps of which changes of layout are made. The whole warp is running.
//!
//! LLVM makes a move within sixteen lanes part of a permutation of bytes that uses it, but not of a
//! select. So these choose between two words by permuting.

use crate::ir::{Builder, Intrinsic, Value};

pub fn lane_has(b: &Builder, bit: u32) -> Value {
    b.ne(b.and(b.lane(), bit), 0)
}

/// `moved`, which comes from another lane, if `takes_it`, and else `own`.
pub fn moved_or(b: &Builder, takes_it: Value, moved: Value, own: Value) -> Value {
    let bytes = b.select(takes_it, b.i32(0x0706_0504), 0x0302_0100);
    let word = b.intrinsic(Intrinsic::PermuteBytes, &[b.to_int(moved), b.to_int(own), bytes]);
    b.bitcast(word, b.type_of(own))
}

fn neighbour(b: &Builder, bit: u32, word: Value) -> Value {
    b.read_lane(word, b.xor(b.lane(), bit))
}

/// What was numbered by two registers comes to be numbered by a bit of the lane, and the other way
/// about.
pub fn transpose(b: &Builder, bit: u32, x: Value, y: Value) -> [Value; 2] {
    let is_far = lane_has(b, bit);
    [(is_far, x, y), (b.not(is_far), y, x)]
        .map(|(takes_it, own, other)| moved_or(b, takes_it, neighbour(b, bit, other), own))
}

/// As [`transpose`], for the two halves of a word.
pub fn transpose_halves(b: &Builder, bit: u32, word: Value) -> Value {
    let bytes = b.select(lane_has(b, bit), b.i32(0x0302_0706), 0x0504_0100);
    b.intrinsic(Intrinsic::PermuteBytes, &[neighbour(b, bit, word), word, bytes])
}

pub fn swap_if(b: &Builder, condition: Value, [x, y]: [Value; 2]) -> [Value; 2] {
    [b.select(condition, y, x), b.select(condition, x, y)]
}
