//! Streams, and the work that can be put on one.
//!
//! Work on raw addresses is `unsafe`, with one contract: every range that it names must be valid,
//! and stay so until the work completes.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::completed;
use crate::memory::pointer;
use crate::runtime::log_failure;
use crate::{Device, Event, Hip, Result, sys};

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

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::U8(_) => 1,
            Self::U16(_) => 2,
            Self::U32(_) => 4,
        }
    }

    /// The byte that this value repeats, if it is one byte repeated.
    fn as_byte(self) -> Option<u8> {
        match self {
            Self::U8(value) => Some(value),
            Self::U16(value) => (value == (value & 0xff) * 0x0101).then_some(value as u8),
            Self::U32(value) => (value == (value & 0xff) * 0x0101_0101).then_some(value as u8),
        }
    }
}

/// A value that a stream writes or waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    U32(u32),
    U64(u64),
}

/// What ends a wait for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// `memory >= value`, unsigned.
    AtLeast,
    Equal,
    /// `memory & value != 0`.
    And,
    /// `!(memory | value) != 0`.
    Nor,
}

impl Device {
    /// A stream with a priority from [`Device::priority_range`]; 0 is the usual one. The first
    /// stream of a process takes HIP some tenths of a second.
    pub fn create_stream(self, priority: i32) -> Result<Stream> {
        let (mut raw, flags) = (std::ptr::null_mut(), sys::hipStreamNonBlocking);
        // SAFETY: it writes one handle.
        unsafe { call!(self.select()?, hipStreamCreateWithPriority(&mut raw, flags, priority)) }?;
        Ok(Stream { device: self, raw })
    }
}

impl Stream {
    pub fn device(&self) -> Device {
        self.device
    }

    /// The `hipStream_t`, for other libraries built on HIP.
    pub fn as_raw(&self) -> *mut c_void {
        self.raw.cast()
    }

    pub(crate) fn select(&self) -> Result<Hip> {
        self.device.select()
    }

    /// Whether all work so far is complete. It never blocks.
    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is live.
        completed(unsafe { call!(self.select()?, hipStreamQuery(self.raw)) })
    }

    /// Blocks until all work so far is complete, and for ever if the GPU faults meanwhile.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call!(self.select()?, hipStreamSynchronize(self.raw)) }
    }

    /// Marks the present end of this stream with an event of the same GPU.
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(self.select()?, hipEventRecord(event.raw, self.raw)) }
    }

    /// Holds later work back until the event's latest record completes.
    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(self.select()?, hipStreamWaitEvent(self.raw, event.raw, 0)) }
    }

    /// Runs `function` on HIP's one signal thread, after earlier work and before later work. It
    /// must not call HIP, and while it runs no other stream's function does.
    pub fn call(&self, function: impl FnOnce() + Send + 'static) -> Result<()> {
        type Boxed = Box<dyn FnOnce() + Send>;
        unsafe extern "C" fn run(data: *mut c_void) {
            // SAFETY: `data` is the box made below, and HIP calls this once.
            let function = unsafe { Box::from_raw(data.cast::<Boxed>()) };
            // The panic hook has reported it, and there is no caller to tell.
            let _ = catch_unwind(AssertUnwindSafe(function));
        }
        let hip = self.select()?;
        let data: *mut Boxed = Box::into_raw(Box::new(Box::new(function)));
        // SAFETY: the stream is live, and `run` takes the box over.
        unsafe { call!(hip, hipLaunchHostFunc(self.raw, Some(run), data.cast())) }
            // SAFETY: HIP refused the function, so the box is still ours.
            .inspect_err(|_| drop(unsafe { Box::from_raw(data) }))
    }

    /// Copies bytes. With pageable host memory HIP blocks until the stream has drained.
    ///
    /// # Safety
    /// See the module's contract.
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

    /// Fills `rows` rows with `count` copies of a value each.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn fill_2d(
        &self,
        to: Pitched,
        value: Element,
        count: usize,
        rows: usize,
    ) -> Result<()> {
        let width = count * value.size();
        // SAFETY: each branch writes exactly the bytes that the caller vouches for.
        unsafe {
            if rows == 1 || to.pitch == width {
                self.fill(to.address, value, count * rows)
            } else if let Some(byte) = value.as_byte() {
                let (hip, start) = (self.select()?, pointer(to.address));
                call!(hip, hipMemset2DAsync(start, to.pitch, byte.into(), width, rows, self.raw))
            } else {
                // Before 7.2 HIP's 2D fill takes only bytes.
                (0..rows).try_for_each(|row| {
                    self.fill(to.address + (row * to.pitch) as u64, value, count)
                })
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

    /// Writes a word once earlier work is complete.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn write_value(&self, address: u64, value: Word) -> Result<()> {
        let (hip, to) = (self.select()?, pointer(address));
        // SAFETY: the caller vouches for the word.
        unsafe {
            match value {
                Word::U32(v) => call!(hip, hipStreamWriteValue32(self.raw, to, v, 0)),
                Word::U64(v) => call!(hip, hipStreamWriteValue64(self.raw, to, v, 0)),
            }
        }
    }

    /// Holds later work back until a word meets a condition.
    ///
    /// # Safety
    /// See the module's contract.
    pub unsafe fn wait_value(&self, address: u64, condition: Condition, value: Word) -> Result<()> {
        let (hip, at) = (self.select()?, pointer(address));
        let flags = match condition {
            Condition::AtLeast => sys::hipStreamWaitValueGte,
            Condition::Equal => sys::hipStreamWaitValueEq,
            Condition::And => sys::hipStreamWaitValueAnd,
            Condition::Nor => sys::hipStreamWaitValueNor,
        };
        // SAFETY: the caller vouches for the word.
        unsafe {
            match value {
                Word::U32(v) => call!(hip, hipStreamWaitValue32(self.raw, at, v, flags, !0)),
                Word::U64(v) => call!(hip, hipStreamWaitValue64(self.raw, at, v, flags, !0)),
            }
        }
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
