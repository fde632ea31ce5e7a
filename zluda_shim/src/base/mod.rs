//! The lowest layer: what every other one needs. It knows no GPU and none of CUDA's objects.

pub mod capture_mode;
pub mod cuda;
pub mod error;
pub mod fault;
pub mod handle;
pub mod id;
pub mod lock;
pub mod pointer;
pub mod process;
pub mod shared_file;
