//! RDNA1 with dot products: gfx1012, the Radeon RX 5500.

use super::model::models;
use super::{Family, Model, navi10};
use crate::isa::InstructionSet;
use crate::isa::opcodes::Opcodes;

static OPCODES: Opcodes = Opcodes::new(Some(&navi10::OPCODES), include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "navi14",
    models: MODELS,
    isa: InstructionSet { opcodes: &OPCODES, ..navi10::FAMILY.isa },
    ..navi10::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name      product                  pci_id driver CUs SEs MHz  GiB bus MHz  GBps L2   L3  PCIe VGPRs integrated]
    ("gfx1012" "AMD Radeon RX 5500 XT"  0x7340 143    22  1   1845 8   128 875  224  2048 0   8    1024  false)
};
