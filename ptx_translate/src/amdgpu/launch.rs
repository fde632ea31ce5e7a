//! Fetches what a thread learns from its launch: from registers, and from the hidden arguments.

use crate::abi::{BlockShape, Grid, HiddenArgs};
use crate::ir::{AccessKind, Builder, Flags, Function, Input, Intrinsic, Op, Type, Value};
use crate::passes::Options;
use crate::target::{WARP_SIZE, Wave};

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
        Input::Lane => {
            // `WaveLane` counts only the first 32 lanes of a wave.
            let Wave::OneWarp = options.target.wave;
            let lane = match options.variant.block.rows_are_whole_warps() {
                true => b.intrinsic(Intrinsic::WorkItemId { axis: 0 }, &[]),
                false => b.intrinsic(Intrinsic::WaveLane, &[]),
            };
            b.and(lane, WARP_SIZE - 1)
        }
    })
}
