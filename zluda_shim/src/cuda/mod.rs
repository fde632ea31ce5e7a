//! CUDA's types, constants and result codes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Error {
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    Deinitialized = 4,
    InvalidHandle = 400,
    Unknown = 999,
}

impl Error {
    pub fn from_code(code: u32) -> Option<Self> {
        (code == 1).then_some(Self::InvalidValue)
    }
}
