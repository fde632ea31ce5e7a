//! The families of GPU. All that differs between two of them is in their folders here.
//!
//! A family is one [`Family`] value. No field of it has a default, and no code elsewhere asks which
//! family it has. So a family that leaves something out does not compile, and a new one needs no
//! change to the others. Families share by naming what they take: from `common`, `gcn` and `rdna`,
//! or from their nearest relative.

// A family that is declared below but missing from `ALL` would otherwise be only a warning.
#![deny(dead_code)]

mod cdna1;
mod cdna2;
mod common;
mod gcn;
mod gcn3;
pub mod launch;
mod model;
mod navi10;
mod navi14;
mod rdna;
mod rdna2;
mod rdna3;
mod rdna3_5;
mod rdna4;
mod vega10;
mod vega20;

use std::hash::{Hash, Hasher};

use self::launch::LaunchRules;
pub use self::model::Model;
use crate::isa::timing::Latencies;
use crate::isa::{Class, InstructionSet};

pub static ALL: &[&Family] = &[
    &gcn3::FAMILY,
    &vega10::FAMILY,
    &vega20::FAMILY,
    &cdna1::FAMILY,
    &cdna2::FAMILY,
    &navi10::FAMILY,
    &navi14::FAMILY,
    &rdna2::FAMILY,
    &rdna3::FAMILY,
    &rdna3_5::FAMILY,
    &rdna4::FAMILY,
];

/// Chips that run the same machine code.
pub struct Family {
    /// The name of its folder.
    pub name: &'static str,
    pub models: &'static [Model],
    pub isa: InstructionSet,
    pub launch: LaunchRules,
    pub geometry: Geometry,
    pub queues: Queues,
    pub costs: Costs,
    pub(crate) timing: Timing,
}

/// The sizes that all chips of a family share.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// The wave size that the driver reports.
    pub wave_size: u32,
    /// The CUs of what the dispatcher gives a group to: a work-group processor, or a lone CU.
    pub cus_per_processor: u32,
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    /// A SIMD's registers are handed out in this many equal blocks.
    pub vgpr_blocks_per_simd: u32,
    /// Present if a SIMD's waves share so many SGPRs.
    pub sgprs_per_simd: Option<u32>,
    pub lds_bytes_per_cu: u32,
    /// LDS is handed out in multiples of this.
    pub lds_granule: u32,
    pub barriers_per_cu: u32,
    /// A shader engine has at most so many arrays, and an array at least so many CUs.
    pub max_arrays_per_engine: u32,
    pub min_cus_per_array: u32,
    pub vector_cache_kib: u32,
    pub cache_line_bytes: u32,
    /// The resources for global wave sync that the driver reports. With any, HIP offers cooperative
    /// launch.
    pub wave_sync_resources: u32,
    /// GB_ADDR_CONFIG, from which the runtime works out how images are tiled.
    pub address_config: u32,
    /// GB_TILE_MODE and GB_MACROTILE_MODE, which add to that where images are tiled by a table.
    pub tile_modes: [&'static [u32]; 2],
    /// Whether registers and caches have error correction. The runtime calls that `sramecc+`.
    pub corrects_errors: bool,
    /// The width of the addresses that a process may give the GPU.
    pub address_bits: u32,
}

impl Geometry {
    pub fn last_address(&self) -> u64 {
        (1 << self.address_bits) - 1
    }
}

/// How the runtime talks to a family's queues.
#[derive(Clone, Copy)]
pub struct Queues {
    /// The version of the firmware that runs them.
    pub firmware: u32,
    /// 8, or 4 for the older doorbells, which the runtime finds by the queue's id.
    pub doorbell_bytes: u32,
    /// Whether the runtime gives twice the size of an AQL ring, which it expects to be mapped twice.
    pub doubles_rings: bool,
    pub window: WindowBits,
}

/// The widths of the fields in the copy engine's packet for a box.
#[derive(Clone, Copy)]
pub struct WindowBits {
    pub xy: u32,
    pub z: u32,
    /// It ends at the top of its dword.
    pub pitch: u32,
    pub slice: u32,
}

/// The weights of the cost model in the statistics.
#[derive(Clone, Copy)]
pub struct Costs {
    /// The cycles for which one instruction of a wave of this size occupies a SIMD. For a matrix
    /// instruction, those of one pass.
    pub cycles: fn(Class, u32) -> u64,
    /// A SIMD's share of what LDS or the first-level cache moves.
    pub bytes_per_cycle: u64,
}

/// The constants of the modelled time. `docs/reference/time-model.md` gives the source of each.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub latencies: Latencies,
    /// A shader array's cache. Without one, both are 0.
    pub l1_kib: u32,
    pub l1_bytes_per_cycle: u32,
    pub l2_bytes_per_cycle_per_mib: u32,
    /// The Infinity Cache has a slice for each memory channel.
    pub infinity_gb_s_per_bus_bit: f64,
    /// From the end of one small kernel to the end of the next in its queue.
    pub launch_ns: f64,
}

impl PartialEq for Family {
    fn eq(&self, other: &Family) -> bool {
        self.name == other.name
    }
}

impl Eq for Family {}

impl Hash for Family {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::isa::{opcodes, operations};

    #[test]
    fn every_operation_belongs_to_some_family() {
        let opcodes = ALL.iter().flat_map(|f| f.isa.opcodes.by_number(f.isa.formats).values());
        let used: BTreeSet<_> = opcodes.map(|opcode| &opcode.operation.name).collect();
        let unused: Vec<_> = operations::all().keys().filter(|name| !used.contains(name)).collect();
        assert!(unused.is_empty(), "{unused:?}");
    }

    #[test]
    fn every_renaming_joins_a_mnemonic_to_an_operation() {
        let known = ALL.iter().flat_map(|f| f.isa.opcodes.by_number(f.isa.formats));
        let stems: BTreeSet<_> =
            known.map(|(key, opcode)| opcodes::stem(key.0, opcode.mnemonic)).collect();
        for Family { name, isa, .. } in ALL {
            for (stem, operation) in isa.opcodes.renamed.iter().copied().flatten() {
                assert!(stems.contains(*stem), "{name}: {stem}");
                assert!(operations::all().contains_key(*operation), "{name}: {operation}");
            }
        }
    }

    #[test]
    fn every_model_names_the_family_that_lists_it() {
        for family in ALL {
            assert!(family.models.iter().all(|model| model.family == *family), "{}", family.name);
        }
    }
}
