//! The reading end of a ring of records in host memory.

use std::sync::atomic::{AtomicU64, Ordering};

use kernel_compiler::abi::services as layout;

use crate::base::error::Result;
use crate::device::{Device, gpu};

const LEAST_CAPACITY: usize = 4096;

pub struct Ring {
    memory: gpu::Memory,
    capacity: usize,
}

impl Ring {
    pub fn new(device: &'static Device, least_size: usize) -> Result<Self> {
        let capacity = least_size.max(LEAST_CAPACITY).next_power_of_two();
        let memory = gpu::Memory::pinned(device, layout::RING_RECORDS + capacity)?;
        let ring = Self { memory, capacity };
        ring.words().iter().for_each(|word| word.store(0, Ordering::Relaxed));
        Ok(ring)
    }

    pub fn device_address(&self) -> u64 {
        self.memory.device_address()
    }

    pub fn capacity(&self) -> u64 {
        self.capacity as u64
    }

    fn words(&self) -> &[AtomicU64] {
        let count = (layout::RING_RECORDS + self.capacity) / 8;
        // SAFETY: `memory` is page-aligned host memory of this size that lives as long as `self`,
        // and atomics allow for the GPU's writes.
        unsafe { std::slice::from_raw_parts(self.memory.address() as *const AtomicU64, count) }
    }

    pub(super) fn flag(&self, flag: usize) -> u64 {
        self.words()[flag / 8].load(Ordering::Acquire)
    }

    pub(super) fn is_set(&self, flag: usize) -> bool {
        self.flag(flag) != 0
    }

    /// Passes on the contents of each finished record, and returns whether there was one. Callers
    /// take turns.
    pub(super) fn read(&self, mut each: impl FnMut(&[u8])) -> bool {
        let (header, records) = self.words().split_at(layout::RING_RECORDS / 8);
        let word = |position: u64| &records[(position / 8) as usize % records.len()];
        let consumed = &header[layout::RING_CONSUMED / 8];
        let start = consumed.load(Ordering::Relaxed);
        let (mut position, mut record) = (start, Vec::new());
        // Room is given back only at the end, so this stops however fast kernels write.
        loop {
            let size = word(position).load(Ordering::Acquire);
            // A kernel with a stray pointer could have written anything.
            if size == 0 || !size.is_multiple_of(8) || size > self.capacity() {
                break;
            }
            record.clear();
            for at in (position..position + size).step_by(8) {
                record.extend(word(at).swap(0, Ordering::Relaxed).to_le_bytes());
            }
            each(&record[layout::RECORD_CONTENTS..]);
            position += size;
        }
        if position != start {
            consumed.store(position, Ordering::Release);
        }
        position != start
    }
}
