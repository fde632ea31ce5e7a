//! Where C programs enter Cuprite. The driver and the replacement libraries share all of it.
//!
//! An API implements [`Failure`] for its error, and its functions are then ordinary Rust functions
//! that return a `Result`. They take the caller's pointers as [`In`], [`Out`] and [`Text`], and its
//! objects as [`Handle`]s into a [`Table`]. [`entry_point!`] makes the C function around one.

mod entry;
mod handle;
mod pointer;
mod trace;

pub use c_edge_macros::export;
pub use entry::{Failure, call, guarded};
pub use handle::{Handle, Object, Table};
pub use pointer::{In, Out, Text};
pub use trace::{logs_calls, may_trace, traced};

#[cfg(test)]
mod tests;
