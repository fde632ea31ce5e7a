//! Makes the block's size a constant, if the variant fixes it.

use super::Options;
use crate::abi::BlockShape;
use crate::ir::{Function, Input, Op};

pub fn run(function: &mut Function, options: &Options) {
    let BlockShape::Exact(shape) = options.variant.block else { return };
    function.rewrite(|b, _, instruction| match instruction.op {
        Op::Input(Input::BlockSize(axis)) => Some(b.i32(shape[usize::from(axis)])),
        Op::Input(Input::ThreadId(axis)) if shape[usize::from(axis)] == 1 => Some(b.i32(0)),
        _ => None,
    });
}
