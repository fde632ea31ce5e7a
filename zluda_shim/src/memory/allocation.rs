//! Plain allocations: device, pinned, managed and registered memory, each owned by a context.

use std::collections::BTreeMap;

use guest::log;

use super::provenance::{Allocation, Kind};
use super::{Memory, pool, room};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::fault;
use crate::base::lock::{Mutex, RwLock, rank};
use crate::device::{ContextId, Device, Scope, Tenant, gpu};

pub const PORTABLE: u32 = 1;
pub const DEVICE_MAP: u32 = 2;
const WRITE_COMBINED: u32 = 4;
const IO_MEMORY: u32 = 4;
pub const READ_ONLY: u32 = 8;

/// Rows of pitched memory start at multiples of this.
const PITCH_ALIGNMENT: usize = 512;

pub(super) struct Allocations {
    /// What keeps each one alive, by its id.
    backing: RwLock<rank::Allocations, BTreeMap<u64, gpu::Memory>>,
    /// HIP accepts overlapping ranges, so no other may be added between our check and our entry.
    registering: Mutex<rank::Registering, ()>,
}

impl Allocations {
    pub const fn new() -> Self {
        Self { backing: RwLock::new(BTreeMap::new()), registering: Mutex::new(()) }
    }

    fn take(&self, allocation: &Allocation) -> Option<gpu::Memory> {
        self.backing.write().remove(&allocation.id)
    }
}

/// Enters what `make` gets from HIP as memory of a context.
pub fn allocate(
    memory: &'static Memory,
    tenant: &Tenant,
    kind: Kind,
    size: usize,
    make: impl Fn(&'static Device) -> Result<gpu::Memory>,
) -> Result<u64> {
    valid(size > 0)?;
    memory.capture_modes.unsafe_call()?;
    // HIP rounds sizes up, and would wrap around.
    ensure(size < 1 << 47, Error::OutOfMemory)?;
    let backing = room::making_room(memory, || make(tenant.device))?;
    let (base, device_base) = (backing.address(), backing.device_address());
    let allocation = Allocation {
        device_base,
        ..memory.provenance.describe(kind, base, size as u64, tenant.id, tenant.device.ordinal)
    };
    memory.enter(allocation)?;
    memory.allocations.backing.write().insert(allocation.id, backing);
    Ok(base)
}

pub fn allocate_device(memory: &'static Memory, tenant: &Tenant, size: usize) -> Result<u64> {
    allocate(memory, tenant, Kind::Device, size, |device| gpu::Memory::device(device, size))
}

/// Gives the address and the pitch.
pub fn allocate_pitched(
    memory: &'static Memory,
    tenant: &Tenant,
    width: usize,
    height: usize,
) -> Result<(u64, usize)> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OutOfMemory)?;
    let size = pitch.checked_mul(height).ok_or(Error::OutOfMemory)?;
    Ok((allocate_device(memory, tenant, size)?, pitch))
}

/// All pinned memory is portable, mapped and coherent, whatever the flags ask for.
pub fn allocate_pinned(
    memory: &'static Memory,
    tenant: &Tenant,
    size: usize,
    flags: u32,
) -> Result<u64> {
    valid(flags & !(PORTABLE | DEVICE_MAP | WRITE_COMBINED) == 0)?;
    if size == 0 {
        return Ok(0);
    }
    allocate(memory, tenant, Kind::Pinned { flags }, size, |device| {
        gpu::Memory::pinned(device, size)
    })
}

pub fn allocate_managed(memory: &'static Memory, tenant: &Tenant, size: usize) -> Result<u64> {
    allocate(memory, tenant, Kind::Managed, size, |device| gpu::Memory::managed(device, size))
}

/// # Safety
/// The range must stay mapped while it is registered.
pub unsafe fn register(
    memory: &'static Memory,
    tenant: &Tenant,
    address: u64,
    size: usize,
    flags: u32,
) -> Result {
    valid(address != 0 && size > 0)?;
    valid(flags & !(PORTABLE | DEVICE_MAP | IO_MEMORY | READ_ONLY) == 0)?;
    if flags & IO_MEMORY != 0 {
        log::once("HIP cannot register the memory of another device (CU_MEMHOSTREGISTER_IOMEMORY)");
        return Err(Error::NotSupported);
    }
    let end = address.checked_add(size as u64).ok_or(Error::InvalidValue)?;
    let _registering = memory.allocations.registering.lock();
    let clash = memory.provenance.read().overlapping(address..end).next().map(|found| found.kind);
    match clash {
        Some(Kind::Registered { .. }) => Err(Error::HostMemoryAlreadyRegistered),
        Some(_) => Err(Error::InvalidValue),
        None => {
            // SAFETY: the caller keeps it mapped, and it overlaps nothing.
            let pin = |device| unsafe { gpu::Memory::registered(device, address, size) };
            allocate(memory, tenant, Kind::Registered { flags }, size, pin).map(drop)
        }
    }
}

