//! Compiles LLVM IR text to an AMDGPU code object.
fn main() {}
