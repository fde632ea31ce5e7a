//! Translates PTX to LLVM IR for AMD GPUs.
