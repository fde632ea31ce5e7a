//! The cost model: the cycles of one SIMD that executed instructions would occupy.
//!
//! It adds up issue rates. It knows nothing of latency, caches, occupancy or units that work side
//! by side, so it compares two versions of a kernel and does not predict a time.

use crate::isa::{Class, Counts, Generation};

/// LDS and the first-level cache each move 128 bytes a cycle for a CU's two SIMDs.
const BYTES_PER_CYCLE: u64 = 64;

/// Cycles for one instruction of a wave32, and whether a wave64 takes twice as many.
fn cycles(class: Class, generation: Generation) -> (u64, bool) {
    match class {
        // A SIMD has 32 lanes, and 8 for the slower operations.
        Class::Valu => (1, true),
        Class::QuarterRate | Class::Transcendental => (4, true),
        // Two double-precision lanes on RDNA2, one on RDNA3.
        Class::F64 if generation == Generation::Rdna2 => (16, true),
        Class::F64 => (32, true),
        // 8192 operations at 512 a cycle for a CU, whatever the wave size.
        Class::Wmma => (32, false),
        Class::Salu | Class::Branch | Class::Barrier | Class::ScalarMemory => (1, false),
        Class::Wait => (0, false),
        // A CU takes one wave's addresses a cycle; a flat instruction goes down both paths.
        Class::Lds | Class::Global | Class::Scratch => (2, true),
        Class::Flat => (4, true),
        // A CU filters 4 texels a cycle.
        Class::Image => (16, true),
    }
}

pub fn cost(counts: &Counts, generation: Generation, wave_size: u32) -> u64 {
    let issue = Class::ALL.into_iter().map(|class| {
        let (cycles, per_half) = cycles(class, generation);
        counts[class] * cycles * if per_half { u64::from(wave_size / 32) } else { 1 }
    });
    let bytes = counts.global_bytes + counts.lds_bytes + counts.scratch_bytes;
    issue.sum::<u64>() + bytes / BYTES_PER_CYCLE
}
