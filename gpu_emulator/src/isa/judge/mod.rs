//! Checks what hardware leaves to the program: waiting for loads, and keeping apart the
//! instructions that form a hazard. The family supplies its counters and its hazards.
//!
//! The verdict depends only on the path that a wave has taken, never on its data, so [`History`]
//! is a value that `code` can remember.

mod hazards;
mod span;
mod waits;

pub use self::hazards::{HazardState, Hazards};
pub use self::span::{Span, scalars_of};
use self::waits::Loads;
pub use self::waits::{Counter, Traffic, counters_raised_by};
use super::inst::Inst;
use super::{FaultKind, InstructionSet};

/// All of a wave's past that bears on what it may do next.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct History {
    loads: Loads,
    hazards: HazardState,
}

impl History {
    pub fn new(isa: &InstructionSet) -> History {
        History { loads: Loads::default(), hazards: (isa.hazards)() }
    }

    /// Checks the next instruction, and records it.
    pub fn admit(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        self.loads.admit(inst)?;
        self.hazards.admit(inst).map_err(FaultKind::Hazard)
    }

    /// Records which spaces the flat load that has just run has [`reached`](super::wave::reached).
    pub fn resolve_flat_load(&mut self, load: &Inst, reached: u8) {
        self.loads.resolve_flat(load, reached);
    }
}
