//! The kernel descriptor: a kernel's resources and initial registers, and how many groups fit.

use crate::models::{LDS_BYTES_PER_CU, Model, SIMDS_PER_CU, WAVES_PER_SIMD};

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

#[derive(Clone, Copy)]
pub struct Descriptor(pub [u32; 16]);

const RESOURCES_1: usize = 12;
const RESOURCES_2: usize = 13;
const PROPERTIES: usize = 14;

const LDS_GRANULE: u32 = 1024;
const BARRIERS_PER_CU: u32 = 16;

impl Descriptor {
    fn bits(&self, word: usize, first: u32, count: u32) -> u32 {
        self.0[word] >> first & ((1 << count) - 1)
    }

    fn flag(&self, word: usize, bit: u32) -> bool {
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

    pub fn wave_size(&self) -> u32 {
        if self.flag(PROPERTIES, 10) { 32 } else { 64 }
    }

    pub fn wgp_mode(&self) -> bool {
        self.flag(RESOURCES_1, 29)
    }

    pub fn vgprs(&self) -> u32 {
        (self.bits(RESOURCES_1, 0, 6) + 1) * 256 / self.wave_size()
    }

    /// The initial MODE register: rounding and denormals, DX10_CLAMP, IEEE and FP16_OVFL.
    pub fn mode(&self) -> u32 {
        let field = |first, count| self.bits(RESOURCES_1, first, count);
        field(12, 8) | field(21, 1) << 8 | field(23, 1) << 9 | field(26, 1) << 23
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

    /// How many work-groups the GPU holds at once.
    pub fn resident_groups(&self, model: &Model, waves: u32, lds_bytes: u32) -> u32 {
        // A group stays within a work-group processor (two CUs), or in CU mode within one CU.
        let cus = if self.wgp_mode() { 2 } else { 1 };
        let registers = self.vgprs() * self.wave_size() / 32;
        let allocated = registers.next_multiple_of(model.vgprs_per_simd / 64);
        let waves_per_simd = WAVES_PER_SIMD.min(model.vgprs_per_simd / allocated);
        let limits = [
            Some(cus * SIMDS_PER_CU * waves_per_simd / waves),
            (cus * LDS_BYTES_PER_CU).checked_div(lds_bytes.next_multiple_of(LDS_GRANULE)),
            (waves > 1).then_some(cus * BARRIERS_PER_CU),
        ];
        limits.into_iter().flatten().min().unwrap_or(0) * (model.compute_units / cus)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_limits_residency() {
        let per_wgp = |gpu, vgprs: u32, waves, lds| {
            let model = Model::named(gpu).unwrap();
            let mut words = [0; 16];
            (words[RESOURCES_1], words[PROPERTIES]) = (1 << 29 | (vgprs / 8 - 1), 1 << 10);
            Descriptor(words).resident_groups(model, waves, lds) / (model.compute_units / 2)
        };
        assert_eq!(per_wgp("gfx1030", 64, 8, 0), 8);
        assert_eq!(per_wgp("gfx1030", 72, 8, 0), 6);
        assert_eq!(per_wgp("gfx1100", 96, 8, 0), 8);
        assert_eq!(per_wgp("gfx1100", 104, 8, 0), 6);
        assert_eq!(per_wgp("gfx1100", 8, 8, 40 << 10), 3);
        assert_eq!(per_wgp("gfx1030", 136, 32, 0), 0);
    }
}
