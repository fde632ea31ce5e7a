//! The GPUs, in CUDA's numbering.
