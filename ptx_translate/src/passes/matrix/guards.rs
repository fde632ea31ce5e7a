//! Makes a wave jump over any WMMA that none of its lanes reaches.
//!
//! LLVM 22 drops the jump over a short block, as if all of its instructions did nothing with no lane
//! active. But WMMA ignores the execution mask (RDNA3's manual, 3.2.3). The jump stays if the block
//! holds assembly, even none at all.

use crate::ir::{Builder, Effects, Function, Op, Type, Value};

pub fn run(function: &mut Function) {
    for block in function.blocks.keys() {
        let is_wmma = |&value: &Value| matches!(&function[value].op, Op::Intrinsic(name, _) if name.contains(".wmma."));
        if function.blocks[block].values.iter().any(is_wmma) {
            Builder::new(function, block).push(
                Op::Asm(Box::default(), Effects::Any),
                Type::VOID,
                &[],
            );
        }
    }
}
