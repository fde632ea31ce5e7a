//! The kernel descriptor's resources, and the registers that a wave starts with.

use crate::family::launch::{Descriptor, NewWave, PROPERTIES, RESOURCES_1, Resources};
use crate::isa::{Config, SCRATCH_BASE, WorkGroup};

pub fn resources(descriptor: &Descriptor) -> Resources {
    let field = |first, count| descriptor.bits(RESOURCES_1, first, count);
    let wave_size = if descriptor.flag(PROPERTIES, 10) { 32 } else { 64 };
    Resources {
        wave_size,
        wgp_mode: descriptor.flag(RESOURCES_1, 29),
        vgprs: (field(0, 6) + 1) * 256 / wave_size,
        // Rounding and denormals, DX10_CLAMP, IEEE and FP16_OVFL.
        mode: field(12, 8) | field(21, 1) << 8 | field(23, 1) << 9 | field(26, 1) << 23,
    }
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
pub fn set_group_sgprs(wave: &NewWave, group: &mut WorkGroup) -> u32 {
    let &NewWave { descriptor, config, group_id, index } = wave;
    let info = u32::from(index == 0) << 31 | index << 20 | config.waves;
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
