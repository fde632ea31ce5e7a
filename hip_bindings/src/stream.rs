//! Streams, and the work that can be put on one.
//!
//! Work on raw addresses is `unsafe`, with one contract: every range that it names must be valid,
//! and stay so until the work completes.

use std::ffi::c_void;

use crate::memory::pointer;
use crate::runtime::log_failure;
use crate::{Device, Event, Hip, Result, Version, sys};

/// A queue of work, ordered with no other.
#[derive(Debug)]
pub struct Stream {
    device: Device,
    pub(crate) raw: sys::hipStream_t,
}

// SAFETY: HIP locks a stream in each call that uses it.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    /// Between two GPUs as well.
    DeviceToDevice,
}

impl Direction {
    #[inline]
    fn kind(self) -> sys::hipMemcpyKind {
        match self {
            Self::HostToHost => sys::hipMemcpyHostToHost,
            Self::HostToDevice => sys::hipMemcpyHostToDevice,
            Self::DeviceToHost => sys::hipMemcpyDeviceToHost,
            Self::DeviceToDevice => sys::hipMemcpyDeviceToDevice,
        }
    }
}

/// Rows that start `pitch` bytes apart.
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    pub address: u64,
    pub pitch: usize,
}

/// The value that a fill repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    U8(u8),
    U16(u16),
    U32(u32),
}

/// HIP's streams share a hardware queue once there are more than this of one priority.
pub fn queues_per_priority() -> usize {
    std::env::var("GPU_MAX_HW_QUEUES").map_or(4, |number| number.parse().unwrap_or(0))
}

impl Device {
    /// A stream with a priority from -1, the greatest, to 1; 0 is the usual one. The first
    /// stream of a process takes HIP some tenths of a second.
    pub fn create_stream(self, priority: i32) -> Result<Stream> {
        let (mut raw, flags) = (std::ptr::null_mut(), sys::hipStreamNonBlocking);
        // SAFETY: it writes one handle.
        self.making_stream(|| unsafe {
            call!(self.select()?, hipStreamCreateWithPriority(&mut raw, flags, priority))
        })?;
        Ok(Stream { device: self, raw })
    }

    /// A stream with a hardware queue of its own. Mapping virtual memory waits for its work.
    pub fn create_exclusive_stream(self) -> Result<Stream> {
        // HIP shares no queue that has a mask of compute units, and cuts the mask to the GPU's.
        let (mut raw, all) = (std::ptr::null_mut(), [u32::MAX; 16]);
        // SAFETY: it reads that many words and writes one handle.
        self.making_stream(|| unsafe {
            call!(
                self.select()?,
                hipExtStreamCreateWithCUMask(&mut raw, all.len() as u32, all.as_ptr())
            )
        })?;
        Ok(Stream { device: self, raw })
    }

    /// Whether dropping an exclusive stream frees its hardware queue.
    pub fn frees_exclusive_queues(self) -> bool {
        self.hip.version() >= Version::new(6, 0)
    }
}

impl Stream {
    pub fn device(&self) -> Device {
        self.device
    }

    /// The `hipStream_t`, for other libraries built on HIP.
    #[inline]
    pub fn as_raw(&self) -> *mut c_void {
        self.raw.cast()
    }

    #[inline]
    pub(crate) fn select(&self) -> Result<Hip> {
        self.device.select()
    }

    /// Marks the present end of this stream with an event of the same GPU.
    #[inline]
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(self.select()?, hipEventRecord(event.raw, self.raw)) }
    }

    /// Holds later work back until the event's latest record completes.
    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(self.select()?, hipStreamWaitEvent(self.raw, event.raw, 0)) }
    }

    /// Copies bytes. With pageable host memory HIP blocks until the stream has drained.
    ///
    /// # Safety
    /// See the module's contract.
    #[inline]
    pub unsafe fn copy(
        &self,
        to: u64,
        from: u64,
        bytes: usize,
        direction: Direction,
    ) -> Result<()> {
        let (to, from, kind) = (pointer(to), pointer(from), direction.kind());
        // SAFETY: the caller vouches for both ranges.
        unsafe { call!(self.select()?, hipMemcpyAsync(to, from, bytes, kind, self.raw)) }
    }

    /// Copies `rows` rows of `width` bytes.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn copy_2d(
        &self,
        to: Pitched,
        from: Pitched,
        width: usize,
        rows: usize,
        direction: Direction,
    ) -> Result<()> {
        if rows == 1 || (to.pitch == width && from.pitch == width) {
            // SAFETY: these are the same bytes.
            return unsafe { self.copy(to.address, from.address, width * rows, direction) };
        }
        let (target, source, kind) = (pointer(to.address), pointer(from.address), direction.kind());
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            call!(
                self.select()?,
                hipMemcpy2DAsync(target, to.pitch, source, from.pitch, width, rows, kind, self.raw)
            )
        }
    }

    /// Writes `count` copies of a value to memory that HIP knows.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn fill(&self, address: u64, value: Element, count: usize) -> Result<()> {
        let (hip, to) = (self.select()?, pointer(address));
        // SAFETY: the caller vouches for the range.
        unsafe {
            match value {
                Element::U8(v) => call!(hip, hipMemsetD8Async(to, v, count, self.raw)),
                Element::U16(v) => call!(hip, hipMemsetD16Async(to, v, count, self.raw)),
                Element::U32(v) => call!(hip, hipMemsetD32Async(to, v as i32, count, self.raw)),
            }
        }
    }

    /// Moves managed memory towards a GPU, or towards the host if `to` is `None`.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn prefetch(&self, address: u64, bytes: usize, to: Option<Device>) -> Result<()> {
        const HOST: i32 = -1;
        let to = to.map_or(HOST, Device::index);
        // SAFETY: the caller vouches for the range.
        unsafe { call!(self.select()?, hipMemPrefetchAsync(pointer(address), bytes, to, self.raw)) }
    }
}

/// HIP may wait here for the stream's pending work.
impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is live and is destroyed once.
        log_failure(
            self.select().and_then(|hip| unsafe { call!(hip, hipStreamDestroy(self.raw)) }),
        );
    }
}
