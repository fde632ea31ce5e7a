//! RDNA2 and RDNA3 machine code, in wave32 and wave64.
//!
//! A [`WorkGroup`] runs code that it reads through a [`Host`]. Where hardware would misbehave it
//! stops with a [`Fault`].

mod config;
mod counts;
mod fault;
mod group;
mod host;

pub use config::{Config, Generation, Options, SCRATCH_BASE};
pub use counts::{Class, Counts};
pub use fault::{Fault, FaultKind};
pub use group::{CodeCache, Progress, WorkGroup};
pub use host::{Host, Region};
