//! Emits the IR as LLVM text.
