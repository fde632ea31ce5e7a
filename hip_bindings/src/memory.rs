//! Allocations and registrations.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::runtime::log_failure;
use crate::{Device, Result, Version, sys};

/// A GPU address as HIP takes it.
#[inline]
pub(crate) fn pointer(address: u64) -> *mut c_void {
    address as *mut c_void
}

/// How pinned host memory is cached. It is always visible to every GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostOptions {
    pub write_combined: bool,
}

/// Names an allocation to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpcHandle(pub [u8; Self::SIZE]);

impl IpcHandle {
    /// Every version leaves the rest of its 64 bytes unused.
    pub const SIZE: usize = 52;
    /// A handle for a dma-buf holds little more than the address, which a later allocation may get.
    /// So ours have a serial number, in the upper half of an offset that is 0 for whole allocations.
    const SERIAL: Range<usize> = 44..48;
}

#[derive(Clone, Copy, Debug)]
enum Origin {
    Allocated,
    Pinned,
    Registered,
    Imported,
}

/// Memory that a GPU can reach. Dropping it makes HIP wait for the GPU's pending work.
#[derive(Debug)]
pub struct Memory {
    device: Device,
    origin: Origin,
    address: u64,
    device_address: u64,
    serial: u32,
}

impl Memory {
    fn new(device: Device, origin: Origin, address: *mut c_void) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let serial = MADE.fetch_add(1, Ordering::Relaxed);
        Self { device, origin, address: address as u64, device_address: address as u64, serial }
    }

    /// The address to give to copies. For host and managed memory it is the CPU's address.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address to give to kernels. It differs only for registered memory, and only without
    /// shared virtual memory.
    pub fn device_address(&self) -> u64 {
        self.device_address
    }

    /// A name by which another process can open this video memory.
    pub fn export(&self) -> Result<IpcHandle> {
        let (mut handle, address) = (sys::hipIpcMemHandle_t::default(), pointer(self.address));
        // SAFETY: it fills `handle`, and the allocation is live.
        unsafe { call!(self.device.select()?, hipIpcGetMemHandle(&mut handle, address)) }?;
        // Even under a sanitizer, since ROCr now has a thread that it never waits for.
        self.device.hip.keep_rocr_running();
        let mut bytes = std::array::from_fn(|index| handle.reserved[index] as u8);
        bytes[IpcHandle::SERIAL].copy_from_slice(&self.serial.to_le_bytes());
        Ok(IpcHandle(bytes))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let address = pointer(self.address);
        // SAFETY: the address came from the matching call and is released once.
        log_failure(self.device.select().and_then(|hip| unsafe {
            match self.origin {
                Origin::Allocated => call!(hip, hipFree(address)),
                Origin::Pinned => call!(hip, hipHostFree(address)),
                Origin::Registered => call!(hip, hipHostUnregister(address)),
                Origin::Imported => call!(hip, hipIpcCloseMemHandle(address)),
            }
        }));
    }
}

// HIP answers a request for no bytes with a null pointer, so each request is for at least one.
impl Device {
    /// Video memory.
    pub fn allocate(self, bytes: usize) -> Result<Memory> {
        let mut address = null_mut();
        // SAFETY: it writes one pointer.
        unsafe { call!(self.select()?, hipMalloc(&mut address, bytes.max(1))) }?;
        Ok(Memory::new(self, Origin::Allocated, address))
    }

    /// Pinned host memory that stays coherent while kernels run.
    pub fn allocate_host(self, bytes: usize, options: HostOptions) -> Result<Memory> {
        let mut flags =
            sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        if options.write_combined {
            flags |= sys::hipHostMallocWriteCombined;
        }
        let mut address = null_mut();
        // SAFETY: it writes one pointer.
        unsafe { call!(self.select()?, hipHostMalloc(&mut address, bytes.max(1), flags)) }?;
        Ok(Memory::new(self, Origin::Pinned, address))
    }

    /// Memory that the CPU and every GPU reach at one address.
    pub fn allocate_managed(self, bytes: usize) -> Result<Memory> {
        let (mut address, flags) = (null_mut(), sys::hipMemAttachGlobal);
        // SAFETY: it writes one pointer.
        unsafe { call!(self.select()?, hipMallocManaged(&mut address, bytes.max(1), flags)) }?;
        Ok(Memory::new(self, Origin::Allocated, address))
    }

    /// Pins the caller's memory and maps it for the GPUs.
    ///
    /// # Safety
    /// The range must stay mapped until the result is dropped, and must overlap no other
    /// registration: HIP does not check.
    pub unsafe fn register(self, address: u64, bytes: usize) -> Result<Memory> {
        let hip = self.select()?;
        let flags = sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
        // SAFETY: the caller vouches for the range.
        unsafe { call!(hip, hipHostRegister(pointer(address), bytes, flags)) }?;
        let mut memory = Memory::new(self, Origin::Registered, pointer(address));
        let mut alias = null_mut();
        // SAFETY: it writes one pointer, and HIP now knows the range.
        unsafe { call!(hip, hipHostGetDevicePointer(&mut alias, pointer(address), 0)) }?;
        memory.device_address = alias as u64;
        Ok(memory)
    }

    /// Opens what another process exported.
    ///
    /// # Safety
    /// The handle must come from [`Memory::export`]: HIP trusts its bytes.
    pub unsafe fn import(self, handle: &IpcHandle) -> Result<Memory> {
        let mut reserved =
            std::array::from_fn(|index| handle.0.get(index).map_or(0, |&byte| byte as _));
        reserved[IpcHandle::SERIAL].fill(0);
        let handle = sys::hipIpcMemHandle_t { reserved };
        // The one flag is required, and HIP 5 gives it another value.
        let is_old = self.hip.version() < Version::new(6, 0);
        let (mut address, flags) =
            (null_mut(), if is_old { 0 } else { sys::hipIpcMemLazyEnablePeerAccess });
        // SAFETY: it writes one pointer; the caller vouches for the handle.
        unsafe { call!(self.select()?, hipIpcOpenMemHandle(&mut address, handle, flags)) }?;
        Ok(Memory::new(self, Origin::Imported, address))
    }
}
