//! GCN5 with dot products and error correction: gfx906, the Radeon VII and the Instinct MI50.

use super::model::models;
use super::{Costs, Family, Geometry, Model, gcn, vega10};
use crate::isa::InstructionSet;
use crate::isa::instruction_set::MemoryRules;
use crate::isa::opcodes::Opcodes;

pub static OPCODES: Opcodes =
    Opcodes::new(Some(&vega10::OPCODES), include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "vega20",
    models: MODELS,
    isa: InstructionSet {
        opcodes: &OPCODES,
        real_time_mhz: 25,
        memory: MemoryRules { half_loads_preserve: false, ..vega10::FAMILY.isa.memory },
        ..vega10::FAMILY.isa
    },
    geometry: Geometry { corrects_errors: true, ..vega10::FAMILY.geometry },
    costs: Costs { cycles: |class, _| gcn::cycles(class, 16), ..vega10::FAMILY.costs },
    ..vega10::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name     product               pci_id driver CUs SEs MHz  GiB bus  MHz  GBps L2   L3 PCIe VGPRs integrated]
    ("gfx906" "AMD Radeon VII"      0x66af 141    60  4   1750 16  4096 1000 1024 4096 0  8    512   false)
};
