//! RDNA2: gfx103x, the Radeon RX 6000 series.

pub mod descriptors;
pub mod encodings;
pub mod hazards;
pub mod mnemonics;

use super::launch::{ItemIds, LaunchRules, ScratchRing};
use super::model::models;
use super::{Costs, Family, Geometry, Model, Queues, Timing, WindowBits, common, rdna};
use crate::isa::inst::{Bypass, scalar};
use crate::isa::instruction_set::{MemoryRules, RangeCheck};
use crate::isa::judge::{Counter, HazardState, Traffic};
use crate::isa::opcodes::Opcodes;
use crate::isa::{InstructionSet, SCRATCH_BASE};

pub static OPCODES: Opcodes =
    Opcodes::new(None, include_str!("opcodes.txt"), &[mnemonics::RENAMED]);

pub static FAMILY: Family = Family {
    name: "rdna2",
    models: MODELS,
    isa: InstructionSet {
        formats: encodings::FORMATS,
        opcodes: &OPCODES,
        scalars: &[(124, Some(scalar::M0)), (125, Some(scalar::NULL))],
        dpp: rdna::DPP,
        cmpx_writes_mask: false,
        names_halves: false,
        repeats_inline_halves: false,
        fixed_mode: 0,
        mfma_flushes: false,
        real_time_mhz: 100,
        hardware_registers: rdna::HARDWARE_REGISTERS,
        messages: rdna::MESSAGES,
        counters: COUNTERS,
        loads_overwrite_in_order: true,
        hazards: HazardState::new::<hazards::Recent>,
        memory: MemoryRules {
            bypass: |cache| Bypass {
                nearest: cache & GLC != 0,
                array: cache & DLC != 0,
                infinity_cache: false,
                l2: true,
            },
            spell_controls: |inst| common::memory::spell_flags(inst, &["glc", "slc", "dlc"]),
            spells_zero_offset: false,
            swizzle_elements: [0, 0, 4, 4],
            range_check: RangeCheck::Selected,
            lds_rule: None,
            flat_scratch_is_offset: false,
            half_loads_preserve: true,
            atomic_add_denormals: 2,
        },
        textures: descriptors::READERS,
    },
    launch: LaunchRules {
        resources: rdna::resources,
        item_ids: ItemIds::Separate,
        scratch_descriptor: common::launch::scratch_descriptor,
        flat_scratch: |_| SCRATCH_BASE,
        scratch_ring: ScratchRing { unit_bytes: 1024, counts_per_engine: false },
        start_wave: |wave, group| common::launch::start_with_scratch_offset(wave, group, 20),
    },
    geometry: Geometry {
        wave_size: 32,
        cus_per_processor: 2,
        simds_per_cu: 2,
        waves_per_simd: 16,
        vgpr_blocks_per_simd: 64,
        sgprs_per_simd: None,
        lds_bytes_per_cu: 64 << 10,
        lds_granule: 1024,
        barriers_per_cu: 16,
        max_arrays_per_engine: 2,
        min_cus_per_array: 2,
        vector_cache_kib: 16,
        cache_line_bytes: 128,
        // HIP's cooperative launch would use global wave sync here, which is not modelled.
        wave_sync_resources: 0,
        address_config: 0x444,
        tile_modes: [&[], &[]],
        corrects_errors: false,
        address_bits: 47,
    },
    queues: Queues {
        firmware: 550,
        doorbell_bytes: 8,
        doubles_rings: false,
        window: WindowBits { xy: 14, z: 11, pitch: 19, slice: 28 },
    },
    costs: Costs {
        cycles: |class, wave_size| rdna::cycles(class, wave_size, F64_LANES),
        bytes_per_cycle: rdna::BYTES_PER_CYCLE,
    },
    timing: Timing {
        latencies: rdna::latencies(|class| rdna::arithmetic_latency(class, 22), 423),
        l1_kib: 128,
        l1_bytes_per_cycle: 512,
        l2_bytes_per_cycle_per_mib: 512,
        infinity_gb_s_per_bus_bit: 7.5,
        launch_ns: 3250.0,
    },
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1030" "AMD Radeon RX 6900 XT"  0x73bf 143    80  4   2250 16  256 1000 512  4096 128 16   1024  false)
    ("gfx1031" "AMD Radeon RX 6700 XT"  0x73df 143    40  2   2581 12  192 1000 384  3072 96  16   1024  false)
    ("gfx1032" "AMD Radeon RX 6600 XT"  0x73ff 143    32  2   2589 8   128 1000 256  2048 32  8    1024  false)
    ("gfx1034" "AMD Radeon RX 6500 XT"  0x743f 143    16  1   2815 4   64  1125 144  1024 16  4    1024  false)
    ("gfx1036" "AMD Radeon Graphics"    0x164e 149    2   1   2200 4   128 2600 83   256  0   0    1024  true)
};

const F64_LANES: u64 = 2;

/// Cache controls.
pub const GLC: u8 = 1;
pub const DLC: u8 = 4;

pub const COUNTERS: &[Counter] = {
    use Traffic::*;
    &[
        Counter {
            name: "vmcnt",
            counts: &[Load, Sample],
            largest: 63,
            in_waitcnt: Some(|imm| imm & 15 | imm >> 10 & 48),
        },
        Counter { name: "expcnt", counts: &[Export], largest: 7, in_waitcnt: Some(|imm| imm >> 4) },
        Counter {
            name: "lgkmcnt",
            counts: &[Lds, Scalar],
            largest: 63,
            in_waitcnt: Some(|imm| imm >> 8),
        },
        Counter { name: "vscnt", counts: &[Store], largest: 63, in_waitcnt: None },
    ]
};
