//! What the RDNA families have in common. This is no family itself.

use super::common;
use super::launch::{Descriptor, PROPERTIES, RESOURCES_1, Resources};
use crate::isa::inst::scalar;
use crate::isa::instruction_set::{Dpp, Message, Numbered, Register};
use crate::isa::timing::Latencies;
use crate::isa::{Class, Position};

pub const HARDWARE_REGISTERS: &[Numbered<Register>] = &[
    (1, "MODE", Register::Mode),
    (2, "STATUS", Register::Status),
    (3, "TRAPSTS", Register::Zero),
    (5, "GPR_ALLOC", Register::NotModelled),
    (6, "LDS_ALLOC", Register::NotModelled),
    (7, "IB_STS", Register::NotModelled),
    (15, "SH_MEM_BASES", Register::MemoryBases),
    (20, "FLAT_SCR_LO", Register::FlatScratchLow),
    (21, "FLAT_SCR_HI", Register::FlatScratchHigh),
    (23, "HW_ID1", Register::Position(position)),
    (24, "HW_ID2", Register::Zero),
    (29, "SHADER_CYCLES", Register::ShaderCycles { first: 0, bits: 20 }),
];

pub fn position(Position { engine, array, processor }: Position, wave: u32) -> u32 {
    engine << 18 | array << 16 | processor << 10 | (wave % 4) << 8 | (wave / 4)
}

pub const DPP: Dpp = Dpp {
    has_control: |control, wide| {
        !wide && (common::vector::is_row_control(control) || matches!(control, 0x150..=0x16f))
    },
    has_eights: true,
    share: "share",
};

pub fn resources(descriptor: &Descriptor) -> Resources {
    let wave_size = if descriptor.flag(PROPERTIES, 10) { 32 } else { 64 };
    Resources {
        wave_size,
        wgp_mode: descriptor.flag(RESOURCES_1, 29),
        vgprs: (descriptor.bits(RESOURCES_1, 0, 6) + 1) * 256 / wave_size,
        agprs: 0,
        // Every wave has them all.
        sgprs: scalar::VCC.into(),
        mode: common::launch::mode(descriptor),
    }
}

pub const MESSAGES: &[Numbered<Message>] = &[
    (1, "INTERRUPT", Message::Interrupt),
    (3, "DEALLOC_VGPRS", Message::DeallocateVgprs),
    (128, "RTN_GET_DOORBELL", Message::GetDoorbell),
    (131, "RTN_GET_REALTIME", Message::GetRealTime),
];

/// LDS and the first-level cache each move 128 bytes a cycle for a CU's two SIMDs.
pub const BYTES_PER_CYCLE: u64 = 64;

/// The cycles of one instruction, on a SIMD that has so many lanes for double precision.
pub fn cycles(class: Class, wave_size: u32, f64_lanes: u64) -> u64 {
    let lanes = u64::from(wave_size);
    match class {
        // A SIMD has 32 lanes, and 8 for the slower operations.
        Class::Valu => lanes / 32,
        Class::QuarterRate | Class::Transcendental => lanes / 8,
        Class::F64 => lanes / f64_lanes,
        // 8192 operations at 512 a cycle for a CU, whatever the wave size.
        Class::Wmma => 32,
        Class::Salu | Class::Branch | Class::Barrier | Class::ScalarMemory => 1,
        Class::Wait => 0,
        // A CU takes 32 addresses a cycle for two SIMDs. A flat instruction goes down both paths.
        Class::Lds | Class::Global | Class::Scratch => lanes / 16,
        Class::Flat => lanes / 8,
        // A CU filters 4 texels a cycle.
        Class::Image => lanes / 2,
    }
}

/// The cycles until a result can be used, given those of double precision.
pub fn arithmetic_latency(class: Class, f64_cycles: u64) -> u64 {
    match class {
        Class::Salu => 2,
        Class::QuarterRate => 8,
        Class::Transcendental => 10,
        Class::F64 => f64_cycles,
        _ => 5,
    }
}

pub const fn latencies(arithmetic: fn(Class) -> u64, infinity_cache: u64) -> Latencies {
    Latencies {
        arithmetic,
        taken_branch: 32,
        lds: 20,
        scalar_cache: 20,
        l0: 73,
        l1: 123,
        l2: 221,
        infinity_cache,
        vram: 640,
        pcie: 2500,
    }
}
