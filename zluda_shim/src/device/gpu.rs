//! HIP's objects, with CUDA's errors, and with destructors that cannot hang after a fault.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use guest::descriptors;
use hip_bindings as hip;
pub use hip_bindings::Direction;

use super::{Device, Devices, wait};
use crate::base::error::{Error, Result, ensure};
use crate::base::fault;

impl Device {
    /// Converts the result of a HIP call, and raises the fault that it may report.
    #[inline(always)]
    pub fn checked<T>(&self, result: hip::Result<T>) -> Result<T> {
        result.map_err(|error| self.converted(error))
    }

    #[cold]
    fn converted(&self, error: hip::Error) -> Error {
        match error.kind {
            hip::ErrorKind::IllegalAddress => {
                // HIP 7 can get here before the fault handler, which has the address to explain.
                let deadline = Instant::now() + Duration::from_secs(1);
                let _ = self.devices.wait_until(|| Ok(Instant::now() > deadline));
                fault::raise(Error::IllegalAddress);
            }
            hip::ErrorKind::LaunchFailure => fault::raise(Error::LaunchFailed),
            _ => {}
        }
        fault::check().err().unwrap_or_else(|| error.into())
    }

    /// `None` if the kernel driver cannot tell.
    pub fn free_memory(&self) -> Result<Option<usize>> {
        Ok(self.checked(self.gpu.free_memory())?.map(|bytes| bytes as usize))
    }

    /// To be called before code is loaded or a stream is made, either of which may be the first.
    fn check_room_to_start(&self, code_bytes: usize) -> Result {
        let has_room = Stream::has_been_made(self) || self.gpu.has_room_to_start(code_bytes);
        ensure(has_room, Error::OutOfMemory)
    }

    /// Video memory that has no address yet, if that much is free now.
    pub fn create_physical(&self, size: usize, exportable: bool) -> Result<hip::PhysicalMemory> {
        self.spare_scratch(size)?;
        self.checked(self.gpu.create_physical(size, exportable))
    }

    /// The same, where HIP has no virtual memory.
    pub fn create_fixed(&self, size: usize) -> Result<hip::FixedMemory> {
        self.spare_scratch(size)?;
        self.checked(hip::FixedMemory::new(self.gpu, size))
    }

    /// Lets this device's kernels reach all of the peer's memory.
    pub fn enable_access(&self, peer: &Device) -> Result {
        self.checked(self.gpu.enable_access(peer.gpu))
    }
}

/// Memory that the GPU can reach. It is not in the provenance table unless its owner enters it.
/// Dropping it waits for the GPU, but not beyond a fault.
pub struct Memory {
    /// `Some` until it is dropped.
    hip: Option<hip::Memory>,
    devices: &'static Devices,
}

impl Memory {
    pub fn new(device: &Device, memory: hip::Result<hip::Memory>) -> Result<Self> {
        Ok(Self { hip: Some(device.checked(memory)?), devices: device.devices })
    }

    /// Video memory, if that much is free now.
    pub fn device(device: &Device, size: usize) -> Result<Self> {
        device.spare_scratch(size)?;
        Self::new(device, device.gpu.allocate(size))
    }

    pub fn pinned(device: &Device, size: usize) -> Result<Self> {
        Self::new(
            device,
            device.gpu.allocate_host(size, hip::HostOptions { write_combined: false }),
        )
    }

    pub fn managed(device: &Device, size: usize) -> Result<Self> {
        Self::new(device, device.gpu.allocate_managed(size))
    }

    /// # Safety
    /// The range must stay mapped while the result lives, and overlap no other registration.
    pub unsafe fn registered(device: &Device, address: u64, size: usize) -> Result<Self> {
        // SAFETY: the same contract.
        Self::new(device, unsafe { device.gpu.register(address, size) })
    }

    /// For host and managed memory, the CPU's address.
    pub fn address(&self) -> u64 {
        self.hip.as_ref().map_or(0, hip::Memory::address)
    }

    pub fn device_address(&self) -> u64 {
        self.hip.as_ref().map_or(0, hip::Memory::device_address)
    }

    /// `device` is the one that made it.
    pub fn export(&self, device: &Device) -> Result<hip::IpcHandle> {
        device.checked(self.hip.as_ref().ok_or(Error::InvalidValue)?.export())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.devices.drop_blocking(self.hip.take());
    }
}

/// One compiled kernel, loaded on one GPU. It must outlive its launches.
pub struct Code(ManuallyDrop<hip::Function>);

impl Code {
    pub fn load(device: &Device, kernel: &kernel_compiler::CompiledKernel) -> Result<Self> {
        device.check_room_to_start(kernel.code.len())?;
        // SAFETY: our own linker wrote the code object, and the compiler has parsed it since.
        let module = device.checked(unsafe { device.gpu.load_module(&kernel.code[..]) })?;
        device.checked(module.function(&kernel.symbol)).map(ManuallyDrop::new).map(Self)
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
        device.checked(device.gpu.create_event(timed)).map(Self)
    }

