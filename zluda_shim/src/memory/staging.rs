//! Pinned buffers through which pageable memory is copied.
//!
//! Given pageable memory, even HIP's asynchronous copies block, and after a fault they never
//! return. So HIP sees only memory that it knows, and we do the waiting.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Memory, issue};
use crate::base::error::{Error, Result};
use crate::base::lock::{Mutex, rank};
use crate::device::PerDevice;
use crate::device::gpu::{self, Direction};
use crate::device::queue::{Marker, Queue};

/// The largest buffer. A larger copy goes in pieces, the CPU filling one while the GPU empties another.
pub const PIECE: usize = 4 << 20;
const SIZES: [usize; 4] = [4 << 10, 16 << 10, 128 << 10, PIECE];
/// How many buffers of each size may wait in one queue before its next copy has to wait for one.
/// A limit for all queues together would let a blocked stream hold the others up. NVIDIA's driver
/// holds 1,021 small copies, or 4 MiB.
const MOST_IN_FLIGHT: [usize; 4] = [1024, 1024, 256, 8];
/// How many of the oldest buffers of other queues a copy asks HIP about.
const TRIES: usize = 2;

/// Buffers that nobody holds, each with the marker after its last use by the GPU. None is ever
/// freed, since that would wait for the whole device.
type Pool = VecDeque<(gpu::Memory, Option<Arc<Marker>>)>;

/// Each device has its own pools, since HIP may run a copy on the GPU that allocated the buffer.
pub(super) struct Staging(PerDevice<[Mutex<rank::Staging, Pool>; SIZES.len()]>);

impl Staging {
    pub const fn new() -> Self {
        Self(PerDevice::new())
    }
}

enum Supply {
    Free(gpu::Memory),
    /// The queue has its fill, of which this is the oldest.
    Pending(Arc<Marker>),
    None,
}

fn reuse(pool: &mut Pool, queue: &Queue, class: usize) -> Result<Supply> {
    let (mut free, mut oldest_own, mut own) = (None, None, 0);
    for (index, (_, last_use)) in pool.iter().enumerate() {
        // Asking HIP about every buffer would take longer than the copy. Markers that were passed
        // show it without that, and a queue's later ones cannot be reached before its oldest.
        let marker = last_use.as_ref().filter(|marker| !marker.is_known_to_be_reached());
        let is_own = marker.is_some_and(|marker| queue.owns(marker));
        let is_worth_asking = if is_own { own == 0 } else { index < TRIES };
        match marker {
            Some(marker) if !(is_worth_asking && marker.is_reached()?) => {
                own += usize::from(is_own);
                oldest_own = oldest_own.or(is_own.then_some(marker));
            }
            _ => {
                free = Some(index);
                break;
            }
        }
    }
    let pending = oldest_own.filter(|_| own >= MOST_IN_FLIGHT[class]).cloned();
    let free = free.and_then(|index| pool.remove(index)).map(|(memory, _)| Supply::Free(memory));
    Ok(free.or(pending.map(Supply::Pending)).unwrap_or(Supply::None))
}

pub struct Buffer {
    /// `Some` until it is dropped.
    memory: Option<gpu::Memory>,
    class: usize,
    home: &'static Mutex<rank::Staging, Pool>,
    last_use: Option<Arc<Marker>>,
}

impl Buffer {
    /// A buffer of at least `size` bytes, up to [`PIECE`].
    pub fn take(memory: &'static Memory, queue: &Queue, size: usize) -> Result<Self> {
        let class = SIZES.iter().position(|&room| size <= room).ok_or(Error::InvalidValue)?;
        let home = &memory.staging.0.of(queue.device())[class];
        let memory = loop {
            let supply = reuse(&mut home.lock(), queue, class)?;
            match supply {
                Supply::Free(memory) => break memory,
                Supply::Pending(marker) => marker.wait()?,
                Supply::None => break gpu::Memory::pinned(queue.device(), SIZES[class])?,
            }
        };
        Ok(Self { memory: Some(memory), class, home, last_use: None })
    }

    pub fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, gpu::Memory::address)
    }

    /// Notes that the GPU uses the buffer in what the queue holds now.
    pub fn used_by(&mut self, queue: &Queue) -> Result {
        self.last_use = queue.marker()?;
        Ok(())
    }

    /// The contents, once the GPU has finished with them.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        self.last_use.as_ref().map_or(Ok(()), |marker| marker.wait_for_program())?;
        // SAFETY: the buffer is this large and ours alone, and the GPU has finished with it.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.address() as _, SIZES[self.class]) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.home.lock().extend(self.memory.take().map(|m| (m, self.last_use.take())));
    }
}

/// Queues a copy of our own bytes to device memory.
pub fn upload(memory: &'static Memory, queue: &Queue, target: u64, bytes: &[u8]) -> Result {
    for (index, piece) in bytes.chunks(PIECE).enumerate() {
        let mut buffer = Buffer::take(memory, queue, piece.len())?;
        buffer.bytes()?[..piece.len()].copy_from_slice(piece);
        let (target, source, size) =
            (target + (index * PIECE) as u64, buffer.address(), piece.len());
        let direction = Direction::HostToDevice;
        queue.copy(direction, move |stream| {
            issue::copy(memory, stream, target, source, size, direction)
        })?;
        buffer.used_by(queue)?;
    }
    Ok(())
}

/// Reads device memory, after the queue's work.
pub fn download(memory: &'static Memory, queue: &Queue, source: u64, bytes: &mut [u8]) -> Result {
    for (index, piece) in bytes.chunks_mut(PIECE).enumerate() {
        let mut buffer = Buffer::take(memory, queue, piece.len())?;
        let (target, source, size) =
            (buffer.address(), source + (index * PIECE) as u64, piece.len());
        let direction = Direction::DeviceToHost;
        queue.copy(direction, move |stream| {
            issue::copy(memory, stream, target, source, size, direction)
        })?;
        buffer.used_by(queue)?;
        piece.copy_from_slice(&buffer.bytes()?[..size]);
    }
    Ok(())
}
