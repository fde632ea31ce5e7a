//! CUDA's types, constants and result codes.

mod error;

pub use cuda_types::*;
pub use error::Error;
