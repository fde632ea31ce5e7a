//! All that the compute units need to know about a family's machine code.
//!
//! No field has a default, so a family that leaves one out does not compile. The code in `isa`
//! reads these fields, and never asks which family it is running.

use std::hash::{Hash, Hasher};

use super::Format;
use super::image::DescriptorReaders;
use super::inst::{Bypass, Modifiers};
use super::judge::{Counter, HazardState};
use super::opcodes::Opcodes;

/// One family's machine code. Each is a static, and equals only itself.
pub struct InstructionSet {
    /// The first that an instruction's first dword fits is its format.
    pub formats: &'static [Format],
    pub(crate) opcodes: Opcodes,
    /// The operand numbers of M0 and NULL.
    pub(crate) m0: u32,
    pub(crate) null: u32,
    /// Whether a 16-bit operand names half of a register, which is written `v0.l` or `v0.h`.
    pub(crate) names_halves: bool,
    /// Whether an inline constant fills both halves of a packed operand that has no `op_sel`.
    pub(crate) repeats_inline_halves: bool,
    pub(crate) hardware_registers: &'static [Numbered<Register>],
    pub(crate) messages: &'static [Numbered<Message>],
    /// In the order in which `s_waitcnt` is written.
    pub(crate) counters: &'static [Counter],
    /// The hazards, as they stand before a kernel's first instruction.
    pub(crate) hazards: fn() -> HazardState,
    /// The caches that a load with these modifiers goes past.
    pub(crate) bypass: fn(&Modifiers) -> Bypass,
    /// The bytes that a buffer keeps together, or 0, by bits 62 and 63 of its descriptor.
    pub(crate) swizzle_elements: [u64; 4],
    pub(crate) textures: DescriptorReaders,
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
    /// Where on the chip the wave runs.
    Position,
    ShaderCycles,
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
