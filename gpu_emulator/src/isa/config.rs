//! What a dispatch fixes for all of its work-groups.

use super::InstructionSet;

/// Behaviour that real machines may show and that a plain interpreter would not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// `stale-caches`: per-CU and scalar caches keep old data until bypassed or invalidated.
    pub stale_caches: bool,
    /// `stale-textures`: sampling goes through those caches too.
    pub stale_textures: bool,
    /// `pcie-atomics`: system memory takes only add, swap and compare-and-swap.
    pub pcie_atomics: bool,
    /// `host-atomics`: the bus carries atomics at all.
    pub host_atomics: bool,
    /// `harvested`: the numbers of each shader array's processors have a gap.
    pub harvested: bool,
    /// `run-ahead`: a wave may leave a barrier long before the others.
    pub run_ahead: bool,
    /// Chooses the junk in fresh memory and registers, and the error of approximate instructions.
    pub seed: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            stale_caches: true,
            stale_textures: false,
            pcie_atomics: true,
            host_atomics: true,
            harvested: false,
            run_ahead: true,
            seed: 0,
        }
    }
}

/// The shape of a work-group and the resources that its kernel descriptor declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Config {
    pub isa: &'static InstructionSet,
    /// 32 or 64.
    pub wave_size: u32,
    /// Waves in the group.
    pub waves: u32,
    /// Whether the waves are spread over both CUs of a work-group processor.
    pub wgp_mode: bool,
    /// VGPRs per lane, rounded up to the descriptor's granule.
    pub vgprs: u32,
    /// Accumulation registers per lane, beside those.
    pub agprs: u32,
    /// SGPRs per wave, with those that VCC and the like take.
    pub sgprs: u32,
    /// Static and dynamic LDS.
    pub lds_bytes: u32,
    /// Private memory per lane. It is supplied here, and costs nothing until it is touched.
    pub scratch_bytes: u32,
    /// The MODE register: rounding in bits 0-3, denormals in 4-7, DX10_CLAMP in 8, IEEE in 9,
    /// FP16_OVFL in 23.
    pub mode: u32,
    /// The GPU address of the first instruction.
    pub entry: u64,
    /// The base of the 4 GiB of flat addresses that mean LDS.
    pub shared_aperture: u64,
    /// The base of the 4 GiB of flat addresses that mean scratch.
    pub private_aperture: u64,
    pub options: Options,
}

/// The address of every group's scratch. Each group sees its own there, and nothing else is mapped
/// so high.
pub const SCRATCH_BASE: u64 = 0xfff0_0000_0000;

impl Config {
    /// A group stays within a work-group processor (two CUs), or in CU mode within one CU.
    pub fn cus(&self) -> u32 {
        if self.wgp_mode { 2 } else { 1 }
    }

    /// Where a wave's scratch begins, from [`SCRATCH_BASE`].
    pub fn scratch_wave_offset(&self, wave: u32) -> u32 {
        wave * self.scratch_bytes.next_multiple_of(4) * self.wave_size
    }
}
