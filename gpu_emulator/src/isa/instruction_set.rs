//! All that the compute units need to know about a family's machine code.
//!
//! No field has a default, so a family that leaves one out does not compile. The code in `isa`
//! reads these fields, and never asks which family it is running.

use std::hash::{Hash, Hasher};

use super::image::DescriptorReaders;
use super::inst::{Bypass, Encoding, Inst};
use super::judge::{Counter, HazardState};
use super::opcodes::Opcodes;
use super::{Format, Position};

/// One family's machine code. Each is a static, and equals only itself.
#[derive(Clone, Copy)]
pub struct InstructionSet {
    /// The first that an instruction's first dword fits is its format.
    pub formats: &'static [Format],
    pub(crate) opcodes: &'static Opcodes,
    /// The operand numbers that name another scalar than the emulator's of that number, or none.
    pub(crate) scalars: &'static [(u32, Option<u8>)],
    pub(crate) dpp: Dpp,
    /// Whether `v_cmpx` writes a lane mask as well as EXEC.
    pub(crate) cmpx_writes_mask: bool,
    /// Whether a 16-bit operand names half of a register, which is written `v0.l` or `v0.h`.
    pub(crate) names_halves: bool,
    /// Whether an inline constant fills both halves of a packed operand that has no `op_sel`.
    pub(crate) repeats_inline_halves: bool,
    /// The bits of the MODE register that count as set, because the family lacks them.
    pub(crate) fixed_mode: u32,
    /// Whether MFMA takes a subnormal factor of 16 bits for zero, and flushes its sum.
    pub(crate) mfma_flushes: bool,
    /// The rate of the constant counter that kernels read.
    pub real_time_mhz: u32,
    pub(crate) hardware_registers: &'static [Numbered<Register>],
    pub(crate) messages: &'static [Numbered<Message>],
    /// In the order in which `s_waitcnt` is written.
    pub(crate) counters: &'static [Counter],
    /// Whether two vector loads to one register write it in order, and so need no wait between.
    pub(crate) loads_overwrite_in_order: bool,
    /// The hazards, as they stand before a kernel's first instruction.
    pub(crate) hazards: fn() -> HazardState,
    pub(crate) memory: MemoryRules,
    pub(crate) textures: DescriptorReaders,
}

/// What a family's DPP offers.
#[derive(Clone, Copy)]
pub struct Dpp {
    /// Whether it has this DPP16 control, for an operation of 32 bits or of 64.
    pub has_control: fn(u16, bool) -> bool,
    /// Whether it has DPP8, and can fetch from inactive lanes.
    pub has_eights: bool,
    /// What it calls the control that gives each row one of its own lanes.
    pub share: &'static str,
}

/// How a family's memory instructions behave.
#[derive(Clone, Copy)]
pub struct MemoryRules {
    /// The caches that an access with these [cache controls](super::inst::Modifiers::cache) goes past.
    pub bypass: fn(u8) -> Bypass,
    /// An instruction's cache controls, as text.
    pub spell_controls: fn(&Inst) -> String,
    /// Whether a scalar load's immediate offset is written even when it is zero.
    pub spells_zero_offset: bool,
    /// The bytes that a buffer keeps together, or 0, by bits 62 and 63 of its descriptor.
    pub swizzle_elements: [u64; 4],
    pub range_check: RangeCheck,
    /// What each access to LDS must satisfy, beyond lying inside it.
    pub lds_rule: Option<LdsRule>,
    /// Whether FLAT_SCRATCH holds a size and an offset in units of 256 bytes, and not an address.
    pub flat_scratch_is_offset: bool,
    /// Whether a load into half of a register leaves the other half. With ECC it clears that.
    pub half_loads_preserve: bool,
    /// What the L2 cache's single-precision adder keeps, as a denormal field of the MODE register.
    pub atomic_add_denormals: u32,
}

/// What decides whether an access lies inside a buffer.
#[derive(Clone, Copy)]
pub enum RangeCheck {
    /// Bits 124 and 125 of its descriptor choose.
    Selected,
    /// The index, if the access has one and the buffer a stride, and otherwise the offset.
    IndexIfAny,
    /// The distance from its start, in bytes.
    Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LdsRule {
    /// It is aligned to its size, and ends below the limit in M0.
    AlignedBelowM0,
    /// In WGP mode, one of several dwords is aligned to its size.
    AlignedInWgpMode,
}

impl InstructionSet {
    /// The opcodes of the family from which this one's listing gives only the differences.
    pub fn inherited_opcodes(&self) -> Vec<(Encoding, u32, &'static str)> {
        self.opcodes.base.map(|base| base.rows(self.formats)).unwrap_or_default()
    }
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &InstructionSet) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for InstructionSet {}

impl Hash for InstructionSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// Something that an immediate names: its number, its name in assembly, and its meaning.
pub type Numbered<T> = (u32, &'static str, T);

/// The name and the meaning of a number.
pub fn look_up<T: Copy>(table: &[Numbered<T>], number: u32) -> Option<(&'static str, T)> {
    table.iter().find(|row| row.0 == number).map(|&(_, name, meaning)| (name, meaning))
}

/// What `s_getreg` and `s_setreg` can reach.
#[derive(Clone, Copy)]
pub enum Register {
    Mode,
    Status,
    /// Always reads as zero here.
    Zero,
    MemoryBases,
    FlatScratchLow,
    FlatScratchHigh,
    /// Where on the chip the wave runs, given its group's place and its own place in that group.
    Position(fn(Position, u32) -> u32),
    /// So many bits of the shader clock, from this one on.
    ShaderCycles {
        first: u8,
        bits: u8,
    },
    NotModelled,
}

/// What `s_sendmsg` can ask for.
#[derive(Clone, Copy)]
pub enum Message {
    Interrupt,
    DeallocateVgprs,
    GetDoorbell,
    GetRealTime,
}
