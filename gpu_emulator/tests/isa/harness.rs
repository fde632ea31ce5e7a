//! Assembles kernels, and runs them on a GPU that has nothing but a few pages of memory.
//!
//! A kernel starts with [`DATA`] in `s[0:1]`, [`SYSTEM`] in `s[2:3]`, a scratch descriptor in
//! `s[4:7]`, its wave's number in `s8`, the work-item's number in `v0` and four times that in `v1`.

use std::io::{Seek, Write};
use std::process::{Command, Output};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_emulator::family::launch::{Descriptor, NewWave};
use cuprite_emulator::family::{Family, Model};
use cuprite_emulator::isa::{
    CodeCache, Config, Fault, Host, Options, Position, Progress, Region, WorkGroup,
};
use object::{Object, ObjectSection};
use test_support::llvm;

/// The name of a model, which stands for its family.
pub type Chip = &'static str;

pub const RDNA2: Chip = "gfx1030";
pub const RDNA3: Chip = "gfx1100";
pub const GCN3: Chip = "gfx803";
pub const VEGA10: Chip = "gfx900";
pub const VEGA20: Chip = "gfx906";
pub const CDNA1: Chip = "gfx908";
pub const CDNA2: Chip = "gfx90a";
pub const RDNA1: Chip = "gfx1010";
pub const RDNA3_5: Chip = "gfx1150";
pub const RDNA4: Chip = "gfx1200";
pub const BOTH: [Chip; 2] = [RDNA2, RDNA3];
pub const CODE: u64 = 0x1000_0000;
/// VRAM. It straddles a 4 GiB boundary, so that a lost carry shows.
pub const DATA: u64 = 0x1_ffff_ffc0;
/// System memory.
pub const SYSTEM: u64 = 0x7000_0000_0000;
pub const WORDS: usize = 4096;
/// Round to nearest, keep denormals, DX10_CLAMP and IEEE: what compilers ask for.
const USUAL: Descriptor = Descriptor([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xaf_0000, 0, 0, 0]);

pub fn family_of(chip: Chip) -> &'static Family {
    Model::named(chip).unwrap().family
}

/// LLVM's features for a chip. It names halves of registers on RDNA4 only if asked.
pub fn features(chip: Chip, wave_size: u32) -> String {
    let halves = if family_of(chip) == family_of(RDNA4) { ",+real-true16" } else { "" };
    format!("--mattr=+wavefrontsize{wave_size}{halves}")
}

/// Feeds text to `llvm-mc`.
pub fn llvm_mc(chip: Chip, wave_size: u32, options: &[&str], text: &str) -> Output {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).unwrap();
    input.rewind().unwrap();
    let mut mc: Command = llvm("llvm-mc");
    mc.arg("-triple=amdgcn-amd-amdhsa").arg(format!("-mcpu={chip}"));
    mc.arg(features(chip, wave_size)).args(options).stdin(input).output().unwrap()
}

