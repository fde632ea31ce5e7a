//! Takes one kernel from its syntax tree to LLVM text.
