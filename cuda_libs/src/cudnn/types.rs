//! The types that the implemented rows of `functions.txt` name.
#![allow(non_camel_case_types, reason = "cuDNN's names")]

use c_edge::Failure;

pub use crate::edge::arguments::*;
use crate::edge::stubs::Api;

pub type Out<T> = c_edge::Out<T, Error>;
pub type cudnnStatus_t = Enum<Error>;

enumerations! {
    pub enum Error { BadParam = 2000, NotSupported = 3000, Internal = 4000 }
}

impl Failure for Error {
    const INVALID_VALUE: Self = Self::BadParam;
    const OUT_OF_MEMORY: Self = Self::Internal;
    const BUG: Self = Self::Internal;

    fn code(self) -> u32 {
        self as u32
    }
}

impl Api for Error {
    const MISSING: Self = Self::NotSupported;
}
