//! RDNA1 without dot products: gfx1010, the Radeon RX 5700. It is laid out as RDNA2 is.

mod hazards;

use super::common::descriptors::Layout;
use super::model::models;
use super::rdna2::{self, descriptors};
use super::{Family, Geometry, Model};
use crate::isa::InstructionSet;
use crate::isa::image::DescriptorReaders;
use crate::isa::instruction_set::{LdsRule, MemoryRules};
use crate::isa::judge::HazardState;
use crate::isa::opcodes::Opcodes;

pub static OPCODES: Opcodes = Opcodes::new(Some(&rdna2::OPCODES), include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "navi10",
    models: MODELS,
    isa: InstructionSet {
        opcodes: &OPCODES,
        hazards: HazardState::new::<(hazards::Errata, rdna2::hazards::Recent)>,
        memory: MemoryRules {
            lds_rule: Some(LdsRule::AlignedInWgpMode),
            ..rdna2::FAMILY.isa.memory
        },
        textures: DescriptorReaders {
            image: |words| descriptors::image(words, &LAYOUT),
            ..descriptors::READERS
        },
        ..rdna2::FAMILY.isa
    },
    geometry: Geometry {
        waves_per_simd: 20,
        vgpr_blocks_per_simd: 128,
        lds_granule: 512,
        address_config: 0x10_0044,
        ..rdna2::FAMILY.geometry
    },
    ..rdna2::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1010" "AMD Radeon RX 5700 XT"  0x731f 143    40  2   1905 8   256 875  448  4096 0   16   1024  false)
};

/// An image's descriptor cannot give a pitch.
const LAYOUT: Layout = Layout { pitch: (128, 0), ..descriptors::LAYOUT };
