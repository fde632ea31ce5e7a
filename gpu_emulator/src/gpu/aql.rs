//! A queue of AQL packets. Each packet finishes before the next begins.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::address_space::Memory;
use super::launch::{Launch, Origin};
use super::queue::{Rejection, Ring, Stop};
use super::scheduler::Dispatch;
use super::scratch::Exchange;
use super::signal::Signal;
use super::{Engine, Gpu, LoadedCode};

const PACKET_BYTES: u64 = 64;

const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
/// The vendor packet that runs PM4 commands, which ROCr uses to invalidate instruction caches.
const VENDOR_PM4: u8 = 1;
/// The vendor packet that waits for some bits of a signal, which HIP uses on CDNA2.
const VENDOR_BARRIER_VALUE: u8 = 2;
/// For GCN3, ROCr puts the commands in the packet itself. Their header has this in its top bits.
const BARE_PM4: u8 = 3;

/// Offsets in `amd_queue_t`.
const WRITE_INDEX: u64 = 56;
const READ_INDEX: u64 = 128;
const ERROR_SIGNAL: u64 = 192;

pub struct AqlQueue {
    pub gpu: &'static Gpu,
    /// KFD's number, from 0 to 15.
    pub priority: u32,
    ring: Ring,
    /// Only a change matters, so of a wider doorbell the low half is enough.
    doorbell: &'static AtomicU32,
    /// The index of the first packet that has not finished.
    read: u64,
    /// The doorbell's value when it was last polled.
    rung: u32,
    /// How many packets had been reserved by then.
    announced: u64,
    /// When packet `read` began, once it has.
    begun: Option<u64>,
    /// That packet's launch, while it waits for scratch, and then while it runs.
    waiting: Option<Launch>,
    running: Option<Arc<Dispatch>>,
    scratch: Exchange,
}

impl AqlQueue {
    pub fn new(gpu: &'static Gpu, mut ring: Ring, doorbell: &'static AtomicU32) -> AqlQueue {
        ring.bytes >>= u32::from(gpu.model.family.queues.doubles_rings);
        doorbell.store(u32::MAX, Release);
        let (rung, (begun, waiting, running, scratch)) = (u32::MAX, Default::default());
        AqlQueue {
            gpu,
            priority: 0,
            ring,
            doorbell,
            read: 0,
            rung,
            announced: 0,
            begun,
            waiting,
            running,
            scratch,
        }
    }

    /// The address of `amd_queue_t`.
    fn address(&self) -> u64 {
        self.ring.read_pointer - READ_INDEX
    }

    /// Where the handle of the signal that takes error codes lies.
    pub fn errors(&self) -> u64 {
        self.address() + ERROR_SIGNAL
    }

    pub fn advance(&mut self, engine: &Engine) -> Result<bool, Stop> {
        // Several writers can ring out of order between two polls, so the value may not be the highest.
        let rung = self.doorbell.load(Acquire);
        if std::mem::replace(&mut self.rung, rung) != rung {
            let memory = self.gpu.space.memory();
            self.announced = memory.atomic_u64(self.address() + WRITE_INDEX)?.load(Acquire);
        }
        let before = (self.read, self.begun);
        while self.read < self.announced
            && self.running.as_ref().is_none_or(|dispatch| dispatch.is_done())
            && self.step(engine, &self.gpu.space.memory())?
        {}
        Ok(before != (self.read, self.begun))
    }

    /// Works on the first packet, and tells whether it has finished.
    fn step(&mut self, engine: &Engine, memory: &Memory) -> Result<bool, Stop> {
        let address = self.ring.at(self.read * PACKET_BYTES);
        let header = memory.atomic_u32(address)?;
        let [kind, _, format, top] = header.load(Acquire).to_le_bytes();
        if kind == INVALID || self.scratch.is_open(memory)? {
            return Ok(false);
        }
        let start = *self.begun.get_or_insert_with(super::clock);
        let packet: [u64; 8] = memory.read(address)?;
        let finished = match (kind, format) {
            (DISPATCH, _) if self.running.take().is_some() => {
                self.scratch.give_back(memory, &*engine.driver, self.address(), self.errors())?;
                true
            }
            (DISPATCH, _) => {
                let origin = Origin {
                    packet: address,
                    index: self.read,
                    queue: self.address(),
                    errors: self.errors(),
                };
                let mut launch = match self.waiting.take() {
                    Some(launch) => launch,
                    None => Launch::new(engine, self.gpu, memory, &packet, origin)?,
                };
                if !engine.rocr_scratch
                    || self.scratch.provide(memory, &*engine.driver, &mut launch)?
                {
                    self.running = Some(engine.scheduler.submit(launch, self.priority));
                } else {
                    self.waiting = Some(launch);
                }
                false
            }
            (BARRIER_AND | BARRIER_OR, _) => {
                let (mut waiting, mut come) = (0, 0);
                for signal in packet[1..6].iter().copied().filter_map(Signal::new) {
                    *if signal.value(memory)? == 0 { &mut come } else { &mut waiting } += 1;
                }
                if kind == BARRIER_AND { waiting == 0 } else { come > 0 }
            }
            (VENDOR, _) if format == VENDOR_PM4 || top >> 6 == BARE_PM4 => {
                *self.gpu.code.lock() = LoadedCode::default();
                true
            }
            (VENDOR, VENDOR_BARRIER_VALUE) => match Signal::new(packet[1]) {
                Some(signal) => {
                    let (value, wanted) =
                        ((signal.value(memory)? & packet[3]) as i64, packet[2] as i64);
                    [value == wanted, value != wanted, value < wanted, value >= wanted]
                        [packet[4] as usize % 4]
                }
                None => true,
            },
            _ => {
                let what = format!("unknown packet of type {kind}, format {format}");
                return Err(Stop::Packet(Rejection::Format, what));
            }
        };
        if finished {
            (self.read, self.begun) = (self.read + 1, None);
            header.store(INVALID.into(), Release);
            memory.atomic_u64(self.ring.read_pointer)?.store(self.read, Release);
            if let Some(signal) = Signal::new(packet[7]) {
                signal.complete(memory, &*engine.driver, start)?;
            }
        }
        Ok(finished)
    }
}

impl Drop for AqlQueue {
    fn drop(&mut self) {
        if let Some(dispatch) = &self.running {
            dispatch.cancel();
        }
    }
}
