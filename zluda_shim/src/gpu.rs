//! What the core asks of HIP, with CUDA's errors.
//!
//! The addresses that reach a [`Stream`] have been checked against the provenance table, or are
//! the driver's own, and freeing waits for the streams. That is the contract of HIP's stream calls.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use guest::descriptors;
use hip_bindings as hip;
pub use hip_bindings::Direction;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::virtual_memory::reach;
use crate::{driver, fault, log, pool, wait};

/// Converts the result of a HIP call, and raises the fault that it may report.
#[inline(always)]
pub fn checked<T>(result: hip::Result<T>) -> Result<T> {
    result.map_err(converted)
}

#[cold]
fn converted(error: hip::Error) -> Error {
    match error.kind {
        hip::ErrorKind::IllegalAddress => {
            // HIP 7 can get here before the fault handler, which has the address to explain.
            let deadline = Instant::now() + Duration::from_secs(1);
            let _ = wait::until(|| Ok(Instant::now() > deadline));
            fault::raise(Error::IllegalAddress);
        }
        hip::ErrorKind::LaunchFailure => fault::raise(Error::LaunchFailed),
        _ => {}
    }
    fault::check().err().unwrap_or_else(|| error.into())
}

pub fn watch_for_faults() {
    let Ok(hip) = driver::hip() else { return };
    let watching = hip.on_fault(|report| match report {
        hip::Fault::Memory { address, .. } => fault::bad_access(address),
        hip::Fault::Hardware => {
            log::once("the GPU hung and was reset, or its memory failed; see the kernel's log");
            fault::raise(Error::LaunchFailed);
        }
    });
    if let Err(error) = watching {
        log::once(format_args!("a GPU fault will abort this process: {error}"));
    }
}

pub fn free_memory(device: &Device) -> Result<Option<usize>> {
    Ok(checked(device.gpu.free_memory())?.map(|bytes| bytes as usize))
}

pub fn enable_peer_access(device: &Device, peer: &Device) -> Result {
    checked(device.gpu.enable_access(peer.gpu))
}

/// Memory that the GPU can reach. It is not in the provenance table unless its owner enters it.
/// Dropping it waits for the GPU, but not beyond a fault.
pub struct Memory(Option<hip::Memory>);

impl Memory {
    pub fn new(memory: hip::Result<hip::Memory>) -> Result<Self> {
        checked(memory).map(|memory| Self(Some(memory)))
    }

    /// Video memory, for which pools and graphs give way.
    pub fn device(device: &Device, size: usize) -> Result<Self> {
        pool::making_room(|| Self::device_if_free(device, size))
    }

    pub fn device_if_free(device: &Device, size: usize) -> Result<Self> {
        Self::new(device.gpu.allocate(size))
    }

    pub fn pinned(device: &Device, size: usize) -> Result<Self> {
        Self::new(device.gpu.allocate_host(size, hip::HostOptions { write_combined: false }))
    }

    pub fn managed(device: &Device, size: usize) -> Result<Self> {
        Self::new(device.gpu.allocate_managed(size))
    }

    /// # Safety
    /// The range must stay mapped while the result lives, and overlap no other registration.
    pub unsafe fn registered(device: &Device, address: u64, size: usize) -> Result<Self> {
        // SAFETY: the same contract.
        Self::new(unsafe { device.gpu.register(address, size) })
    }

    /// For host and managed memory, the CPU's address.
    pub fn address(&self) -> u64 {
        self.0.as_ref().map_or(0, hip::Memory::address)
    }

    pub fn device_address(&self) -> u64 {
        self.0.as_ref().map_or(0, hip::Memory::device_address)
    }

    pub fn export(&self) -> Result<hip::IpcHandle> {
        checked(self.0.as_ref().ok_or(Error::InvalidValue)?.export())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        wait::drop_blocking(self.0.take());
    }
}

/// One compiled kernel, loaded on one GPU. It must outlive its launches.
pub struct Code(ManuallyDrop<hip::Function>);

impl Code {
    pub fn load(device: &Device, kernel: &kernel_compiler::CompiledKernel) -> Result<Self> {
        // SAFETY: our own linker wrote the code object, and the compiler has parsed it since.
        let module = checked(unsafe { device.gpu.load_module(&kernel.code[..]) })?;
        checked(module.function(&kernel.symbol)).map(ManuallyDrop::new).map(Self)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        wait::drop_elsewhere(unsafe { ManuallyDrop::take(&mut self.0) });
    }
}

pub struct Event(hip::Event);

impl Event {
    pub fn new(device: &Device, timed: bool) -> Result<Self> {
        checked(device.gpu.create_event(timed)).map(Self)
    }

    pub fn is_complete(&self) -> Result<bool> {
        checked(self.0.is_complete())
    }

    pub fn since(&self, start: &Self) -> Result<f32> {
        checked(self.0.since(&start.0))
    }
}

