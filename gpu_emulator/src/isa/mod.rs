//! RDNA2 and RDNA3 machine code, in wave32 and wave64.
//!
//! A [`WorkGroup`] runs code that it reads through a [`Host`]. Where hardware would misbehave it
//! stops with a [`Fault`].
//!
//! Code is decoded through the opcode `table`, and each straight run of it is lowered once to
//! micro-operations, whose handlers are in `exec` and `memory`. The `judge` checks waits and hazards
//! once for each way in which a run is reached; `code` remembers both.

mod code;
mod config;
mod counts;
mod decode;
mod disassemble;
mod exec;
mod fault;
mod group;
mod host;
mod image;
mod inst;
mod judge;
mod lower;
mod memory;
mod table;
mod wave;

pub use code::CodeCache;
pub use config::{Config, Generation, Options, SCRATCH_BASE};
pub use counts::{Class, Counts};
pub use disassemble::disassemble;
pub use fault::{Fault, FaultKind};
pub use group::{Progress, WorkGroup};
pub use host::{Host, Region};
