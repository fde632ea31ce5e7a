//! GCN5 without dot products: gfx900, the Radeon RX Vega.

use super::gcn::encodings::{self, Generation};
use super::gcn::wait_states::{Common, WaitStates};
use super::launch::{ItemIds, LaunchRules, ScratchRing};
use super::model::models;
use super::{Costs, Family, Geometry, Model, Timing, common, gcn, rdna2};
use crate::isa::inst::{Bypass, scalar};
use crate::isa::instruction_set::{Dpp, MemoryRules, Message, RangeCheck};
use crate::isa::judge::{Counter, HazardState};
use crate::isa::opcodes::Opcodes;
use crate::isa::timing::Latencies;
use crate::isa::{Format, InstructionSet, SCRATCH_BASE};

pub static OPCODES: Opcodes = Opcodes::new(
    None,
    include_str!("opcodes.txt"),
    &[rdna2::mnemonics::RENAMED, gcn::mnemonics::RENAMED],
);

pub static FAMILY: Family = Family {
    name: "vega10",
    models: MODELS,
    isa: InstructionSet {
        formats: &FORMATS,
        opcodes: &OPCODES,
        // 104 and 105 are XNACK_MASK, and there is no NULL.
        scalars: &[
            (102, Some(scalar::FLAT_SCRATCH)),
            (103, Some(scalar::FLAT_SCRATCH + 1)),
            (104, None),
            (105, None),
            (125, None),
        ],
        dpp: Dpp {
            has_control: |control, wide| !wide && gcn::has_dpp_control(control),
            has_eights: false,
            share: "newbcast",
        },
        cmpx_writes_mask: true,
        names_halves: false,
        repeats_inline_halves: false,
        fixed_mode: 0,
        mfma_flushes: false,
        real_time_mhz: 27,
        hardware_registers: gcn::HARDWARE_REGISTERS,
        messages: &[(1, "INTERRUPT", Message::Interrupt)],
        counters: &COUNTERS,
        loads_overwrite_in_order: true,
        hazards: HazardState::new::<WaitStates<Common>>,
        memory: MemoryRules {
            // There is no cache between a CU's and L2.
            bypass: |cache| Bypass {
                nearest: cache & rdna2::GLC != 0,
                array: true,
                infinity_cache: false,
                l2: true,
            },
            spell_controls: |inst| common::memory::spell_flags(inst, &["glc", "slc", "scc"]),
            spells_zero_offset: false,
            swizzle_elements: [0, 0, 4, 4],
            range_check: RangeCheck::IndexIfAny,
            lds_rule: None,
            flat_scratch_is_offset: false,
            half_loads_preserve: true,
            atomic_add_denormals: 0,
        },
        textures: gcn::descriptors::READERS,
    },
    launch: LaunchRules {
        resources: gcn::resources,
        item_ids: ItemIds::Separate,
        scratch_descriptor: common::launch::scratch_descriptor,
        flat_scratch: |_| SCRATCH_BASE,
        scratch_ring: ScratchRing { unit_bytes: 1024, counts_per_engine: false },
        start_wave: |wave, group| common::launch::start_with_scratch_offset(wave, group, 6),
    },
    geometry: Geometry {
        wave_size: 64,
        cus_per_processor: 1,
        simds_per_cu: 4,
        waves_per_simd: 10,
        vgpr_blocks_per_simd: 64,
        sgprs_per_simd: Some(800),
        lds_bytes_per_cu: 64 << 10,
        lds_granule: 512,
        barriers_per_cu: 16,
        max_arrays_per_engine: 1,
        min_cus_per_array: 1,
        vector_cache_kib: 16,
        cache_line_bytes: 64,
        // HIP's cooperative launch would use global wave sync here, which is not modelled.
        wave_sync_resources: 0,
        address_config: 0x2a11_4042,
        tile_modes: [&[], &[]],
        corrects_errors: false,
        address_bits: 47,
    },
    queues: rdna2::FAMILY.queues,
    // LDS moves 128 bytes a cycle for a CU's four SIMDs.
    costs: Costs { cycles: |class, _| gcn::cycles(class, 64), bytes_per_cycle: 32 },
    timing: Timing {
        latencies: Latencies {
            // A result is ready as soon as its instruction has issued.
            arithmetic: |_| 4,
            taken_branch: 32,
            lds: 20,
            scalar_cache: 20,
            l0: 120,
            l1: 221,
            l2: 221,
            infinity_cache: 640,
            vram: 640,
            pcie: 1500,
        },
        l1_kib: 0,
        l1_bytes_per_cycle: 0,
        l2_bytes_per_cycle_per_mib: 256,
        infinity_gb_s_per_bus_bit: 0.0,
        launch_ns: 3250.0,
    },
};

static MODELS: &[Model] = models! {
    FAMILY
    [name     product               pci_id driver CUs SEs MHz  GiB bus  MHz  GBps L2   L3 PCIe VGPRs integrated]
    ("gfx900" "Radeon RX Vega 56"   0x687f 141    56  4   1471 8   2048 800  410  4096 0  8    512   false)
};

struct Gcn5;

impl Generation for Gcn5 {}

static FORMATS: [Format; 18] = encodings::formats::<Gcn5>();
static COUNTERS: [Counter; 3] = gcn::counters(63);
