//! Virtual memory management: addresses and video memory, made apart and then joined.
//!
//! None of it belongs to a context. HIP checks almost nothing here, so every rule is ours.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_bindings as hip;
use parking_lot::Mutex;

use crate::context::{self, CUcontext};
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, valid};
use crate::gpu::checked;
use crate::handle::{Handle, object};
use crate::memory::provenance::{self, Allocation, Kind, Source};
use crate::{log, wait};

/// NVIDIA's granularity, which programs are tuned for, and a multiple of HIP's.
pub const GRANULE: u64 = 2 << 20;
const PAGE: u64 = 4096;
const ADDRESS_SPACE: u64 = 1 << 47;

pub type PhysicalHandle = Handle<Physical>;
object!(Physical, PhysicalMemory, InvalidValue);

pub struct Physical {
    pub handle: PhysicalHandle,
    pub device: &'static Device,
    pub exportable: bool,
    /// HIP does not tell the size of imported memory.
    size: Option<u64>,
    memory: Arc<hip::PhysicalMemory>,
    /// The handle stays valid while either count is above zero.
    holders: Mutex<Holders>,
}

struct Holders {
    program: u32,
    mappings: u32,
}

struct Mapping {
    hip: hip::Mapping,
    physical: Arc<Physical>,
    entry: Allocation,
}

struct Space {
    reservations: BTreeMap<u64, Arc<hip::Reservation>>,
    mappings: BTreeMap<u64, Mapping>,
}

static SPACE: Mutex<Space> =
    Mutex::new(Space { reservations: BTreeMap::new(), mappings: BTreeMap::new() });
/// Spares other programs' copies a look-up.
static EVER_MAPPED: AtomicBool = AtomicBool::new(false);

/// To be called before virtual memory enters the provenance table.
pub fn note_use() {
    EVER_MAPPED.store(true, Ordering::Release);
}

pub fn check_support(device: &Device) -> Result {
    if device.properties.virtual_memory_granularity.is_none() {
        log::once(
            "virtual memory management (cuMemCreate, cuMemMap) needs HIP 6.1 or later and a \
             recent amdgpu kernel driver; update them",
        );
        return Err(Error::NotSupported);
    }
    Ok(())
}

impl Physical {
    pub fn create(device: &'static Device, size: u64, exportable: bool) -> Result<PhysicalHandle> {
        check_support(device)?;
        valid(size > 0 && size.is_multiple_of(GRANULE))?;
        ensure(size < ADDRESS_SPACE, Error::OutOfMemory)?;
        let create = || checked(device.gpu.create_physical(size as usize, exportable));
        Self::register(device, crate::pool::making_room(create)?, Some(size), exportable)
    }

    /// Memory whose GPU cannot be told, or is hidden from this process, counts as `current`'s.
    pub fn import(current: &'static Device, descriptor: BorrowedFd) -> Result<PhysicalHandle> {
        let owner = hip::owner_of(descriptor);
        let device =
            device::all().iter().find(|it| Some(it.properties.pci) == owner).unwrap_or(current);
        check_support(device)?;
        Self::register(device, checked(device.gpu.import_physical(descriptor))?, None, true)
    }

    fn register(
        device: &'static Device,
        memory: hip::PhysicalMemory,
        size: Option<u64>,
        exportable: bool,
    ) -> Result<PhysicalHandle> {
        let (memory, holders) = (Arc::new(memory), Mutex::new(Holders { program: 1, mappings: 0 }));
        Ok(Handle::create(|handle| Self { handle, device, exportable, size, memory, holders })?
            .handle)
    }

    pub fn export(&self) -> Result<OwnedFd> {
        valid(self.exportable)?;
        checked(self.memory.export())
    }

    /// A further reference to the memory that is mapped at an address.
    pub fn retain_at(address: u64) -> Result<PhysicalHandle> {
        let space = SPACE.lock();
        let found = provenance::find(address).and_then(|found| space.mappings.get(&found.base));
        let physical = &found.ok_or(Error::InvalidValue)?.physical;
        physical.holders.lock().program += 1;
        Ok(physical.handle)
    }

    pub fn release(self: Arc<Self>) -> Result {
        self.let_go(|holders| &mut holders.program)
    }

    fn let_go(self: Arc<Self>, count: fn(&mut Holders) -> &mut u32) -> Result {
        let mut holders = self.holders.lock();
        *count(&mut holders) = count(&mut holders).checked_sub(1).ok_or(Error::InvalidValue)?;
        let unused = holders.program == 0 && holders.mappings == 0;
        drop(holders);
        if unused {
            drop(self.handle.remove()?);
            wait::drop_blocking(self);
        }
        Ok(())
    }
}

/// Reserves addresses, at `hint` if they are free.
pub fn reserve(size: u64, alignment: u64, hint: u64) -> Result<u64> {
    check_support(device::get(0)?)?;
    valid(size > 0 && size.is_multiple_of(PAGE) && hint.is_multiple_of(PAGE))?;
    valid(alignment == 0 || alignment.is_power_of_two())?;
    ensure(size < ADDRESS_SPACE && alignment < ADDRESS_SPACE, Error::OutOfMemory)?;
    let reservation = checked(hip::Reservation::new(size as usize, alignment.max(GRANULE), hint))?;
    let base = reservation.address();
    let mut space = SPACE.lock();
    provenance::insert(Allocation::new(Kind::Reserved, base, size, CUcontext::NULL, 0))?;
    space.reservations.insert(base, Arc::new(reservation));
    Ok(base)
}

