//! The kinds of object that a program holds by handle. Each kind has a [`Table`], which is part of
//! its layer's state.

pub use c_edge::{Handle, Table};

/// Tells the handles of different tables apart.
#[derive(Clone, Copy)]
pub enum Kind {
    Context = 1,
    Stream,
    Event,
    Module,
    Function,
    Library,
    Kernel,
    Linker,
    Pool,
    PhysicalMemory,
    Graph,
    GraphNode,
    GraphExec,
    UserObject,
    Array,
    Mipmap,
    Reference,
}

/// `object!(Type, Kind, Error)` lets `Type` have handles, for a bad one of which CUDA returns
/// `Error`.
macro_rules! object {
    ($type:ty, $kind:ident, $invalid:ident) => {
        impl c_edge::Object for $type {
            type Error = $crate::base::error::Error;
            const KIND: u8 = $crate::base::handle::Kind::$kind as u8;
            const INVALID: Self::Error = Self::Error::$invalid;
        }
    };
}
pub(crate) use object;
