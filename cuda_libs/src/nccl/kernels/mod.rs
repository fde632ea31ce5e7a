//! The one computation that a communicator of one rank can be asked for.

use library_kernels::{Address, kernels};

pub const THREADS: u32 = 256;

#[repr(C)]
pub struct Scaling {
    pub from: Address,
    pub to: Address,
    pub count: u64,
    /// The factor, unless it has an address.
    pub bits: u64,
    pub address: Address,
}

kernels! {
    mod scaling;
    types = [[I8], [F16], [Bf16], [F32], [F64]];
    most_threads = THREADS;
    /// With `is_integer`, the elements are integers of the type's size, signed or not.
    fn scale(Scaling, is_integer: bool);
}
