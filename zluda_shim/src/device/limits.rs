//! A context's resource limits.

use std::sync::atomic::{AtomicUsize, Ordering};

use guest::log;
use kernel_compiler::abi::Variant;

use crate::base::error::{Error, Result, valid};

/// `CUlimit`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    StackSize,
    PrintfFifoSize,
    MallocHeapSize,
    DeviceRuntimeSyncDepth,
    DeviceRuntimePendingLaunches,
    MaxL2FetchGranularity,
    PersistingL2CacheSize,
}

/// Each limit, in CUDA's order, with its default and its greatest value.
const LIMITS: [(Limit, usize, usize); 7] = [
    (Limit::StackSize, Variant::DEFAULT_STACK_LIMIT, 512 << 10),
    // As on an H200.
    (Limit::PrintfFifoSize, 8_650_752, 1 << 31),
    (Limit::MallocHeapSize, 8 << 20, 1 << 40),
    (Limit::DeviceRuntimeSyncDepth, 2, 24),
    (Limit::DeviceRuntimePendingLaunches, 2048, 1 << 31),
    (Limit::MaxL2FetchGranularity, 64, 128),
    (Limit::PersistingL2CacheSize, 0, 0),
];

impl Limit {
    pub fn from_id(id: u32) -> Result<Self> {
        LIMITS.get(id as usize).map(|&(limit, ..)| limit).ok_or(Error::InvalidValue)
    }
}

pub struct Limits([AtomicUsize; LIMITS.len()]);

impl Default for Limits {
    fn default() -> Self {
        Self(LIMITS.map(|(_, default, _)| AtomicUsize::new(default)))
    }
}

impl Limits {
    pub fn get(&self, limit: Limit) -> usize {
        self.0[limit as usize].load(Ordering::Relaxed)
    }

    /// `room` is asked whether the GPU can meet a value that CUDA allows.
    pub fn set(&self, limit: Limit, value: usize, room: impl FnOnce() -> Result) -> Result {
        if limit == Limit::PersistingL2CacheSize && value != 0 {
            log::once("AMD GPUs cannot set L2 cache aside for persisting accesses");
            return Err(Error::UnsupportedLimit);
        }
        let (_, _, greatest) = LIMITS[limit as usize];
        valid(value <= greatest).and_then(|()| room())?;
        self.0[limit as usize].store(value, Ordering::Relaxed);
        Ok(())
    }

    pub fn reset(&self) {
        for (value, (_, default, _)) in self.0.iter().zip(LIMITS) {
            value.store(default, Ordering::Relaxed);
        }
    }
}
