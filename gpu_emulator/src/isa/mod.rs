//! The compute units: they run any family's machine code, in wave32 and wave64.
//!
//! A [`WorkGroup`] runs code that it reads through a [`Host`]. Where hardware would misbehave it
//! stops with a [`Fault`]. All that it knows about a family is in an [`InstructionSet`].
//!
//! Decoding gives each instruction one of the `operations`. Each straight run of instructions is
//! lowered once to micro-operations, whose handlers are in `exec` and `memory`. The `judge` checks
//! waits and hazards once for each way in which a run is reached; `code` remembers both.
//! For the statistics, `timing` looks on.

mod code;
mod config;
mod counts;
pub(crate) mod decode;
pub(crate) mod disassemble;
pub(crate) mod exec;
mod fault;
mod format;
mod group;
mod host;
pub(crate) mod image;
pub(crate) mod inst;
pub(crate) mod instruction_set;
pub(crate) mod judge;
mod lower;
mod memory;
pub(crate) mod opcodes;
pub(crate) mod operations;
pub(crate) mod timing;
mod wave;

pub use code::CodeCache;
pub use config::{Config, Options, SCRATCH_BASE};
pub use counts::{Class, Counts};
pub use disassemble::disassemble;
pub use fault::{Fault, FaultKind};
pub use format::Format;
pub use group::{Progress, WorkGroup};
pub use host::{Host, Position, Region};
pub use instruction_set::InstructionSet;
