//! Pinned buffers through which pageable memory is copied.
//!
//! Given pageable memory, even HIP's asynchronous copies block, and after a fault they never
//! return. So HIP sees only memory that it knows, and we do the waiting.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::gpu::{self, Direction};
use crate::stream::{Marker, Queue};
use crate::wait;

/// The largest buffer. A larger copy goes in pieces, the CPU filling one while the GPU empties another.
pub const PIECE: usize = 4 << 20;
const SIZES: [usize; 3] = [4 << 10, 128 << 10, PIECE];
/// How many buffers of each size may wait in streams before a copy has to wait for one of them.
const MOST_IN_FLIGHT: [usize; 3] = [1024, 64, 8];

/// Buffers that nobody holds, each with the marker after its last use by the GPU. None is ever
/// freed, since that would wait for the whole device.
type Pool = Vec<(gpu::Memory, Option<Arc<Marker>>)>;
static POOLS: [Mutex<Pool>; 3] = [const { Mutex::new(Vec::new()) }; _];

pub struct Buffer {
    /// `Some` until it is dropped.
    memory: Option<gpu::Memory>,
    class: usize,
    last_use: Option<Arc<Marker>>,
}

impl Buffer {
    /// A buffer of at least `size` bytes, up to [`PIECE`].
    pub fn take(queue: &Queue, size: usize) -> Result<Self> {
        let class = SIZES.iter().position(|&room| size <= room).ok_or(Error::InvalidValue)?;
        let mut memory = None;
        wait::until(|| {
            let mut pool = POOLS[class].lock();
            for (index, (_, last_use)) in pool.iter().enumerate() {
                if last_use.as_ref().map_or(Ok(true), |marker| marker.is_reached())? {
                    memory = Some(pool.remove(index).0);
                    return Ok(true);
                }
            }
            Ok(pool.len() < MOST_IN_FLIGHT[class])
        })?;
        let memory =
            memory.map_or_else(|| gpu::Memory::pinned(queue.device(), SIZES[class]), Ok)?;
        Ok(Self { memory: Some(memory), class, last_use: None })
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
        self.last_use.as_ref().map_or(Ok(()), |marker| marker.wait())?;
        // SAFETY: the buffer is this large and ours alone, and the GPU has finished with it.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.address() as _, SIZES[self.class]) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        POOLS[self.class].lock().extend(self.memory.take().map(|m| (m, self.last_use.take())));
    }
}

/// Queues a copy of our own bytes to device memory.
pub fn upload(queue: &Queue, target: u64, bytes: &[u8]) -> Result {
    for (index, piece) in bytes.chunks(PIECE).enumerate() {
        let mut buffer = Buffer::take(queue, piece.len())?;
        buffer.bytes()?[..piece.len()].copy_from_slice(piece);
        let (target, source, size) =
            (target + (index * PIECE) as u64, buffer.address(), piece.len());
        queue.on_gpu(move |stream| stream.copy(target, source, size, Direction::HostToDevice))?;
        buffer.used_by(queue)?;
    }
    Ok(())
}

/// Reads device memory, after the queue's work.
pub fn download(queue: &Queue, source: u64, bytes: &mut [u8]) -> Result {
    for (index, piece) in bytes.chunks_mut(PIECE).enumerate() {
        let mut buffer = Buffer::take(queue, piece.len())?;
        let (target, source, size) =
            (buffer.address(), source + (index * PIECE) as u64, piece.len());
        queue.on_gpu(move |stream| stream.copy(target, source, size, Direction::DeviceToHost))?;
        buffer.used_by(queue)?;
        piece.copy_from_slice(&buffer.bytes()?[..size]);
    }
    Ok(())
}
