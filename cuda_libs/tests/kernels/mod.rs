//! A kernel that uses all that a launch can give it.

use library_kernels::{Address, kernels};

pub const THREADS: u32 = 64;

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Order {
    Forwards = 3,
    Backwards = 7,
}

/// It has padding after its first field and its last.
#[repr(C)]
pub struct Numbering {
    pub first: i8,
    pub out: Address,
    pub steps: [u32; 3],
}

kernels! {
    mod numbering;
    types = [[I32], [F32]];
    most_threads = THREADS;
    fn number(Numbering, order: Order, rounds: u32);
}
