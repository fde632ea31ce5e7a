//! The C entry points. Each checks its arguments, converts them and calls a layer below.

mod array;
mod batch;
mod context;
mod copy;
mod default_stream;
mod device;
mod driver;

mod event;
mod export_tables;
mod function;
mod graph;
mod handles;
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
mod symbols;
mod texture;
mod virtual_memory;

/// What every file of entry points needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use c_edge::export;

    pub use super::default_stream::DefaultStream;
    pub use super::handles::Lookup;
    pub use crate::base::error::{Error, Result, ensure, valid};
    pub use crate::base::handle::Handle;
    pub use crate::base::pointer::{In, Out, Text};
    pub use crate::driver::DRIVER;
}
