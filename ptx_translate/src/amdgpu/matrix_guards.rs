//! Makes a wave jump over any WMMA or MFMA that none of its lanes reaches.
//!
//! LLVM 22 drops the jump over a short block, as if all of its instructions did nothing with no lane
//! active. But WMMA ignores the execution mask (RDNA3's manual, 3.2.3), and so does MFMA.

use crate::ir::{Builder, Function, Intrinsic, Op, Value};

pub fn run(function: &mut Function) {
    for block in function.blocks.keys() {
        let is_product = |&value: &Value| {
            matches!(
                function[value].op,
                Op::Intrinsic(Intrinsic::Wmma { .. } | Intrinsic::Mfma { .. })
            )
        };
        if function.blocks[block].values.iter().any(is_product) {
            Builder::new(function, block).intrinsic(Intrinsic::KeepJump, &[]);
        }
    }
}
