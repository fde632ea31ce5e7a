//! The instruction set on its own, with LLVM's assembler and disassembler as the other party.

mod arithmetic;
mod decoder;
mod dots;
mod gcn;
mod harness;
mod judge;
mod lanes;
mod matrices;
mod memory;
mod opcodes;
mod ordering;
mod rdna1;
mod rdna4;
