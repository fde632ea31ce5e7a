//! CDNA1: gfx908, the Instinct MI100. It adds MFMA, and a file of accumulation registers, to GCN5.

pub mod hazards;

use super::gcn::wait_states::{Common, WaitStates};
use super::launch::{Descriptor, LaunchRules, Resources};
use super::model::models;
use super::{Costs, Family, Model, gcn, vega20};
use crate::isa::InstructionSet;
use crate::isa::judge::HazardState;
use crate::isa::opcodes::Opcodes;

pub static OPCODES: Opcodes =
    Opcodes::new(Some(&vega20::OPCODES), include_str!("opcodes.txt"), &[]);

pub static FAMILY: Family = Family {
    name: "cdna1",
    models: MODELS,
    isa: InstructionSet {
        opcodes: &OPCODES,
        hazards: HazardState::new::<(
            WaitStates<Common>,
            (WaitStates<hazards::Accumulators>, hazards::Sums),
        )>,
        ..vega20::FAMILY.isa
    },
    launch: LaunchRules { resources, ..vega20::FAMILY.launch },
    costs: Costs { cycles: |class, _| gcn::cycles(class, 8), ..vega20::FAMILY.costs },
    ..vega20::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name     product               pci_id driver CUs SEs MHz  GiB bus  MHz  GBps L2   L3 PCIe VGPRs integrated]
    ("gfx908" "AMD Instinct MI100"  0x738c 141    120 8   1502 32  4096 1200 1229 8192 0  16   1024  false)
};

/// A wave gets as many accumulation registers as VGPRs.
fn resources(descriptor: &Descriptor) -> Resources {
    let resources = gcn::resources(descriptor);
    Resources { agprs: resources.vgprs, ..resources }
}
