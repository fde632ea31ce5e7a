//! RDNA3: gfx110x, the Radeon RX 7000 series.

pub mod descriptors;
pub mod encodings;
pub mod hazards;

use super::launch::{ItemIds, LaunchRules, ScratchRing};
use super::model::models;
use super::rdna2::{self, DLC, GLC};
use super::{Costs, Family, Geometry, Model, Timing, common, rdna};
use crate::isa::InstructionSet;
use crate::isa::inst::{Bypass, scalar};
use crate::isa::instruction_set::MemoryRules;
use crate::isa::judge::{Counter, HazardState, Traffic};
use crate::isa::opcodes::Opcodes;

pub static OPCODES: Opcodes = Opcodes::new(None, include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "rdna3",
    models: MODELS,
    isa: InstructionSet {
        formats: encodings::FORMATS,
        opcodes: &OPCODES,
        scalars: &[(124, Some(scalar::NULL)), (125, Some(scalar::M0))],
        names_halves: true,
        repeats_inline_halves: true,
        counters: COUNTERS,
        hazards: HazardState::new::<(
            hazards::Transcendentals,
            (hazards::Neighbours, hazards::Ports),
        )>,
        memory: MemoryRules {
            bypass: |cache| Bypass {
                nearest: cache & GLC != 0,
                array: cache & GLC != 0,
                infinity_cache: cache & DLC != 0,
                l2: true,
            },
            swizzle_elements: [0, 4, 0, 16],
            ..rdna2::FAMILY.isa.memory
        },
        textures: descriptors::READERS,
        ..rdna2::FAMILY.isa
    },
    launch: LaunchRules {
        item_ids: ItemIds::Packed,
        scratch_ring: ScratchRing { unit_bytes: 256, counts_per_engine: true },
        start_wave: |wave, group| {
            common::launch::set_group_sgprs(wave, group, 20);
            common::launch::set_flat_scratch(wave, group);
        },
        ..rdna2::FAMILY.launch
    },
    geometry: Geometry { vector_cache_kib: 32, wave_sync_resources: 64, ..rdna2::FAMILY.geometry },
    queues: rdna2::FAMILY.queues,
    costs: Costs {
        cycles: |class, wave_size| rdna::cycles(class, wave_size, F64_LANES),
        bytes_per_cycle: rdna::BYTES_PER_CYCLE,
    },
    timing: Timing {
        latencies: rdna::latencies(|class| rdna::arithmetic_latency(class, 38), 376),
        l1_kib: 256,
        l1_bytes_per_cycle: 512,
        l2_bytes_per_cycle_per_mib: 512,
        infinity_gb_s_per_bus_bit: 13.8,
        launch_ns: 3865.0,
    },
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1100" "AMD Radeon RX 7900 XTX" 0x744c 145    96  6   2500 24  384 1250 960  6144 96  16   1536  false)
    ("gfx1101" "AMD Radeon RX 7800 XT"  0x747e 145    60  3   2430 16  256 1219 624  4096 64  16   1536  false)
    ("gfx1102" "AMD Radeon RX 7600"     0x7480 145    32  2   2655 8   128 1125 288  2048 32  8    1024  false)
    ("gfx1103" "AMD Radeon 780M"        0x15bf 148    12  1   2700 4   128 2800 90   2048 0   0    1024  true)
};

const F64_LANES: u64 = 1;

pub const COUNTERS: &[Counter] = {
    use Traffic::*;
    &[
        Counter {
            name: "vmcnt",
            counts: &[Load, Sample],
            largest: 63,
            in_waitcnt: Some(|imm| imm >> 10),
        },
        Counter { name: "expcnt", counts: &[Export], largest: 7, in_waitcnt: Some(|imm| imm) },
        Counter {
            name: "lgkmcnt",
            counts: &[Lds, Scalar],
            largest: 63,
            in_waitcnt: Some(|imm| imm >> 4),
        },
        Counter { name: "vscnt", counts: &[Store], largest: 63, in_waitcnt: None },
    ]
};
