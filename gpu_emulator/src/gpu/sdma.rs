//! A queue of the copy engine (SDMA), with the packets that ROCr writes.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use super::address_space::Memory;
use super::queue::{Rejection, Ring, Stop};
use super::{Engine, Gpu, PageFault};
use crate::family::WindowBits;

const NOP: u32 = 0;
const COPY: u32 = 1;
const FENCE: u32 = 5;
const TRAP: u32 = 6;
const POLL: u32 = 8;
const ATOMIC: u32 = 10;
const FILL: u32 = 11;
const TIMESTAMP: u32 = 13;
const CACHE_CONTROL: u32 = 17;

const COPY_LINEAR: u32 = 0;
const COPY_WINDOW: u32 = 4;
const ATOMIC_ADD_64: u32 = 47;

pub struct SdmaQueue {
    pub gpu: &'static Gpu,
    ring: Ring,
    /// Counts the bytes written.
    doorbell: &'static AtomicU64,
    read: u64,
}

fn bits(word: u32, first: u32, count: u32) -> u32 {
    word >> first & u32::MAX >> (32 - count)
}

fn wide(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

impl SdmaQueue {
    pub fn new(gpu: &'static Gpu, ring: Ring, doorbell: &'static AtomicU64) -> SdmaQueue {
        doorbell.store(0, Release);
        SdmaQueue { gpu, ring, doorbell, read: 0 }
    }

    pub fn advance(&mut self, engine: &Engine) -> Result<bool, Stop> {
        let (before, written) = (self.read, self.doorbell.load(Acquire));
        while self.read < written {
            let memory = self.gpu.space.memory();
            let Some(words) = self.execute(engine, &memory)? else { break };
            self.read += 4 * u64::from(words);
            memory.atomic_u64(self.ring.read_pointer)?.store(self.read, Release);
        }
        Ok(self.read != before)
    }

    /// The first packet. ROCr pads the ring so that none wraps round.
    fn packet<const WORDS: usize>(&self, memory: &Memory) -> Result<[u32; WORDS], PageFault> {
        memory.read(self.ring.at(self.read))
    }

    /// Executes the first packet and returns its length in words, or nothing if it has to wait.
    fn execute(&self, engine: &Engine, memory: &Memory) -> Result<Option<u32>, Stop> {
        let [header] = self.packet(memory)?;
        Ok(Some(match (bits(header, 0, 8), bits(header, 8, 8)) {
            (NOP, _) => 1 + bits(header, 16, 14),
            (COPY, COPY_LINEAR) => {
                let packet: [u32; 7] = self.packet(memory)?;
                let bytes = bits(packet[1], 0, 30) as usize + 1;
                memory.copy(wide(&packet[5..]), wide(&packet[3..]), bytes)?;
                7
            }
            (COPY, COPY_WINDOW) => {
                copy_window(memory, &self.packet(memory)?, self.gpu.model.family.queues.window)?;
                13
            }
            (FENCE, _) => {
                let packet: [u32; 4] = self.packet(memory)?;
                memory.atomic_u32(wide(&packet[1..]))?.store(packet[3], Release);
                4
            }
            (TRAP, _) => {
                let [_, context] = self.packet(memory)?;
                engine.driver.signal(bits(context, 0, 28));
                2
            }
            (POLL, _) if poll(memory, &self.packet(memory)?)? => 6,
            (POLL, _) => return Ok(None),
            (ATOMIC, _) if bits(header, 25, 7) == ATOMIC_ADD_64 => {
                let packet: [u32; 8] = self.packet(memory)?;
                memory.atomic_u64(wide(&packet[1..]))?.fetch_add(wide(&packet[3..]), SeqCst);
                8
            }
            (FILL, _) => {
                let packet: [u32; 5] = self.packet(memory)?;
                let unit = 1 << bits(header, 30, 2).min(2);
                let units = bits(packet[4], 0, 22) as usize / unit + 1;
                memory.write_bytes(
                    wide(&packet[1..]),
                    &packet[3].to_le_bytes()[..unit].repeat(units),
                )?;
                5
            }
            (TIMESTAMP, _) => {
                let packet: [u32; 3] = self.packet(memory)?;
                memory.atomic_u64(wide(&packet[1..]))?.store(super::clock(), Release);
                3
            }
            (CACHE_CONTROL, _) => 5,
            _ => {
                return Err(Stop::Packet(
                    Rejection::Format,
                    format!("unknown packet {header:#010x}"),
                ));
            }
        }))
    }
}

/// Whether the condition that a poll packet waits for holds.
fn poll(memory: &Memory, packet: &[u32; 6]) -> Result<bool, PageFault> {
    // The only register that ROCr polls is for flushing the host data path.
    if bits(packet[0], 31, 1) == 0 {
        return Ok(true);
    }
    let value = memory.atomic_u32(wide(&packet[1..]))?.load(Acquire) & packet[4];
    let reference = packet[3];
    Ok(match bits(packet[0], 28, 3) {
        1 => value < reference,
        2 => value <= reference,
        3 => value == reference,
        4 => value != reference,
        5 => value >= reference,
        6 => value > reference,
        _ => true,
    })
}

/// Copies a box between two pitched arrays. Sizes and pitches are in elements, less one.
fn copy_window(memory: &Memory, packet: &[u32; 13], widths: WindowBits) -> Result<(), PageFault> {
    let element = 1 << bits(packet[0], 29, 3);
    let field = |word: u32, first, count| u64::from(bits(word, first, count));
    let row = |side: &[u32], y: u64, z: u64| {
        let pitch = field(side[3], 32 - widths.pitch, widths.pitch) + 1;
        let slice = field(side[4], 0, widths.slice) + 1;
        let (y, z) = (y + field(side[2], 16, widths.xy), z + field(side[3], 0, widths.z));
        wide(side) + (field(side[2], 0, widths.xy) + y * pitch + z * slice) * element
    };
    let row_bytes = (field(packet[11], 0, widths.xy) + 1) * element;
    for z in 0..=field(packet[12], 0, widths.z) {
        for y in 0..=field(packet[11], 16, widths.xy) {
            memory.copy(row(&packet[6..], y, z), row(&packet[1..], y, z), row_bytes as usize)?;
        }
    }
    Ok(())
}
