//! The CUDA driver API, on top of HIP.
//!
//! [`api`] is the C edge: it checks, converts and calls. The modules beside it own the objects.
#![allow(dead_code)]

mod api;
mod cuda;
mod device;
mod driver;
mod error;
mod handle;
mod log;
mod process;
mod services;
mod symbols;