/// `cuMemFree`
pub fn free_device(memory: &'static Memory, address: u64) -> Result {
    release(memory, address, |kind| {
        matches!(kind, Kind::Device | Kind::Managed | Kind::Pool { .. })
    })
}

/// `cuMemFreeHost`
pub fn free_pinned(memory: &'static Memory, address: u64) -> Result {
    release(memory, address, |kind| matches!(kind, Kind::Pinned { .. }))
}

pub fn unregister(memory: &'static Memory, address: u64) -> Result {
    valid(address != 0)?;
    ensure(memory.provenance.find(address).is_some(), Error::HostMemoryNotRegistered)?;
    release(memory, address, |kind| matches!(kind, Kind::Registered { .. }))
}

/// Frees the allocation that starts at `address`, once no work that was submitted can use it.
pub fn release(memory: &'static Memory, address: u64, accepts: impl Fn(Kind) -> bool) -> Result {
    fault::check()?;
    if address == 0 {
        return Ok(());
    }
    let found = memory
        .provenance
        .find(address)
        .filter(|found| found.base == address && accepts(found.kind));
    let allocation = found.ok_or(Error::InvalidValue)?;
    memory.capture_modes.unsafe_call()?;
    let device = memory.devices.get(allocation.device)?;
    if allocation.kind.is_host_visible() {
        memory.devices.finish(Scope::All)?;
    } else {
        memory.devices.finish(Scope::Context(allocation.owner))?;
        memory.devices.let_finish(Scope::Device(device))?;
    }
    match allocation.kind {
        Kind::Pool { .. } => pool::free(memory, address, None),
        _ => forget(memory, &allocation),
    }
}

pub fn with_backing<T>(
    memory: &'static Memory,
    allocation: &Allocation,
    body: impl FnOnce(&gpu::Memory) -> Result<T>,
) -> Result<T> {
    body(memory.allocations.backing.read().get(&allocation.id).ok_or(Error::InvalidValue)?)
}

/// Forgets device memory, and gives what keeps it allocated.
pub fn detach(memory: &'static Memory, allocation: &Allocation) -> Result<Option<gpu::Memory>> {
    memory.erase(allocation)?;
    Ok(memory.allocations.take(allocation))
}

fn forget(memory: &'static Memory, allocation: &Allocation) -> Result {
    memory.erase(allocation)?;
    memory.advice.forget(allocation);
    let backing = memory.allocations.take(allocation);
    // HIP would wait for other contexts' work too.
    if !allocation.kind.is_host_visible() && memory.devices.workload.may_be_held_up() == Ok(true) {
        memory.retiring.soon(backing.into_iter().collect());
    }
    Ok(())
}

/// Frees what a context has allocated. Its work must have finished.
pub fn free_all(memory: &'static Memory, owner: ContextId) {
    let owned: Vec<_> =
        memory.provenance.read().all().filter(|found| found.owner == owner).copied().collect();
    for allocation in owned {
        let _ = forget(memory, &allocation);
    }
}

/// The free and the total bytes of a device.
pub fn info(memory: &'static Memory, device: &'static Device) -> Result<(usize, usize)> {
    let total = device.properties.total_memory as usize;
    if let Some(free) = device.free_memory()? {
        return Ok((free.min(total), total));
    }
    log::once(
        "the amdgpu kernel driver is too old to report free memory, so the figure leaves out what \
         other processes use; a newer kernel fixes this",
    );
    let table = memory.provenance.read();
    let resident = table.all().filter(|found| {
        found.device == device.ordinal
            && !found.kind.is_host_visible()
            && found.kind != Kind::Imported
    });
    Ok((total.saturating_sub(resident.map(|found| found.size as usize).sum()), total))
}
