//! Allocations and copies.

use std::ptr::null_mut;
use std::sync::atomic::AtomicU32;

use cuda_types::{CU_MEMORYTYPE_UNIFIED, CUDA_MEMCPY2D};

use crate::sys::*;
use crate::{Result, Stream};

/// Device memory.
pub struct Buffer {
    pub address: u64,
    size: usize,
}

impl Buffer {
    /// Its contents are unspecified.
    pub fn new(size: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the only pointer is a reference.
        unsafe { cuMemAlloc_v2(&mut address, size) }.map(|()| Self { address, size })
    }

    pub fn holding(bytes: &[u8]) -> Result<Self> {
        let buffer = Self::new(bytes.len())?;
        // SAFETY: both sides of the copy have that size.
        unsafe { cuMemcpyHtoD_v2(buffer.address, bytes.as_ptr(), buffer.size) }.map(|()| buffer)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        read(self.address, self.size)
    }

    /// Leaves it to [`free`].
    pub fn into_address(self) -> u64 {
        std::mem::ManuallyDrop::new(self).address
    }
}

/// # Safety
/// Nothing owns the allocation, or uses it afterwards.
pub unsafe fn free(address: u64) -> Result {
    // SAFETY: the caller's promise.
    unsafe { cuMemFree_v2(address) }
}

/// Reads device memory.
pub fn read(address: u64, size: usize) -> Result<Vec<u8>> {
    // Not zeros, which a copy that did nothing could pass off as a result.
    let mut bytes = vec![0xa5; size];
    // SAFETY: the host's side has that size, and the driver checks the device's.
    unsafe { cuMemcpyDtoH_v2(bytes.as_mut_ptr(), address, size) }.map(|()| bytes)
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we own it. Releasing fails only after a fault, which other calls report.
        let _ = unsafe { cuMemFree_v2(self.address) };
    }
}

/// Zeroed host memory that kernels reach at the same address.
pub struct Pinned {
    words: *mut AtomicU32,
    count: usize,
}

impl Pinned {
    pub fn new(count: usize) -> Result<Self> {
        let mut words = null_mut();
        // SAFETY: the allocation has `count` words.
        unsafe {
            cuMemAllocHost_v2(&mut words, count * size_of::<AtomicU32>())?;
            words.write_bytes(0, count);
        }
        Ok(Self { words, count })
    }

    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: `new` allocated and initialised them, and only `drop` frees them.
        unsafe { std::slice::from_raw_parts(self.words, self.count) }
    }

    pub fn address(&self) -> u64 {
        self.words as u64
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own it. Releasing fails only after a fault, which other calls report.
        let _ = unsafe { cuMemFreeHost(self.words) };
    }
}

/// Device memory for the work that is queued on one stream before it is dropped.
pub struct Scratch {
    pub address: u64,
    stream: Stream,
}

impl Scratch {
    pub fn new(stream: Stream, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the only pointer is a reference.
        unsafe { cuMemAllocAsync(&mut address, bytes.max(1), stream) }?;
        Ok(Self { address, stream })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: we own it. Releasing fails only after a fault, which other calls report.
        let _ = unsafe { cuMemFreeAsync(self.address, self.stream) };
    }
}

/// Rows of bytes in host or device memory.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub pitch: usize,
}

impl Stream {
    /// # Safety
    /// Both addresses, of host or device memory, must lead to `size` bytes until the copy ends.
    pub unsafe fn copy_bytes(self, to: u64, from: u64, size: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe { cuMemcpyAsync(to, from, size, self) }
    }

    /// # Safety
    /// The address must lead to `count` words until the fill ends.
    pub unsafe fn fill(self, address: u64, word: u32, count: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe { cuMemsetD32Async(address, word, count, self) }
    }

    /// Copies between addresses that a library's caller vouches for, or that we allocated.
    pub fn copy(self, to: Rows, from: Rows, width: usize, height: usize) -> Result {
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcDevice: from.address,
            srcPitch: from.pitch,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstDevice: to.address,
            dstPitch: to.pitch,
            WidthInBytes: width,
            Height: height,
            // SAFETY: all-zero bytes are a value of every type in `cuda_types`.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: the structure is complete, and its addresses are as this function requires.
        unsafe { cuMemcpy2DAsync_v2(&copy, self) }
    }
}
