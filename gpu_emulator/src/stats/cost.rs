//! The cost model: the cycles of one SIMD that executed instructions would occupy.
//!
//! It adds up the family's issue rates. It knows nothing of latency, caches, occupancy or units
//! that work side by side, so it compares two versions of a kernel and does not predict a time.

use crate::family::Costs;
use crate::isa::{Class, Counts};

pub fn cost(counts: &Counts, costs: &Costs, wave_size: u32) -> u64 {
    let issue =
        Class::ALL.into_iter().map(|class| counts.issues(class) * (costs.cycles)(class, wave_size));
    let bytes = counts.global_bytes + counts.lds_bytes + counts.scratch_bytes;
    issue.sum::<u64>() + bytes / costs.bytes_per_cycle
}