    pub fn is_complete(&self, device: &Device) -> Result<bool> {
        device.checked(self.0.is_complete())
    }

    pub fn since(&self, start: &Self, device: &Device) -> Result<f32> {
        device.checked(self.0.since(&start.0))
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

pub struct Stream {
    hip: ManuallyDrop<hip::Stream>,
    device: &'static Device,
}

/// HIP waits for the stream's hardware queue, which may be running another stream's kernel.
impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        wait::drop_elsewhere(unsafe { ManuallyDrop::take(&mut self.hip) });
    }
}

impl Stream {
    pub fn new(device: &'static Device, priority: i32) -> Result<Self> {
        Self::create(device, || device.gpu.create_stream(priority))
    }

    pub fn private(device: &'static Device, priority: hip::Priority) -> Result<Self> {
        Self::create(device, || device.gpu.create_private_stream(priority))
    }

    pub fn exclusive(device: &'static Device) -> Result<Self> {
        Self::create(device, || device.gpu.create_exclusive_stream())
    }

    /// For a GPU's first stream HIP builds its own kernels, in files. HIP 7 crashes if it cannot.
    fn create(
        device: &'static Device,
        create: impl FnOnce() -> hip::Result<hip::Stream>,
    ) -> Result<Self> {
        const DESCRIPTORS: usize = 3;
        device.check_room_to_start(0)?;
        let stream = device.checked(match Self::has_been_made(device) {
            true => create(),
            false => descriptors::with_room(DESCRIPTORS, create).or(Err(Error::OperatingSystem))?,
        })?;
        let stream = Self { hip: ManuallyDrop::new(stream), device };
        if !device.has_had_stream.swap(true, Ordering::Relaxed) {
            device.note_scratch_reserve()?;
        }
        Ok(stream)
    }

    pub fn has_been_made(device: &Device) -> bool {
        device.has_had_stream.load(Ordering::Relaxed)
    }

    /// As [`Self::lend`], for a library that expects the stream's GPU to be the current one.
    pub fn lend_selected(&self) -> Result<&hip::Stream> {
        self.device.checked(self.hip.device().select()).map(|_| &*self.hip)
    }

    /// HIP's stream, for another library's work, unless HIP may no longer be called.
    pub fn lend(&self) -> Result<&hip::Stream> {
        self.device.checked(self.hip.device().hip().check_open()).map(|()| &*self.hip)
    }

    #[inline(always)]
    pub fn record(&self, event: &Event) -> Result {
        self.device.checked(self.hip.record(&event.0))
    }

    pub fn wait_for(&self, event: &Event) -> Result {
        self.device.checked(self.hip.wait(&event.0))
    }

    /// # Safety
    /// Both ranges must be memory that HIP knows, and stay so until the stream has passed the copy.
    #[inline(always)]
    pub unsafe fn copy(&self, to: u64, from: u64, size: usize, direction: Direction) -> Result {
        // SAFETY: the same contract.
        self.device.checked(unsafe { self.hip.copy(to, from, size, direction) })
    }

    /// Copies `height` rows of `width` bytes.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn copy_rows(
        &self,
        to: Rows,
        from: Rows,
        [width, height]: [usize; 2],
        direction: Direction,
    ) -> Result {
        let (to, from) = (to.pitched(), from.pitched());
        // SAFETY: the same contract.
        self.device.checked(unsafe { self.hip.copy_2d(to, from, width, height, direction) })
    }

    /// Writes `count` copies of the low `element_size` bytes of `value`.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn fill(
        &self,
        address: u64,
        value: u32,
        element_size: usize,
        count: usize,
    ) -> Result {
        let element = match element_size {
            1 => hip::Element::U8(value as u8),
            2 => hip::Element::U16(value as u16),
            _ => hip::Element::U32(value),
        };
        // SAFETY: the same contract.
        self.device.checked(unsafe { self.hip.fill(address, element, count) })
    }

    /// Moves managed memory to a GPU, or with `None` to the host.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn prefetch(&self, address: u64, size: usize, to: Option<&Device>) -> Result {
        // SAFETY: the same contract.
        self.device
            .checked(unsafe { self.hip.prefetch(address, size, to.map(|device| device.gpu)) })
    }

    #[inline(always)]
    pub fn launch(&self, code: &Code, shape: &hip::Launch, arguments: &[u8]) -> Result {
        // SAFETY: `Launch` lays the arguments out as the kernel's ABI says. What the kernel does
        // with them is the program's to answer for.
        self.device.checked(unsafe { self.hip.launch(&code.0, shape, arguments) })
    }
}
