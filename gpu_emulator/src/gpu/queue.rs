//! What both kinds of queue share: a ring of packets, a doorbell, and the ways to fail.

use std::sync::atomic::{AtomicU32, AtomicU64};

use super::aql::AqlQueue;
use super::sdma::SdmaQueue;
use super::{Engine, Gpu, PageFault};
use crate::isa::{Fault, FaultKind};

#[derive(Clone, Copy)]
pub enum QueueKind {
    /// Kernel dispatches and barriers.
    Aql,
    /// Copies.
    Sdma,
}

/// A queue's memory, in GPU addresses.
#[derive(Clone, Copy)]
pub struct Ring {
    pub address: u64,
    /// A power of two.
    pub bytes: u64,
    /// Where the queue publishes how far it has come.
    pub read_pointer: u64,
}

impl Ring {
    pub(super) fn at(&self, byte: u64) -> u64 {
        self.address + (byte & (self.bytes - 1))
    }
}

/// Error codes of an AQL queue, as ROCr reads them from its signal.
#[derive(Clone, Copy, Debug)]
pub enum Rejection {
    Dimensions = 0x2,
    Lds = 0x4,
    Format = 0x20,
    GroupSize = 0x40,
    Registers = 0x80,
}

/// Why the GPU stopped.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error(transparent)]
    Page(#[from] PageFault),
    #[error("{1}")]
    Packet(Rejection, String),
    #[error(transparent)]
    Wave(#[from] Fault),
}

impl Stop {
    pub fn page_fault(&self) -> Option<PageFault> {
        match self {
            Stop::Page(fault) => Some(*fault),
            Stop::Packet(..) => None,
            Stop::Wave(Fault { kind, .. }) => {
                let read_only = matches!(kind, FaultKind::ReadOnly { .. });
                let address = kind.address().filter(|&address| is_canonical(address))?;
                Some(PageFault { address, read_only })
            }
        }
    }

    /// The queue's error code, for anything but a page fault.
    pub fn code(&self) -> u64 {
        const APERTURE_VIOLATION: u64 = 0x2000_0000;
        const ILLEGAL_INSTRUCTION: u64 = 0x4000_0000;
        const TRAP: u64 = 0x8000_0000;
        match self {
            Stop::Packet(rejection, _) => *rejection as u64,
            Stop::Wave(Fault { kind: FaultKind::Trap(_), .. }) => TRAP,
            Stop::Wave(Fault { kind, .. }) if kind.address().is_some() => APERTURE_VIOLATION,
            _ => ILLEGAL_INSTRUCTION,
        }
    }
}

/// Whether an address is a sign-extended one of 48 bits. No other reaches the page tables.
fn is_canonical(address: u64) -> bool {
    matches!(address as i64 >> 47, 0 | -1)
}

pub enum Queue {
    Aql(Box<AqlQueue>),
    Sdma(SdmaQueue),
}

impl Queue {
    /// Gives nothing if `doorbells` has no room for that of a queue with this id.
    pub fn new(
        gpu: &'static Gpu,
        kind: QueueKind,
        ring: Ring,
        doorbells: &'static [AtomicU64],
        id: usize,
    ) -> Option<Queue> {
        let offset = id * gpu.model.family.queues.doorbell_bytes as usize;
        let wide = doorbells.get(offset / 8)?;
        Some(match kind {
            QueueKind::Aql => {
                // SAFETY: it lies within `wide`, and only this queue reads it.
                let narrow =
                    unsafe { AtomicU32::from_ptr(wide.as_ptr().byte_add(offset % 8).cast()) };
                Queue::Aql(Box::new(AqlQueue::new(gpu, ring, narrow)))
            }
            // The copy engine that has narrow doorbells is not modelled. ROCr does not use it.
            QueueKind::Sdma if gpu.model.family.queues.doorbell_bytes != 8 => return None,
            QueueKind::Sdma => Queue::Sdma(SdmaQueue::new(gpu, ring, wide)),
        })
    }

    /// Does what can be done without waiting, and tells whether that was anything.
    pub fn advance(&mut self, engine: &Engine) -> bool {
        let (outcome, gpu, name, errors) = match self {
            Queue::Aql(queue) => {
                (queue.advance(engine), queue.gpu, "AQL queue", Some(queue.errors()))
            }
            Queue::Sdma(queue) => (queue.advance(engine), queue.gpu, "SDMA queue", None),
        };
        outcome.unwrap_or_else(|stop| {
            engine.stop(gpu, errors, name, &stop);
            false
        })
    }
}
