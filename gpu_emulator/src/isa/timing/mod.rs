//! What the compute units contribute to the modelled time. It only looks, and changes nothing.
//!
//! An [`Observer`] follows a few groups of a dispatch cycle by cycle, each as if it ran alone. All
//! groups add to a [`Footprint`], a sample of the cache lines that the dispatch touches. From these
//! `stats::time` works out how long the whole dispatch takes.

mod banks;
mod footprint;
mod near_caches;
mod observer;
mod plan;

use std::ops::AddAssign;

pub use self::footprint::{Footprint, Touch};
pub(super) use self::observer::Observer;
pub(super) use self::plan::Plan;
use super::Class;

/// The bytes of a cache line, and of one cycle of a CU's LDS or first-level cache.
pub const LINE_BYTES: u64 = 128;

/// The cycles from an instruction's issue until its result can be used.
#[derive(Clone, Copy)]
pub struct Latencies {
    pub arithmetic: fn(Class) -> u64,
    pub taken_branch: u64,
    pub lds: u64,
    pub scalar_cache: u64,
    /// These are of a vector load, by where it finds its data.
    pub l0: u64,
    pub l1: u64,
    pub l2: u64,
    pub infinity_cache: u64,
    pub vram: u64,
    pub pcie: u64,
}

/// The part of a GPU that an observed group has to itself.
#[derive(Clone, Copy)]
pub struct Processor {
    /// The cycles for which one instruction of a wave of this size occupies a SIMD.
    pub issue: fn(Class, u32) -> u64,
    pub latencies: &'static Latencies,
    pub cus: u32,
    pub simds: u32,
    pub l0_lines: u64,
    pub l1_lines: u64,
    /// Whether system memory lies across a bus. An integrated GPU's does not.
    pub has_bus: bool,
}

/// A time in cycles, in two cases: that every line from beyond L1 is found in L2, and that every
/// one comes from VRAM. Where they do come from is known only when the dispatch has ended.
#[derive(Clone, Copy, Default)]
pub struct Cycles {
    pub cached: u64,
    pub uncached: u64,
}

impl Cycles {
    fn plus(self, cycles: u64) -> Cycles {
        Cycles { cached: self.cached + cycles, uncached: self.uncached + cycles }
    }

    fn pairwise(self, other: Cycles, choose: fn(u64, u64) -> u64) -> Cycles {
        Cycles {
            cached: choose(self.cached, other.cached),
            uncached: choose(self.uncached, other.uncached),
        }
    }

    fn max(self, other: Cycles) -> Cycles {
        self.pairwise(other, u64::max)
    }
}

/// The sums over some observed groups.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    pub instructions: u64,
    /// From each group's start to its end.
    pub duration: Cycles,
    /// The cycles for which a CU's LDS was busy, and those of them that were bank conflicts.
    pub lds_cycles: u64,
    pub bank_conflicts: u64,
    /// The same for a CU's first-level vector cache.
    pub l0_cycles: u64,
    /// The lines that went to and from each of these.
    pub l1_lines: u64,
    pub l2_lines: u64,
    pub pcie_lines: u64,
    /// The loads that reached L2, and the lines that they asked it for.
    pub l2_loads: u64,
    pub l2_lines_loaded: u64,
}

impl AddAssign for Observed {
    fn add_assign(&mut self, other: Observed) {
        self.instructions += other.instructions;
        self.duration = self.duration.pairwise(other.duration, |a, b| a + b);
        self.lds_cycles += other.lds_cycles;
        self.bank_conflicts += other.bank_conflicts;
        self.l0_cycles += other.l0_cycles;
        self.l1_lines += other.l1_lines;
        self.l2_lines += other.l2_lines;
        self.pcie_lines += other.pcie_lines;
        self.l2_loads += other.l2_loads;
        self.l2_lines_loaded += other.l2_lines_loaded;
    }
}
