//! The kernel descriptor's resources, and the registers that a wave starts with.

use crate::family::launch::{Descriptor, NewWave, RESOURCES_1};
use crate::isa::{Config, SCRATCH_BASE, WorkGroup};

/// Rounding and denormals, DX10_CLAMP, IEEE and FP16_OVFL, as the MODE register holds them.
pub fn mode(descriptor: &Descriptor) -> u32 {
    let field = |first, count| descriptor.bits(RESOURCES_1, first, count);
    field(12, 8) | field(21, 1) << 8 | field(23, 1) << 9 | field(26, 1) << 23
}

pub fn scratch_descriptor(config: &Config) -> [u32; 4] {
    const SWIZZLE: u32 = 1 << 31;
    const ADD_LANE: u32 = 1 << 23;
    const RAW_DWORDS: u32 = 0x2101_4fac;
    let index_stride = if config.wave_size == 64 { 3 } else { 2 } << 21;
    let high = (SCRATCH_BASE >> 32) as u32 | SWIZZLE;
    [SCRATCH_BASE as u32, high, u32::MAX, RAW_DWORDS | ADD_LANE | index_stride]
}

/// Sets the SGPRs that describe the group, as far as the kernel wants them. Returns the next SGPR.
/// One of them has the wave's place in the group, from bit `index_at` on.
pub fn set_group_sgprs(wave: &NewWave, group: &mut WorkGroup, index_at: u32) -> u32 {
    let &NewWave { descriptor, config, group_id, index } = wave;
    let info = u32::from(index == 0) << 31 | index << index_at | config.waves;
    let candidates = [
        (descriptor.wants_group_id(0), group_id[0]),
        (descriptor.wants_group_id(1), group_id[1]),
        (descriptor.wants_group_id(2), group_id[2]),
        (descriptor.wants_group_info(), info),
    ];
    let mut next = descriptor.first_system_sgpr();
    for (_, value) in candidates.into_iter().filter(|&(wanted, _)| wanted) {
        group.set_sgprs(index, next, &[value]);
        next += 1;
    }
    next
}

/// The kernel sets up its own scratch, from an offset that follows the group's SGPRs.
pub fn start_with_scratch_offset(wave: &NewWave, group: &mut WorkGroup, index_at: u32) {
    let next = set_group_sgprs(wave, group, index_at);
    if wave.descriptor.uses_scratch() {
        group.set_sgprs(wave.index, next, &[wave.config.scratch_wave_offset(wave.index)]);
    }
}

/// Where the hardware sets up scratch, with no help from the kernel.
pub fn set_flat_scratch(wave: &NewWave, group: &mut WorkGroup) {
    let offset = wave.config.scratch_wave_offset(wave.index);
    group.set_flat_scratch(wave.index, SCRATCH_BASE + u64::from(offset));
}