pub fn free_reservation(address: u64, size: u64) -> Result {
    let mut space = SPACE.lock();
    let (entry, range) = reserved(address, size)?;
    valid((entry.base, entry.size) == (address, size))?;
    valid(space.mappings.range(range).next().is_none())?;
    provenance::remove(&entry)?;
    space.reservations.remove(&address);
    Ok(())
}

/// A range of whole granules, and the reservation in which it starts.
fn reserved(address: u64, size: u64) -> Result<(Allocation, Range<u64>)> {
    let entry = provenance::read().reservation(address).copied().ok_or(Error::InvalidValue)?;
    let end = address.checked_add(size).ok_or(Error::InvalidValue)?;
    valid(size > 0 && address.is_multiple_of(GRANULE)).map(|()| (entry, address..end))
}

pub fn map(address: u64, size: u64, offset: u64, physical: Arc<Physical>) -> Result {
    let mut space = SPACE.lock();
    let (around, range) = reserved(address, size)?;
    let is_whole = physical.size.map_or(size.is_multiple_of(GRANULE), |whole| size == whole);
    ensure(offset == 0 && is_whole, Error::NotSupported)?;
    valid(range.end <= around.base + around.size)?;
    valid(provenance::read().overlapping(range).next().is_none())?;

    let reservation = space.reservations.get(&around.base).ok_or(Error::InvalidValue)?;
    // SAFETY: the range lies in the reservation and overlaps nothing, and `SPACE` keeps it so.
    let hip = checked(unsafe {
        reservation.map(address, size as usize, size as usize, &physical.memory)
    })?;
    let kind = Kind::Mapped { access: 0, handle_types: physical.exportable.into() };
    let entry = Allocation::new(kind, address, size, CUcontext::NULL, physical.device.ordinal);
    note_use();
    provenance::insert(entry)?;
    physical.holders.lock().mappings += 1;
    space.mappings.insert(address, Mapping { hip, physical, entry });
    Ok(())
}

/// The mappings in a range, which must cut none of them.
fn whole_mappings(address: u64, size: u64) -> Result<Vec<Allocation>> {
    let (_, range) = reserved(address, size)?;
    let found: Vec<_> = provenance::read().overlapping(range.clone()).copied().collect();
    let is_inside = |found: &Allocation| {
        matches!(found.kind, Kind::Mapped { .. })
            && range.start <= found.base
            && found.base + found.size <= range.end
    };
    valid(found.iter().all(is_inside)).map(|()| found)
}

pub fn unmap(address: u64, size: u64) -> Result {
    let found = whole_mappings(address, size)?;
    if !found.is_empty() {
        context::let_finish(None)?;
    }
    for entry in found {
        // HIP must have let go of the addresses before another thread maps them again.
        let mut space = SPACE.lock();
        provenance::remove(&entry)?;
        let Some(Mapping { hip, physical, .. }) = space.mappings.remove(&entry.base) else {
            continue;
        };
        wait::drop_blocking(hip);
        drop(space);
        physical.let_go(|holders| &mut holders.mappings)?;
    }
    Ok(())
}

/// Unmaps what the program has left, as HIP 6.4's exit handler crashes on it. The GPU must be idle.
pub fn unmap_at_exit() {
    if let Some(mut space) = SPACE.try_lock() {
        space.mappings.clear();
        space.reservations.values().for_each(|reservation| reservation.end_idle_leases());
    }
}

/// Gives a device the access that `flags` of `CUmemAccess_flags` name.
pub fn set_access(address: u64, size: u64, device: &Device, flags: u32) -> Result {
    let access = match flags {
        0 => hip::Access::None,
        1 => hip::Access::Read,
        3 => hip::Access::ReadWrite,
        _ => return Err(Error::InvalidValue),
    };
    let space = SPACE.lock();
    let found = whole_mappings(address, size)?;
    valid(found.iter().map(|entry| entry.size).sum::<u64>() == size)?;
    let shift = 2 * device.ordinal;
    for mapping in found.iter().filter_map(|entry| space.mappings.get(&entry.base)) {
        let owner = mapping.physical.device;
        ensure(owner == device || device.can_access(owner)?, Error::InvalidDevice)?;
        if self::access(mapping.entry.base, device)? == flags {
            continue;
        }
        checked(mapping.hip.set_access(device.gpu, access))?;
        provenance::update(mapping.entry.base, |entry| {
            if let Kind::Mapped { access, .. } = &mut entry.kind {
                *access = *access & !(3 << shift) | u64::from(flags) << shift;
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub fn access(address: u64, device: &Device) -> Result<u32> {
    match provenance::find(address).map(|found| found.kind) {
        Some(Kind::Mapped { access, .. }) => Ok((access >> (2 * device.ordinal)) as u32 & 3),
        _ => Err(Error::InvalidValue),
    }
}

/// How many bytes from `address` one of HIP's copies or fills can reach: it refuses to go from one
/// mapping into the next, and would take a graph's window without memory for the host's.
#[inline]
pub fn reach(address: u64) -> Result<usize> {
    match EVER_MAPPED.load(Ordering::Acquire).then(|| provenance::find(address)).flatten() {
        Some(Allocation { kind: Kind::Mapped { .. }, base, size, .. }) => {
            Ok((base + size - address) as usize)
        }
        Some(Allocation { kind: Kind::Pool { source: Source::Absent, .. }, .. }) => {
            Err(Error::InvalidValue)
        }
        _ => Ok(usize::MAX),
    }
}