/// Statements may be separated by `;`. RDNA3's assembler knows RDNA2's names too.
pub fn assemble(chip: Chip, wave_size: u32, source: &str) -> Vec<u8> {
    let output = llvm_mc(chip, wave_size, &["-filetype=obj"], &source.replace(';', "\n"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let file = object::File::parse(&*output.stdout).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap().to_vec()
}

pub struct Gpu {
    family: &'static Family,
    pub config: Config,
    pub code: Vec<u8>,
    data: Vec<AtomicU32>,
    system: Vec<AtomicU32>,
    cache: Arc<CodeCache>,
}

// SAFETY: the memory lives as long as the GPU, and what is writable is atomic.
unsafe impl Host for Gpu {
    fn region(&self, address: u64) -> Option<Region> {
        let words = |base, words: &[AtomicU32]| {
            let host = words.as_ptr().cast_mut().cast();
            Region { base, len: 4 * WORDS as u64, host, writable: true, system: base == SYSTEM }
        };
        let (len, host) = (self.code.len() as u64, self.code.as_ptr().cast_mut());
        let code = Region { base: CODE, len, host, writable: false, system: false };
        let regions = [code, words(DATA, &self.data), words(SYSTEM, &self.system)];
        regions.into_iter().find(|region| address.wrapping_sub(region.base) < region.len)
    }

    fn position(&self) -> Position {
        Default::default()
    }

    fn clock(&self) -> u64 {
        0
    }

    fn interrupt(&self, _: u32) {}
}

impl Gpu {
    /// A GPU that will run `source`, and then end, as one wave of its usual size.
    pub fn new(chip: Chip, source: &str) -> Gpu {
        Gpu::with_wave_size(chip, family_of(chip).geometry.wave_size, source)
    }

    pub fn with_wave_size(chip: Chip, wave_size: u32, source: &str) -> Gpu {
        Gpu::with_code(chip, wave_size, assemble(chip, wave_size, &format!("{source}; s_endpgm")))
    }

    pub fn with_code(chip: Chip, wave_size: u32, code: Vec<u8>) -> Gpu {
        let family = family_of(chip);
        let config = Config {
            isa: &family.isa,
            wave_size,
            waves: 1,
            wgp_mode: family.geometry.cus_per_processor == 2,
            vgprs: 64,
            agprs: 64,
            sgprs: 106,
            lds_bytes: 1024,
            scratch_bytes: 64,
            mode: (family.launch.resources)(&USUAL).mode,
            entry: CODE,
            shared_aperture: 1 << 48,
            private_aperture: 2 << 48,
            options: Options::default(),
        };
        let zeros = || (0..WORDS).map(|_| AtomicU32::new(0)).collect();
        Gpu { family, config, code, data: zeros(), system: zeros(), cache: Arc::default() }
    }

    pub fn configured(mut self, change: impl FnOnce(&mut Config)) -> Gpu {
        change(&mut self.config);
        self
    }

    pub fn write(&self, first: usize, words: impl IntoIterator<Item = u32>) {
        self.data[first..].iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
    }

    pub fn read(&self, first: usize, count: usize) -> Vec<u32> {
        self.data[first..][..count].iter().map(|word| word.load(Relaxed)).collect()
    }

    pub fn start(&self) -> WorkGroup {
        let (mut group, config) = (WorkGroup::default(), &self.config);
        group.start(config, &self.cache);
        for wave in 0..config.waves {
            // This descriptor asks for no SGPRs, so the wave gets only what hardware always sets.
            let descriptor = &Descriptor([0; 16]);
            let new = NewWave { descriptor, config, group_id: [0; 3], index: wave };
            (self.family.launch.start_wave)(&new, &mut group);
            let mut scratch = (self.family.launch.scratch_descriptor)(config);
            scratch[0] += config.scratch_wave_offset(wave);
            let pointers = [DATA, DATA >> 32, SYSTEM, SYSTEM >> 32].map(|half| half as u32);
            group.set_sgprs(wave, 0, &[&pointers[..], &scratch, &[wave]].concat());
            let items = wave * config.wave_size..(wave + 1) * config.wave_size;
            group.set_vgpr(wave, 0, &items.clone().collect::<Vec<_>>());
            group.set_vgpr(wave, 1, &items.map(|item| 4 * item).collect::<Vec<_>>());
        }
        group
    }

    /// Runs a group until it ends.
    pub fn finish(&self, group: &mut WorkGroup) -> Result<(), Fault> {
        for _ in 0..1000 {
            if group.run(self, 100_000)? == Progress::Done {
                return Ok(());
            }
        }
        panic!("the kernel does not end");
    }

    pub fn run(&self) -> Result<(), Fault> {
        self.finish(&mut self.start())
    }
}

/// What `source` leaves in each lane of `v2`.
pub fn lanes_after(chip: Chip, wave_size: u32, source: &str) -> Vec<u32> {
    let exec = if wave_size == 64 { "s_mov_b64 exec, -1" } else { "s_mov_b32 exec_lo, -1" };
    // GCN3 has no global instructions.
    let store = match chip {
        GCN3 => {
            "v_add_u32 v4, vcc, s0, v1; v_mov_b32 v5, s1; v_addc_u32 v5, vcc, 0, v5, vcc; flat_store_dword v[4:5], v2"
        }
        _ => "global_store_dword v1, v2, s[0:1]",
    };
    let source = format!("{source}; s_waitcnt 0; {exec}; {store}");
    let gpu = Gpu::with_wave_size(chip, wave_size, &source);
    gpu.run().unwrap_or_else(|fault| panic!("{chip}: {source}: {fault}"));
    gpu.read(0, wave_size as usize)
}

/// Checks `v2` in every lane, for each wave size that a chip has.
#[track_caller]
pub fn check_lanes(chips: &[Chip], source: &str, expected: impl Fn(u32) -> u32) {
    for &chip in chips {
        for wave_size in (family_of(chip).geometry.wave_size..=64).step_by(32) {
            let source = match wave_size {
                32 => source
                    .replace("VCC", "vcc_lo")
                    .replace("_MASK", "_b32")
                    .replace("EXEC", "exec_lo"),
                _ => source.replace("VCC", "vcc").replace("_MASK", "_b64").replace("EXEC", "exec"),
            };
            let expected: Vec<_> = (0..wave_size).map(&expected).collect();
            assert_eq!(lanes_after(chip, wave_size, &source), expected, "{chip}: {source}");
        }
    }
}
