//! Address ranges and video memory, made apart and then joined. It works from HIP 6.1.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Arc;

use crate::memory::pointer;
use crate::runtime::log_failure;
use crate::{Device, Hip, Result, Version, sys};

const DESCRIPTOR: sys::hipMemAllocationHandleType = sys::hipMemHandleTypePosixFileDescriptor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    Read,
    ReadWrite,
}

/// A range of addresses with nothing behind it yet.
#[derive(Debug)]
pub struct Reservation {
    hip: Hip,
    address: u64,
    bytes: usize,
}

/// Video memory without an address.
#[derive(Debug)]
pub struct PhysicalMemory {
    device: Device,
    raw: sys::hipMemGenericAllocationHandle_t,
}

// SAFETY: the handle is immutable, and HIP counts its references atomically.
unsafe impl Send for PhysicalMemory {}
// SAFETY: as above.
unsafe impl Sync for PhysicalMemory {}

/// Memory at an address. It keeps both alive.
#[derive(Debug)]
pub struct Mapping {
    address: u64,
    bytes: usize,
    memory: Arc<PhysicalMemory>,
    _reservation: Arc<Reservation>,
}

impl Hip {
    /// Reserves addresses, at `hint` if that is not 0 and they are free.
    pub fn reserve(self, bytes: usize, alignment: usize, hint: u64) -> Result<Reservation> {
        let mut address = null_mut();
        // SAFETY: it writes one pointer.
        unsafe {
            call!(self, hipMemAddressReserve(&mut address, bytes, alignment, pointer(hint), 0))
        }?;
        Ok(Reservation { hip: self, address: address as u64, bytes })
    }
}

impl Device {
    fn location(self) -> sys::hipMemLocation {
        sys::hipMemLocation { type_: sys::hipMemLocationTypeDevice, id: self.index() }
    }

    fn allocation_properties(self, exportable: bool) -> sys::hipMemAllocationProp {
        sys::hipMemAllocationProp {
            type_: sys::hipMemAllocationTypePinned,
            requestedHandleType: if exportable { DESCRIPTOR } else { sys::hipMemHandleTypeNone },
            location: self.location(),
            ..Default::default()
        }
    }

    pub(crate) fn virtual_memory_granularity(self) -> Option<u64> {
        // Older versions export the functions, but mapping fails.
        if self.hip.version() < Version::new(6, 1)
            || !self.has(sys::hipDeviceAttributeVirtualMemoryManagementSupported)
        {
            return None;
        }
        let (mut bytes, properties) = (0, self.allocation_properties(false));
        let minimum = sys::hipMemAllocationGranularityMinimum;
        // SAFETY: it reads `properties` and writes one size.
        unsafe {
            call!(self.hip, hipMemGetAllocationGranularity(&mut bytes, &properties, minimum))
        }
        .ok()?;
        (bytes != 0).then_some(bytes as u64)
    }

    pub fn create_physical(self, bytes: usize, exportable: bool) -> Result<PhysicalMemory> {
        let (mut raw, properties) = (null_mut(), self.allocation_properties(exportable));
        // SAFETY: it reads `properties` and writes one handle.
        unsafe { call!(self.select()?, hipMemCreate(&mut raw, bytes, &properties, 0)) }?;
        Ok(PhysicalMemory { device: self, raw })
    }

    /// Opens what [`PhysicalMemory::export`] gave, in any process.
    pub fn import_physical(self, descriptor: BorrowedFd<'_>) -> Result<PhysicalMemory> {
        let (mut raw, mut number) = (null_mut(), descriptor.as_raw_fd());
        // From 7.1 the argument is the descriptor itself; before, it points to it.
        let handle = if self.hip.version() >= Version::new(7, 1) {
            pointer(number as u64)
        } else {
            (&raw mut number).cast()
        };
        // SAFETY: it writes one handle, and reads the descriptor as this version does.
        unsafe {
            call!(self.select()?, hipMemImportFromShareableHandle(&mut raw, handle, DESCRIPTOR))
        }?;
        Ok(PhysicalMemory { device: self, raw })
    }
}

impl PhysicalMemory {
    /// A descriptor for memory that was created exportable.
    pub fn export(&self) -> Result<OwnedFd> {
        let mut number = -1;
        let (hip, out) = (self.device.select()?, (&raw mut number).cast());
        // SAFETY: for this handle type it writes one integer.
        unsafe { call!(hip, hipMemExportToShareableHandle(out, self.raw, DESCRIPTOR, 0)) }?;
        // SAFETY: HIP has just opened the descriptor for us.
        Ok(unsafe { OwnedFd::from_raw_fd(number) })
    }
}

impl Reservation {
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Puts the first `bytes` of `memory` at `address`. No GPU can reach it until
    /// [`Mapping::set_access`].
    ///
    /// # Safety
    /// The range must lie in this reservation and overlap no other mapping: HIP does not check.
    pub unsafe fn map(
        self: &Arc<Self>,
        address: u64,
        bytes: usize,
        memory: &Arc<PhysicalMemory>,
    ) -> Result<Mapping> {
        // SAFETY: the memory is live, and the caller vouches for the range.
        unsafe {
            call!(memory.device.select()?, hipMemMap(pointer(address), bytes, 0, memory.raw, 0))
        }?;
        Ok(Mapping { address, bytes, memory: memory.clone(), _reservation: self.clone() })
    }
}

impl Mapping {
    pub fn set_access(&self, device: Device, access: Access) -> Result<()> {
        let flags = match access {
            Access::None => sys::hipMemAccessFlagsProtNone,
            Access::Read => sys::hipMemAccessFlagsProtRead,
            Access::ReadWrite => sys::hipMemAccessFlagsProtReadWrite,
        };
        let grant = sys::hipMemAccessDesc { location: device.location(), flags };
        // SAFETY: the range is mapped, and it reads one description.
        unsafe {
            call!(device.select()?, hipMemSetAccess(pointer(self.address), self.bytes, &grant, 1))
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (hip, address) = (self.memory.device.select(), pointer(self.address));
        // SAFETY: the range is mapped and is unmapped once.
        log_failure(hip.and_then(|hip| unsafe { call!(hip, hipMemUnmap(address, self.bytes)) }));
    }
}

impl Drop for PhysicalMemory {
    fn drop(&mut self) {
        // SAFETY: the handle is live, no mapping holds it, and it is released once.
        log_failure(unsafe { call!(self.device.hip, hipMemRelease(self.raw)) });
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the range is reserved, no mapping holds it, and it is freed once.
        log_failure(unsafe {
            call!(self.hip, hipMemAddressFree(pointer(self.address), self.bytes))
        });
    }
}
