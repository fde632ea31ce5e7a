//! What the families with only 64-wide waves have in common: GCN, and CDNA, which continues it.
//! This is no family itself.

pub mod descriptors;
pub mod encodings;
pub mod mnemonics;
pub mod wait_states;

use super::common;
use super::launch::{Descriptor, RESOURCES_1, Resources};
use crate::isa::instruction_set::{Numbered, Register};
use crate::isa::judge::{Counter, Traffic};
use crate::isa::{Class, Position};

/// The last is not in GCN3.
pub const HARDWARE_REGISTERS: &[Numbered<Register>] = &[
    (1, "MODE", Register::Mode),
    (2, "STATUS", Register::Status),
    (3, "TRAPSTS", Register::Zero),
    (4, "HW_ID", Register::Position(position)),
    (5, "GPR_ALLOC", Register::NotModelled),
    (6, "LDS_ALLOC", Register::NotModelled),
    (7, "IB_STS", Register::NotModelled),
    (15, "SH_MEM_BASES", Register::MemoryBases),
];

fn position(Position { engine, array, processor }: Position, wave: u32) -> u32 {
    engine << 13 | array << 12 | processor << 8 | (wave % 4) << 4 | (wave / 4)
}

/// One counter, whose largest value is given, counts both loads and stores.
pub const fn counters(largest: u8) -> [Counter; 3] {
    use Traffic::*;
    [
        Counter {
            name: "vmcnt",
            counts: &[Load, Sample, Store],
            largest,
            in_waitcnt: Some(|imm| imm & 15 | imm >> 10 & 48),
        },
        Counter { name: "expcnt", counts: &[Export], largest: 7, in_waitcnt: Some(|imm| imm >> 4) },
        Counter {
            name: "lgkmcnt",
            counts: &[Lds, Scalar],
            largest: 15,
            in_waitcnt: Some(|imm| imm >> 8),
        },
    ]
}

/// Beside those within a row, DPP can shift the whole wave by a lane, and pass on a row's last lane.
pub fn has_dpp_control(control: u16) -> bool {
    common::vector::is_row_control(control)
        || matches!(control, 0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143)
}

pub fn resources(descriptor: &Descriptor) -> Resources {
    Resources {
        wave_size: 64,
        wgp_mode: false,
        vgprs: 4 * (descriptor.bits(RESOURCES_1, 0, 6) + 1),
        agprs: 0,
        sgprs: (8 * (descriptor.bits(RESOURCES_1, 6, 4) + 1)).next_multiple_of(16),
        mode: common::launch::mode(descriptor),
    }
}

/// The cycles of one instruction, given those of double precision.
pub fn cycles(class: Class, f64_cycles: u64) -> u64 {
    match class {
        // A SIMD has 16 lanes, and has its turn at the CU's scalar unit once in four cycles. A pass
        // of MFMA takes as long.
        Class::Valu | Class::Wmma => 4,
        Class::Salu | Class::Branch | Class::Barrier | Class::ScalarMemory => 4,
        Class::QuarterRate | Class::Transcendental => 16,
        Class::F64 => f64_cycles,
        Class::Wait => 0,
        // A CU takes 32 addresses a cycle for LDS and 16 for memory, and has four SIMDs.
        Class::Lds => 8,
        Class::Global | Class::Scratch => 16,
        Class::Flat => 24,
        // A CU filters 4 texels a cycle.
        Class::Image => 64,
    }
}
