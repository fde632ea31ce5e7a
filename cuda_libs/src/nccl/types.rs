//! The types that the implemented rows of `functions.txt` name.
#![allow(non_camel_case_types, reason = "NCCL's names")]

use c_edge::Handle;
pub use hip_bindings::rccl::UniqueId as ncclUniqueId;

use super::communicator::Communicator;
pub use super::config::Header as ncclConfig_t;
pub use super::operation::Kind;
pub use super::status::Error;
use crate::edge::arguments::{Enum, enumerations};
use crate::edge::stubs::{Api, Returned};

pub type In<T> = c_edge::In<T, Error>;
pub type Out<T> = c_edge::Out<T, Error>;

pub type ncclComm_t = Handle<Communicator>;
pub type ncclDataType_t = Enum<DataType>;
pub type ncclScalarResidence_t = Enum<Residence>;
/// One of NCCL's own reductions, or one that the program has made.
pub type ncclRedOp_t = u32;

enumerations! {
    /// RCCL gives the first ten the same numbers.
    pub enum DataType {
        I8 = 0, U8 = 1, I32 = 2, U32 = 3, I64 = 4, U64 = 5, F16 = 6, F32 = 7, F64 = 8, Bf16 = 9, E4m3 = 10, E5m2 = 11,
    }

    pub enum Residence { Device = 0, Host = 1 }
}

impl DataType {
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::E4m3 | Self::E5m2 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_fp8(self) -> bool {
        matches!(self, Self::E4m3 | Self::E5m2)
    }
}

/// A number of ranks, the caller's place among them, and their stride.
#[repr(C)]
pub struct ncclTeam_t([i32; 3]);

impl Returned for ncclTeam_t {
    fn nothing<E: Api>() -> Self {
        Self([0; 3])
    }
}
