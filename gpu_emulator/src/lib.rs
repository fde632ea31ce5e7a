//! An emulated AMD GPU: the kernel driver's interface and the RDNA instruction set.

pub mod isa;
