//! HSA signals (`amd_signal_t`), by which queues report to the runtime and wait for each other.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::address_space::Memory;
use super::{Interrupts, PageFault};

const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

/// The address of a signal.
#[derive(Clone, Copy)]
pub struct Signal(u64);

impl Signal {
    /// A handle of 0 means none.
    pub fn new(handle: u64) -> Option<Signal> {
        (handle != 0).then_some(Signal(handle))
    }

    pub fn value(self, memory: &Memory) -> Result<u64, PageFault> {
        Ok(memory.atomic_u64(self.0 + VALUE)?.load(Acquire))
    }

    /// Reports that a packet begun at `start` has finished.
    pub fn complete(
        self,
        memory: &Memory,
        driver: &dyn Interrupts,
        start: u64,
    ) -> Result<(), PageFault> {
        memory.atomic_u64(self.0 + START_TIME)?.store(start, Relaxed);
        memory.atomic_u64(self.0 + END_TIME)?.store(super::clock(), Relaxed);
        self.change(memory, driver, |value| value.wrapping_sub(1))
    }

    /// Updates the value, and wakes whoever sleeps on it.
    pub fn change(
        self,
        memory: &Memory,
        driver: &dyn Interrupts,
        update: impl Fn(u64) -> u64,
    ) -> Result<(), PageFault> {
        // Once the value changes, the runtime may reuse the signal.
        let (mailbox, event): (u64, u32) =
            (memory.read(self.0 + MAILBOX)?, memory.read(self.0 + EVENT)?);
        memory.atomic_u64(self.0 + VALUE)?.update(SeqCst, Relaxed, update);
        if mailbox != 0 {
            memory.atomic_u64(mailbox)?.store(event.into(), Release);
            driver.signal(event);
        }
        Ok(())
    }
}
