//! What a kernel's descriptor asks for, and how a family's dispatcher sets up its waves.

use crate::isa::{Config, WorkGroup};

/// What differs between families when a kernel starts.
#[derive(Clone, Copy)]
pub struct LaunchRules {
    pub resources: fn(&Descriptor) -> Resources,
    pub item_ids: ItemIds,
    /// The buffer descriptor through which a kernel can reach its scratch.
    pub scratch_descriptor: fn(&Config) -> [u32; 4],
    /// What a kernel is given to make its FLAT_SCRATCH from.
    pub flat_scratch: fn(&Config) -> u64,
    pub scratch_ring: ScratchRing,
    /// Sets the scalar registers that differ from wave to wave, such as the group's id.
    pub start_wave: fn(&NewWave, &mut WorkGroup),
}

/// How a queue's scratch is described to the dispatcher.
#[derive(Clone, Copy)]
pub struct ScratchRing {
    /// The unit of one wave's share.
    pub unit_bytes: u64,
    /// Whether the count of waves is that of one shader engine, and not of the whole GPU.
    pub counts_per_engine: bool,
}

/// What each family encodes in its own way in a descriptor. [`Config`] explains the fields.
pub struct Resources {
    pub wave_size: u32,
    pub wgp_mode: bool,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub mode: u32,
}

/// Where a work-item finds its x, y and z.
#[derive(Clone, Copy)]
pub enum ItemIds {
    /// In `v0`, `v1` and `v2`.
    Separate,
    /// In ten bits each of `v0`.
    Packed,
}

/// A wave that is about to start.
pub struct NewWave<'a> {
    pub descriptor: &'a Descriptor,
    pub config: &'a Config,
    pub group_id: [u32; 3],
    /// Its position in the group.
    pub index: u32,
}

/// The user SGPRs that a kernel can ask for, in the order of their bits and of their registers.
#[derive(Clone, Copy)]
pub enum UserSgpr {
    ScratchDescriptor,
    Packet,
    Queue,
    Arguments,
    DispatchId,
    FlatScratch,
    ScratchSize,
}

/// The 64 bytes that describe a kernel. Its methods read what is the same in all families.
#[derive(Clone, Copy)]
pub struct Descriptor(pub [u32; 16]);

/// Dwords of the descriptor.
pub(super) const RESOURCES_3: usize = 11;
pub(super) const RESOURCES_1: usize = 12;
const RESOURCES_2: usize = 13;
pub(super) const PROPERTIES: usize = 14;

impl Descriptor {
    pub(super) fn bits(&self, word: usize, first: u32, count: u32) -> u32 {
        self.0[word] >> first & ((1 << count) - 1)
    }

    pub(super) fn flag(&self, word: usize, bit: u32) -> bool {
        self.bits(word, bit, 1) == 1
    }

    /// The fixed part of a lane's scratch.
    pub fn scratch_bytes(&self) -> u32 {
        self.0[1]
    }

    /// The distance from the descriptor to the first instruction.
    pub fn entry_offset(&self) -> u64 {
        u64::from(self.0[4]) | u64::from(self.0[5]) << 32
    }

    pub fn user_sgprs(&self) -> impl Iterator<Item = UserSgpr> {
        use UserSgpr::*;
        [ScratchDescriptor, Packet, Queue, Arguments, DispatchId, FlatScratch, ScratchSize]
            .into_iter()
            .filter(|&sgpr| self.flag(PROPERTIES, sgpr as u32))
    }

    pub fn first_system_sgpr(&self) -> u32 {
        self.bits(RESOURCES_2, 1, 5)
    }

    pub fn uses_scratch(&self) -> bool {
        self.flag(RESOURCES_2, 0)
    }

    pub fn wants_group_id(&self, axis: usize) -> bool {
        self.flag(RESOURCES_2, 7 + axis as u32)
    }

    pub fn wants_group_info(&self) -> bool {
        self.flag(RESOURCES_2, 10)
    }

    /// How many of the x, y and z work-item ids it reads.
    pub fn item_id_axes(&self) -> usize {
        (self.bits(RESOURCES_2, 11, 2) as usize + 1).min(3)
    }
}
