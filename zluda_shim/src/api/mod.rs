//! The C edge. Each entry point checks its arguments, converts them and calls the core.

mod array;
mod batch;
mod context;
mod copy;
mod device;
mod driver;
pub mod edge;
mod event;
mod export_tables;
mod function;
mod graph;
mod hip_table;
mod ipc;
mod jit;
mod launch;
mod managed;
mod memory;
mod module;
mod old_launch;
mod pointer;
mod pool;
mod reference;
mod stream;
mod stream_value;
mod texture;
mod virtual_memory;

/// What every file of entry points needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use zluda_shim_macros::export;

    pub use super::edge::{In, Out, Text};
    pub use crate::error::{Error, Result, ensure, valid};
    pub use crate::handle::Handle;
}
