//! CDNA2: gfx90a, the Instinct MI200 series. Its VGPRs and accumulation registers share one file,
//! and it has packed single precision. Of the instructions that sample it keeps only the plainest.

mod hazards;

use super::common::memory::{FlatBits, MubufBits};
use super::gcn::encodings::{self, Generation};
use super::gcn::wait_states::{Common, WaitStates};
use super::launch::{Descriptor, ItemIds, LaunchRules, RESOURCES_3, Resources};
use super::model::models;
use super::{Costs, Family, Geometry, Model, Timing, cdna1, gcn};
use crate::isa::instruction_set::Dpp;
use crate::isa::judge::HazardState;
use crate::isa::opcodes::{Opcodes, Renamings};
use crate::isa::{Format, InstructionSet};

static OPCODES: Opcodes =
    Opcodes::new(Some(&cdna1::OPCODES), include_str!("opcodes.txt"), &[RENAMED]);

const RENAMED: Renamings = &[
    ("invl2", "wb"),
    ("v_dot2_f32_f16", "v_flushed_dot2_f32_f16"),
    ("v_dot2c_f32_f16", "v_flushed_dot2acc_f32_f16"),
    ("wbl2", "wb"),
];

pub static FAMILY: Family = Family {
    name: "cdna2",
    models: MODELS,
    isa: InstructionSet {
        formats: &FORMATS,
        opcodes: &OPCODES,
        dpp: Dpp {
            has_control: |control, wide| {
                control >> 4 == 0x15 || !wide && gcn::has_dpp_control(control)
            },
            ..cdna1::FAMILY.isa.dpp
        },
        mfma_flushes: true,
        hazards: HazardState::new::<(
            WaitStates<Common>,
            (WaitStates<hazards::Matrices>, hazards::Alignment),
        )>,
        ..cdna1::FAMILY.isa
    },
    launch: LaunchRules { resources, item_ids: ItemIds::Packed, ..cdna1::FAMILY.launch },
    geometry: Geometry { waves_per_simd: 8, ..cdna1::FAMILY.geometry },
    costs: Costs { cycles: |class, _| gcn::cycles(class, 4), ..cdna1::FAMILY.costs },
    timing: Timing { l2_bytes_per_cycle_per_mib: 512, ..cdna1::FAMILY.timing },
    ..cdna1::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name     product               pci_id driver CUs SEs MHz  GiB bus  MHz  GBps L2   L3 PCIe VGPRs integrated]
    ("gfx90a" "AMD Instinct MI210"  0x740f 141    104 8   1700 64  4096 1600 1638 8192 0  16   1024  false)
};

struct Cdna2;

/// Memory instructions reach the accumulation registers, and have a third cache control.
impl Generation for Cdna2 {
    const FLAT: FlatBits = FlatBits { cache: &[16, 17, 25], accumulation: 55, ..encodings::FLAT };
    const MUBUF: MubufBits =
        MubufBits { cache: &[14, 17, 15], accumulation: 55, unmodelled: &[16], ..encodings::MUBUF };
    const DS_ACCUMULATION: u32 = 25;
    const MFMA_ACCUMULATION: Option<u32> = Some(15);
}

static FORMATS: [Format; 18] = encodings::formats::<Cdna2>();

/// The descriptor counts both kinds of register together, and says where the second kind begins.
fn resources(descriptor: &Descriptor) -> Resources {
    let resources = gcn::resources(descriptor);
    let all = 2 * resources.vgprs;
    let vgprs = all.min(4 * (descriptor.bits(RESOURCES_3, 0, 6) + 1));
    Resources { vgprs, agprs: (all - vgprs).min(256), ..resources }
}
