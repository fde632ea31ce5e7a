//! RDNA3.5: gfx115x, the graphics of Ryzen AI. It adds floating point on scalars to RDNA3.

use super::model::models;
use super::rdna3::{self, hazards};
use super::{Family, Model};
use crate::isa::InstructionSet;
use crate::isa::judge::HazardState;
use crate::isa::opcodes::Opcodes;

static OPCODES: Opcodes = Opcodes::new(Some(&rdna3::OPCODES), include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "rdna3_5",
    models: MODELS,
    isa: InstructionSet {
        opcodes: &OPCODES,
        hazards: HazardState::new::<(hazards::Neighbours, hazards::Ports)>,
        ..rdna3::FAMILY.isa
    },
    ..rdna3::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1150" "AMD Radeon 890M"        0x150e 150    16  1   2900 4   128 4000 128  2048 0   0    1024  true)
    ("gfx1151" "AMD Radeon 8060S"       0x1586 150    40  2   2900 16  256 4000 256  2048 32  0    1536  true)
};
