//! Address ranges and video memory, made apart and then joined. It works from HIP 6.1.
//!
//! HIP backs each of its reservations with writable host pages, so the kernel refuses one that is
//! larger than RAM, and programs reserve more than that. So we hold the addresses ourselves, and
//! hand HIP only the part that is being mapped, as a *lease*.
//!
//! A lease outlasts its mapping. HIP 6.4 remembers addresses that it has freed until it retires the
//! last copy that used them, and if they are reserved again before that it corrupts its heap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::kfd::Kfd;
use crate::memory::pointer;
use crate::runtime::log_failure;
use crate::{Device, Error, ErrorKind, Hip, Result, Version, page_tables, sys};

const DESCRIPTOR: sys::hipMemAllocationHandleType = sys::hipMemHandleTypePosixFileDescriptor;

/// Where the kernel puts nothing unasked, so that no other thread takes a range as it changes hands.
pub(crate) const QUIET: Range<u64> = 0x1800_0000_0000..0x2800_0000_0000;

/// Which memory can be mapped into a [`Reservation`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VirtualMemory {
    /// None. The GPU's addresses are narrower than the CPU's, and ROCr has taken them all.
    #[default]
    Absent,
    /// [`crate::FixedMemory`]
    Fixed,
    /// [`PhysicalMemory`]
    Movable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    Read,
    ReadWrite,
}

/// A range of addresses with nothing behind it yet.
#[derive(Debug)]
pub struct Reservation {
    address: u64,
    bytes: usize,
    /// The leases in which nothing is mapped, by address.
    idle: Mutex<BTreeMap<u64, Lease>>,
}

/// Part of a reservation, while HIP holds it.
#[derive(Debug)]
struct Lease {
    hip: Hip,
    address: u64,
    bytes: usize,
    /// Whether it lies in its reservation, which takes the addresses back.
    is_inside: bool,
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
    /// `Some` until it is dropped.
    lease: Option<Lease>,
    reservation: Arc<Reservation>,
    memory: Arc<PhysicalMemory>,
}

/// Takes addresses that are free, and nothing else.
fn hold(address: u64, bytes: usize) -> bool {
    let flags =
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: with these flags it replaces no mapping.
    unsafe {
        libc::mmap(pointer(address), bytes, libc::PROT_NONE, flags, -1, 0) == pointer(address)
    }
}

impl Device {
    fn location(self) -> sys::hipMemLocation {
        sys::hipMemLocation { type_: sys::hipMemLocationTypeDevice, id: self.index() }
    }

    pub(crate) fn virtual_memory(self, kfd_id: Option<u32>) -> VirtualMemory {
        let last = kfd_id.and_then(|id| Kfd::open().ok()?.last_address(id).ok());
        if last.is_none_or(|last| last < QUIET.end) {
            return VirtualMemory::Absent;
        }
        // Older versions export the functions, but mapping fails.
        let is_offered = self.hip.version() >= Version::new(6, 1)
            && self.has(sys::hipDeviceAttributeVirtualMemoryManagementSupported);
        if is_offered { VirtualMemory::Movable } else { VirtualMemory::Fixed }
    }

