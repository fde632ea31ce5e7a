//! Fetches what a thread learns from its launch: from registers, and from the hidden arguments.

use crate::abi::{BlockShape, Grid, HiddenArgs};
use crate::ir::{AccessKind, Builder, Flags, Function, Input, Intrinsic, Op, Type, Value};
use crate::passes::Options;
use crate::target::WARP_SIZE;

pub fn run(function: &mut Function, options: &Options) {
    function.rewrite(|b, _, instruction| match instruction.op {
        Op::Input(input) => fetch(b, input, options),
        _ => None,
    });
}

fn fetch(b: &Builder, input: Input, options: &Options) -> Option<Value> {
    let hidden = |field: u32, axis: u8| {
        let offset = options.params.hidden_offset() + field + 4 * u32::from(axis);
        b.load_as(AccessKind::Invariant, Type::I32, b.offset(b.input(Input::Arguments), offset))
    };
    Some(match input {
        Input::Arguments => return None,
        Input::ThreadId(axis) => b.intrinsic(Intrinsic::WorkItemId { axis }, &[]),
        Input::BlockSize(axis) => match options.variant.block {
            BlockShape::Exact(shape) => b.i32(shape[usize::from(axis)]),
            // The mask tells LLVM that 24-bit multiplies will do.
            BlockShape::AtMost(_) => b.and(hidden(HiddenArgs::BLOCK, axis), 0x7ff),
        },
        Input::BlockId(axis) => {
            let group = b.intrinsic(Intrinsic::WorkGroupId { axis }, &[]);
            if options.variant.grid == Grid::Whole {
                return Some(group);
            }
            let id = b.add(group, hidden(HiddenArgs::BLOCK_OFFSET, axis));
            b.flagged(id, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP)
        }
        Input::GridSize(axis) => hidden(HiddenArgs::GRID, axis),
        Input::Lane => b.and(place_in(b, WARP_SIZE, options), WARP_SIZE - 1),
    })
}

/// A number whose low bits give the thread's place among so many `lanes`: a warp's, or a wave's.
pub fn place_in(b: &Builder, lanes: u32, options: &Options) -> Value {
    if options.variant.block.rows_are_multiples_of(lanes) {
        return b.intrinsic(Intrinsic::WorkItemId { axis: 0 }, &[]);
    }
    let count = |upper, start| b.intrinsic(Intrinsic::WaveLanesBefore { upper }, &[start]);
    let lower = count(false, b.i32(0));
    if options.pairs_warps() { count(true, lower) } else { lower }
}
