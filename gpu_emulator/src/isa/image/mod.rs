//! The texture unit: image instructions, and buffer instructions that convert a format.
//!
//! It reads the descriptors that hardware reads. Whatever it does not model (compressed formats,
//! multisampling, depth comparison, anisotropy, partial residency) stops the wave.

pub mod descriptor;
mod execute;
pub mod format;
mod instruction;
mod rows;
mod sample;

pub use descriptor::DescriptorReaders;
pub use instruction::{Instruction, Kind, Lod};

use super::FaultKind;
use super::wave::Row;

/// What a fault calls a texture instruction that is not modelled.
pub const UNMODELLED: &str = "this texture instruction";

/// The wave and the memory that an instruction works on.
pub trait Machine {
    /// The lanes that are running.
    fn exec(&self) -> u64;
    /// A scalar operand, by its number.
    fn scalar(&self, operand: u32) -> u32;
    /// How many the kernel declares.
    fn vgprs(&self) -> u32;
    fn vector(&self, register: u32, lane: usize) -> u32;
    fn set_vector(&mut self, register: u32, lane: usize, value: u32);
    /// The first 32 lanes of a vector register.
    fn row(&mut self, register: u32) -> &mut Row;
    /// Where `len` bytes lie in this process, if the instruction may read them all in place.
    fn window(&mut self, address: u64, len: u64) -> Option<*mut u8>;
    /// Counts bytes that were read through a window.
    fn count_read(&mut self, bytes: u64);
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind>;
}

/// Four channels: the bits of floats, or integers, as the format says.
type Texel = [u32; 4];

/// Stops the wave if it asks for `feature`.
pub fn refuse(asked: bool, feature: &'static str) -> Result<(), FaultKind> {
    if asked { Err(FaultKind::NotModelled(feature)) } else { Ok(()) }
}
