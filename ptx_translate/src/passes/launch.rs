//! What a thread learns from its launch: first what the variant makes constant, and at the end the
//! instructions that fetch the rest.

use super::Options;
use crate::abi::{BlockShape, HiddenArgs};
use crate::ir::{AccessKind, Builder, Flags, Function, Input, Op, Type, Value};
use crate::target::WARP_SIZE;

/// Makes the block's size a constant, if the variant fixes it.
pub fn specialise(function: &mut Function, options: &Options) {
    let BlockShape::Exact(shape) = options.variant.block else { return };
    function.rewrite(|b, _, instruction| match instruction.op {
        Op::Input(Input::BlockSize(axis)) => Some(b.i32(shape[usize::from(axis)])),
        Op::Input(Input::ThreadId(axis)) if shape[usize::from(axis)] == 1 => Some(b.i32(0)),
        _ => None,
    });
}

pub fn expand(function: &mut Function, options: &Options) {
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
    let hardware = |name: &str, axis: u8| {
        let axis = ["x", "y", "z"][usize::from(axis)];
        b.intrinsic(format!("llvm.amdgcn.{name}.id.{axis}"), Type::I32, &[])
    };
    Some(match input {
        Input::Arguments => return None,
        Input::ThreadId(axis) => hardware("workitem", axis),
        Input::BlockSize(axis) => match options.variant.block {
            BlockShape::Exact(shape) => b.i32(shape[usize::from(axis)]),
            // The mask tells LLVM that 24-bit multiplies will do.
            BlockShape::AtMost(_) => b.and(hidden(HiddenArgs::BLOCK, axis), 0x7ff),
        },
        Input::BlockId(axis) => {
            let id = b.add(hardware("workgroup", axis), hidden(HiddenArgs::BLOCK_OFFSET, axis));
            b.flagged(id, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP)
        }
        Input::GridSize(axis) => hidden(HiddenArgs::GRID, axis),
        Input::Lane => {
            let lane = match options.rows_are_whole_warps() {
                true => hardware("workitem", 0),
                false => b.math("llvm.amdgcn.mbcnt.lo", &[b.i32(-1), b.i32(0)]),
            };
            b.and(lane, WARP_SIZE - 1)
        }
    })
}