/// Rows that start `pitch` bytes apart.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub address: u64,
    pub pitch: usize,
}

impl Rows {
    pub fn row(self, index: usize) -> u64 {
        self.address + (index * self.pitch) as u64
    }

    fn pitched(self) -> hip::Pitched {
        hip::Pitched { address: self.address, pitch: self.pitch }
    }
}

pub struct Stream(ManuallyDrop<hip::Stream>);

/// HIP waits for the stream's hardware queue, which may be running another stream's kernel.
impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        wait::drop_elsewhere(unsafe { ManuallyDrop::take(&mut self.0) });
    }
}

/// One bit for each device that has had a stream.
static STARTED: AtomicU64 = AtomicU64::new(0);

impl Stream {
    pub fn new(device: &Device, priority: i32) -> Result<Self> {
        Self::create(device, || device.gpu.create_stream(priority))
    }

    pub fn exclusive(device: &Device) -> Result<Self> {
        Self::create(device, || device.gpu.create_exclusive_stream())
    }

    /// For a GPU's first stream HIP builds its own kernels, in files. HIP 7 crashes if it cannot.
    fn create(device: &Device, create: impl FnOnce() -> hip::Result<hip::Stream>) -> Result<Self> {
        const DESCRIPTORS: usize = 3;
        let stream = checked(match Self::has_been_made(device) {
            true => create(),
            false => descriptors::with_room(DESCRIPTORS, create).or(Err(Error::OperatingSystem))?,
        })?;
        STARTED.fetch_or(1 << device.ordinal, Ordering::Relaxed);
        Ok(Self(ManuallyDrop::new(stream)))
    }

    pub fn has_been_made(device: &Device) -> bool {
        STARTED.load(Ordering::Relaxed) & 1 << device.ordinal != 0
    }

    pub fn hip(&self) -> &hip::Stream {
        &self.0
    }

    #[inline(always)]
    pub fn record(&self, event: &Event) -> Result {
        checked(self.0.record(&event.0))
    }

    pub fn wait_for(&self, event: &Event) -> Result {
        checked(self.0.wait(&event.0))
    }

    #[inline(always)]
    pub fn copy(
        &self,
        mut to: u64,
        mut from: u64,
        mut size: usize,
        direction: Direction,
    ) -> Result {
        while size > 0 {
            let piece = size.min(reach(to)?).min(reach(from)?);
            // SAFETY: see the module's header.
            checked(unsafe { self.0.copy(to, from, piece, direction) })?;
            (to, from, size) = (to + piece as u64, from + piece as u64, size - piece);
        }
        Ok(())
    }

    /// Copies `height` rows of `width` bytes.
    pub fn copy_rows(
        &self,
        to: Rows,
        from: Rows,
        [width, height]: [usize; 2],
        direction: Direction,
    ) -> Result {
        let mut done = 0;
        while done < height {
            let [to, from] = [to, from].map(|rows| Rows { address: rows.row(done), ..rows });
            let fit = |rows: Rows| reach(rows.address).map(|bytes| bytes / rows.pitch.max(1));
            let rows = (height - done).min(fit(to)?).min(fit(from)?).max(1);
            match rows {
                1 => self.copy(to.address, from.address, width, direction),
                // SAFETY: see the module's header.
                _ => checked(unsafe {
                    self.0.copy_2d(to.pitched(), from.pitched(), width, rows, direction)
                }),
            }?;
            done += rows;
        }
        Ok(())
    }

    /// Writes `count` copies of the low `element_size` bytes of `value`.
    pub fn fill(
        &self,
        mut address: u64,
        value: u32,
        element_size: usize,
        mut count: usize,
    ) -> Result {
        let element = match element_size {
            1 => hip::Element::U8(value as u8),
            2 => hip::Element::U16(value as u16),
            _ => hip::Element::U32(value),
        };
        while count > 0 {
            let piece = count.min(reach(address)? / element_size);
            // SAFETY: see the module's header.
            checked(unsafe { self.0.fill(address, element, piece) })?;
            (address, count) = (address + (piece * element_size) as u64, count - piece);
        }
        Ok(())
    }

    /// Moves managed memory to a GPU, or with `None` to the host.
    pub fn prefetch(&self, address: u64, size: usize, to: Option<&Device>) -> Result {
        // SAFETY: see the module's header.
        checked(unsafe { self.0.prefetch(address, size, to.map(|device| device.gpu)) })
    }

    #[inline(always)]
    pub fn launch(&self, code: &Code, shape: &hip::Launch, arguments: &[u8]) -> Result {
        // SAFETY: `Launch` lays the arguments out as the kernel's ABI says. What the kernel does
        // with them is the program's to answer for.
        checked(unsafe { self.0.launch(&code.0, shape, arguments) })
    }
}
