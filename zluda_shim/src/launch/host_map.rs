//! Keeps the map by which kernels tell host memory from video memory: see [`layout`].
//!
//! A device gets its copy with the first kernel that reads it. From then on, host memory is entered
//! before the program has its address, so kernels that are queued or running see it in time.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use kernel_compiler::abi::host_map as layout;
use parking_lot::Mutex;

use crate::device::Device;
use crate::error::Result;
use crate::gpu;
use crate::stream::Queue;

struct Map {
    /// For each byte, how many allocations it stands for.
    counts: Vec<u32>,
    copies: Vec<(&'static Device, gpu::Memory)>,
}

static MAP: LazyLock<Mutex<Map>> =
    LazyLock::new(|| Mutex::new(Map { counts: vec![0; layout::SIZE], copies: Vec::new() }));
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

/// Whether the program has any host or managed memory that kernels can reach.
#[inline]
pub fn has_any() -> bool {
    ALLOCATIONS.load(Ordering::Acquire) != 0
}

/// Even after a failure it must be removed again.
pub fn add(addresses: Range<u64>) -> Result {
    ALLOCATIONS.fetch_add(1, Ordering::AcqRel);
    MAP.lock().count(addresses, 1)
}

pub fn remove(addresses: Range<u64>) {
    // A byte that stays set costs only speed.
    let _ = MAP.lock().count(addresses, -1);
    ALLOCATIONS.fetch_sub(1, Ordering::AcqRel);
}

/// The address of a device's copy.
pub fn address(device: &'static Device) -> Result<u64> {
    let mut map = MAP.lock();
    if let Some((_, copy)) = map.copies.iter().find(|(owner, _)| *owner == device) {
        return Ok(copy.address());
    }
    let copy = gpu::Memory::device(device, layout::SIZE)?;
    let address = copy.address();
    map.write(device, address, &Vec::from_iter(0..layout::SIZE))?;
    map.copies.push((device, copy));
    Ok(address)
}

impl Map {
    fn count(&mut self, addresses: Range<u64>, change: i32) -> Result {
        let [first, last] =
            [addresses.start, addresses.end - 1].map(|it| (it >> layout::GRANULE_BITS) as usize);
        let mut changed = Vec::new();
        for byte in (first..=last).take(layout::SIZE).map(|granule| granule % layout::SIZE) {
            let before = self.counts[byte];
            self.counts[byte] = before.wrapping_add_signed(change);
            changed.extend((before == 0 || self.counts[byte] == 0).then_some(byte));
        }
        let mut copies = self.copies.iter().filter(|_| !changed.is_empty());
        copies.try_for_each(|(device, copy)| self.write(device, copy.address(), &changed))
    }

    /// Brings some bytes of a copy up to date. A fill is a kernel, so it goes through the cache
    /// from which running kernels read.
    fn write(&self, device: &'static Device, copy: u64, bytes: &[usize]) -> Result {
        let (queue, is_set) = (Queue::for_setup(device), |byte: usize| self.counts[byte] != 0);
        for run in bytes.chunk_by(|&a, &b| a + 1 == b && is_set(a) == is_set(b)) {
            let (start, value, count) = (copy + run[0] as u64, is_set(run[0]).into(), run.len());
            queue.on_gpu(move |stream| stream.fill(start, value, 1, count))?;
        }
        queue.finish()
    }
}
