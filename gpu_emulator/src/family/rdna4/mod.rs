//! RDNA4: gfx120x, the Radeon RX 9000 series.

mod caches;
mod descriptors;
mod encodings;
mod mnemonics;

use super::launch::{Descriptor, LaunchRules, NewWave, Resources};
use super::model::models;
use super::rdna3::hazards::{Neighbours, Ports};
use super::{Costs, Family, Model, Queues, WindowBits, common, rdna, rdna3};
use crate::isa::exec::float::mode;
use crate::isa::inst::scalar;
use crate::isa::instruction_set::{MemoryRules, Numbered, Register};
use crate::isa::judge::{Counter, HazardState, Traffic};
use crate::isa::opcodes::Opcodes;
use crate::isa::{Class, InstructionSet, WorkGroup};

static OPCODES: Opcodes = Opcodes::new(None, include_str!("opcodes.txt"), &[mnemonics::RENAMED]);

pub static FAMILY: Family = Family {
    name: "rdna4",
    models: MODELS,
    isa: InstructionSet {
        formats: encodings::FORMATS,
        opcodes: &OPCODES,
        fixed_mode: mode::DX10_CLAMP,
        hardware_registers: HARDWARE_REGISTERS,
        counters: COUNTERS,
        loads_overwrite_in_order: false,
        hazards: HazardState::new::<(Neighbours, Ports<true>)>,
        memory: MemoryRules {
            bypass: caches::bypass,
            spell_controls: caches::spell,
            spells_zero_offset: true,
            atomic_add_denormals: 3,
            ..rdna3::FAMILY.isa.memory
        },
        textures: descriptors::READERS,
        ..rdna3::FAMILY.isa
    },
    launch: LaunchRules { resources, start_wave, ..rdna3::FAMILY.launch },
    queues: Queues {
        window: WindowBits { xy: 16, z: 14, pitch: 16, slice: 32 },
        ..rdna3::FAMILY.queues
    },
    costs: Costs {
        cycles: |class, wave_size| match class {
            // A CU does 1024 operations of 16 bits a cycle, and so takes two passes over those.
            Class::Wmma => 8,
            _ => (rdna3::FAMILY.costs.cycles)(class, wave_size),
        },
        ..rdna3::FAMILY.costs
    },
    ..rdna3::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1200" "AMD Radeon RX 9060 XT"  0x7590 152    32  2   3130 16  128 1258 320  4096 32  32   1536  false)
    ("gfx1201" "AMD Radeon RX 9070 XT"  0x7550 152    64  4   2970 16  256 1258 640  8192 64  32   1536  false)
};

const HARDWARE_REGISTERS: &[Numbered<Register>] = &[
    (1, "WAVE_MODE", Register::Mode),
    (2, "WAVE_STATUS", Register::Zero),
    (5, "WAVE_GPR_ALLOC", Register::NotModelled),
    (6, "WAVE_LDS_ALLOC", Register::NotModelled),
    (7, "IB_STS", Register::NotModelled),
    (17, "WAVE_EXCP_FLAG_PRIV", Register::Zero),
    (18, "WAVE_EXCP_FLAG_USER", Register::Zero),
    (20, "WAVE_SCRATCH_BASE_LO", Register::FlatScratchLow),
    (21, "WAVE_SCRATCH_BASE_HI", Register::FlatScratchHigh),
    (23, "WAVE_HW_ID1", Register::Position(rdna::position)),
    (24, "WAVE_HW_ID2", Register::Zero),
    (29, "SHADER_CYCLES_LO", Register::ShaderCycles { first: 0, bits: 32 }),
    (30, "SHADER_CYCLES_HI", Register::ShaderCycles { first: 32, bits: 28 }),
];

const COUNTERS: &[Counter] = {
    use Traffic::*;
    const fn counter(name: &'static str, counts: &'static [Traffic], largest: u8) -> Counter {
        Counter { name, counts, largest, in_waitcnt: None }
    }
    &[
        counter("loadcnt", &[Load], 63),
        counter("samplecnt", &[Sample], 63),
        counter("bvhcnt", &[Ray], 7),
        counter("storecnt", &[Store], 63),
        counter("dscnt", &[Lds], 63),
        counter("kmcnt", &[Scalar], 31),
        counter("expcnt", &[Export], 7),
    ]
};

/// The descriptor's bits for DX10_CLAMP and IEEE have other meanings here.
fn resources(descriptor: &Descriptor) -> Resources {
    let resources = rdna::resources(descriptor);
    Resources { mode: resources.mode & !(mode::DX10_CLAMP | mode::IEEE), ..resources }
}

/// The group's id, and the wave's place in the group, are in trap temporaries.
fn start_wave(wave: &NewWave, group: &mut WorkGroup) {
    let [x, y, z] = wave.group_id;
    let z = if wave.descriptor.wants_group_id(2) { z } else { 0 };
    group.set_sgprs(
        wave.index,
        u32::from(scalar::TTMP) + 7,
        &[y & 0xffff | z << 16, wave.index << 25, x],
    );
    common::launch::set_flat_scratch(wave, group);
}
