//! cuBLASLt: matrix products with a bias and an activation. It shares cuBLAS's handle, statuses,
//! versions and kernels.

mod attributes;
pub mod descriptor;
pub mod matmul;
pub mod types;

pub use crate::cublas::{handle, status, version};