    pub fn create_physical(self, bytes: usize, exportable: bool) -> Result<PhysicalMemory> {
        let properties = sys::hipMemAllocationProp {
            type_: sys::hipMemAllocationTypePinned,
            requestedHandleType: if exportable { DESCRIPTOR } else { sys::hipMemHandleTypeNone },
            location: self.location(),
            ..Default::default()
        };
        let mut raw = null_mut();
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
    /// Reserves whole pages, at `hint` if that is aligned and free.
    pub fn new(bytes: usize, alignment: u64, hint: u64) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        const ATTEMPTS: usize = 64;
        let fresh = || {
            let offset = NEXT.fetch_add(bytes as u64 + alignment, Ordering::Relaxed);
            (QUIET.start + offset % (QUIET.end - QUIET.start)).next_multiple_of(alignment)
        };
        let hint = Some(hint).filter(|hint| *hint != 0 && hint.is_multiple_of(alignment));
        let mut places = hint.into_iter().chain(std::iter::repeat_with(fresh).take(ATTEMPTS));
        let full =
            Error { kind: ErrorKind::OutOfMemory, call: "mmap", name: "no addresses are free" };
        places
            .find(|&place| hold(place, bytes))
            .map(|address| Self { address, bytes, idle: Mutex::default() })
            .ok_or(full)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The most that one lease can hold: the host's memory and its swap space.
    pub fn largest_lease() -> u64 {
        // SAFETY: all-zero bytes are a valid record, which the call fills.
        let info = unsafe {
            let mut info: libc::sysinfo = std::mem::zeroed();
            libc::sysinfo(&mut info);
            info
        };
        (info.totalram + info.totalswap) * u64::from(info.mem_unit)
    }

    /// Puts the first `bytes` of `memory` at `address`, in a lease of `room` bytes. No GPU can reach
    /// it until [`Mapping::set_access`].
    ///
    /// # Safety
    /// The lease must lie in this reservation and overlap that of no other mapping, and `bytes` must
    /// not exceed it: HIP does not check.
    pub unsafe fn map(
        self: &Arc<Self>,
        address: u64,
        bytes: usize,
        room: usize,
        memory: &Arc<PhysicalMemory>,
    ) -> Result<Mapping> {
        let hip = memory.device.select()?;
        // SAFETY: the same contract.
        let lease = Some(unsafe { self.lease(hip, address, room) }?);
        // SAFETY: the memory is live, and HIP has reserved the range.
        unsafe { call!(hip, hipMemMap(pointer(address), bytes, 0, memory.raw, 0)) }?;
        Ok(Mapping { address, bytes, lease, reservation: self.clone(), memory: memory.clone() })
    }

    /// Takes back from HIP all addresses at which nothing is mapped.
    pub fn end_idle_leases(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, BTreeMap<u64, Lease>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// The range must lie in this reservation, and overlap no lease that is in use.
    unsafe fn lease(&self, hip: Hip, address: u64, bytes: usize) -> Result<Lease> {
        let mut idle = self.idle();
        while let Some((&start, lease)) = idle.range(..address + bytes as u64).next_back()
            && start + lease.bytes as u64 > address
        {
            if let Some(same) =
                idle.remove(&start).filter(|it| (start, it.bytes) == (address, bytes))
            {
                return Ok(same);
            }
        }
        let mut granted = null_mut();
        // SAFETY: the range is ours and holds nothing; the call writes one pointer.
        let reserved = unsafe {
            libc::munmap(pointer(address), bytes);
            call!(hip, hipMemAddressReserve(&mut granted, bytes, 0, pointer(address), 0))
        };
        reserved.inspect_err(|_| _ = hold(address, bytes))?;
        let is_inside = (granted as u64).wrapping_sub(self.address) < self.bytes as u64;
        let lease = Lease { hip, address: granted as u64, bytes, is_inside };
        if lease.address != address {
            let (call, name) = ("hipMemAddressReserve", "it chose another address");
            hold(address, bytes);
            return Err(Error { kind: ErrorKind::NotSupported, call, name });
        }
        Ok(lease)
    }
}

impl Mapping {
    /// On return the GPU sees the change.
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
        }?;
        page_tables::wait_for(device)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (hip, address) = (self.memory.device.select(), pointer(self.address));
        // SAFETY: the range is mapped and is unmapped once.
        log_failure(hip.and_then(|hip| unsafe { call!(hip, hipMemUnmap(address, self.bytes)) }));
        self.reservation.idle().extend(self.lease.take().map(|lease| (lease.address, lease)));
    }
}

impl Drop for PhysicalMemory {
    fn drop(&mut self) {
        // SAFETY: the handle is live, no mapping holds it, and it is released once.
        log_failure(unsafe { call!(self.device.hip, hipMemRelease(self.raw)) });
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Self { hip, address, bytes, is_inside } = self;
        // SAFETY: HIP reserved the range, no mapping holds it, and it is freed once.
        let freed = unsafe { call!(*hip, hipMemAddressFree(pointer(*address), *bytes)) };
        if *is_inside {
            hold(*address, *bytes);
        }
        log_failure(freed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.end_idle_leases();
        // SAFETY: the range is ours, and no lease of it is left.
        unsafe { libc::munmap(pointer(self.address), self.bytes) };
    }
}
