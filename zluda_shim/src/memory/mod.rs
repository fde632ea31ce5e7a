//! Allocating, registering and freeing memory.

mod fill;
pub mod managed;
pub mod pointer;
pub mod provenance;
pub mod staging;
mod transfer;

use std::sync::LazyLock;

use dashmap::DashMap;
use parking_lot::Mutex;

pub use self::fill::Fill;
use self::provenance::{Allocation, Kind};
pub use self::transfer::{Memcpy3D, MemoryType, PlainCopy, Side, Transfer};
use crate::context::{self, CUcontext, Context};
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, valid};
use crate::{capture, fault, gpu, log, pool, retire};

pub const PORTABLE: u32 = 1;
pub const DEVICE_MAP: u32 = 2;
const WRITE_COMBINED: u32 = 4;
const IO_MEMORY: u32 = 4;
const READ_ONLY: u32 = 8;

/// Rows of pitched memory start at multiples of this.
const PITCH_ALIGNMENT: usize = 512;

/// What keeps each allocation made here alive, by its id.
static BACKING: LazyLock<DashMap<u64, gpu::Memory>> = LazyLock::new(DashMap::new);

/// Enters what `make` gets from HIP as memory of a context.
pub fn allocate(
    context: &Context,
    kind: Kind,
    size: usize,
    make: impl Fn(&'static Device) -> Result<gpu::Memory>,
) -> Result<u64> {
    valid(size > 0)?;
    capture::unsafe_call()?;
    // HIP rounds sizes up, and would wrap around.
    ensure(size < 1 << 47, Error::OutOfMemory)?;
    let memory = pool::making_room(|| make(context.device))?;
    let (base, device_base) = (memory.address(), memory.device_address());
    let allocation = Allocation {
        device_base,
        ..Allocation::new(kind, base, size as u64, context.handle, context.device.ordinal)
    };
    provenance::insert(allocation)?;
    BACKING.insert(allocation.id, memory);
    Ok(base)
}

pub fn allocate_device(context: &Context, size: usize) -> Result<u64> {
    allocate(context, Kind::Device, size, |device| gpu::Memory::device_if_free(device, size))
}

/// Gives the address and the pitch.
pub fn allocate_pitched(context: &Context, width: usize, height: usize) -> Result<(u64, usize)> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OutOfMemory)?;
    let size = pitch.checked_mul(height).ok_or(Error::OutOfMemory)?;
    Ok((allocate_device(context, size)?, pitch))
}

/// All pinned memory is portable, mapped and coherent, whatever the flags ask for.
pub fn allocate_pinned(context: &Context, size: usize, flags: u32) -> Result<u64> {
    valid(flags & !(PORTABLE | DEVICE_MAP | WRITE_COMBINED) == 0)?;
    if size == 0 {
        return Ok(0);
    }
    allocate(context, Kind::Pinned { flags }, size, |device| gpu::Memory::pinned(device, size))
}

pub fn allocate_managed(context: &Context, size: usize) -> Result<u64> {
    allocate(context, Kind::Managed, size, |device| gpu::Memory::managed(device, size))
}

/// # Safety
/// The range must stay mapped while it is registered.
pub unsafe fn register(context: &Context, address: u64, size: usize, flags: u32) -> Result {
    /// HIP accepts overlapping ranges, so no other may be added between our check and our entry.
    static REGISTERING: Mutex<()> = Mutex::new(());

    valid(address != 0 && size > 0)?;
    valid(flags & !(PORTABLE | DEVICE_MAP | IO_MEMORY | READ_ONLY) == 0)?;
    if flags & IO_MEMORY != 0 {
        log::once("HIP cannot register the memory of another device (CU_MEMHOSTREGISTER_IOMEMORY)");
        return Err(Error::NotSupported);
    }
    let end = address.checked_add(size as u64).ok_or(Error::InvalidValue)?;
    let _registering = REGISTERING.lock();
    let clash = provenance::read().overlapping(address..end).next().map(|found| found.kind);
    match clash {
        Some(Kind::Registered { .. }) => Err(Error::HostMemoryAlreadyRegistered),
        Some(_) => Err(Error::InvalidValue),
        None => {
            // SAFETY: the caller keeps it mapped, and it overlaps nothing.
            let pin = |device| unsafe { gpu::Memory::registered(device, address, size) };
            allocate(context, Kind::Registered { flags }, size, pin).map(drop)
        }
    }
}

/// `cuMemFree`
pub fn free_device(address: u64) -> Result {
    release(address, |kind| matches!(kind, Kind::Device | Kind::Managed | Kind::Pool { .. }))
}

/// `cuMemFreeHost`
pub fn free_pinned(address: u64) -> Result {
    release(address, |kind| matches!(kind, Kind::Pinned { .. }))
}

pub fn unregister(address: u64) -> Result {
    valid(address != 0)?;
    ensure(provenance::find(address).is_some(), Error::HostMemoryNotRegistered)?;
    release(address, |kind| matches!(kind, Kind::Registered { .. }))
}

/// Frees the allocation that starts at `address`, once no work that was submitted can use it.
pub fn release(address: u64, accepts: impl Fn(Kind) -> bool) -> Result {
    fault::check()?;
    if address == 0 {
        return Ok(());
    }
    let found =
        provenance::find(address).filter(|found| found.base == address && accepts(found.kind));
    let allocation = found.ok_or(Error::InvalidValue)?;
    capture::unsafe_call()?;
    let device = device::get(allocation.device)?;
    if allocation.kind.is_host_visible() {
        context::finish_all(None)?;
    } else {
        allocation.owner.get().map_or(Ok(()), |owner| owner.finish())?;
        context::let_finish(Some(device))?;
    }
    match allocation.kind {
        Kind::Pool { .. } => pool::free(address, None),
        _ => forget(&allocation),
    }
}

pub fn with_backing<T>(
    allocation: &Allocation,
    body: impl FnOnce(&gpu::Memory) -> Result<T>,
) -> Result<T> {
    body(&*BACKING.get(&allocation.id).ok_or(Error::InvalidValue)?)
}

/// Forgets device memory, and gives what keeps it allocated.
pub fn detach(allocation: &Allocation) -> Result<Option<gpu::Memory>> {
    provenance::remove(allocation)?;
    Ok(BACKING.remove(&allocation.id).map(|(_, memory)| memory))
}

fn forget(allocation: &Allocation) -> Result {
    provenance::remove(allocation)?;
    managed::forget(allocation);
    let backing = BACKING.remove(&allocation.id).map(|(_, memory)| memory);
    // HIP would wait for other contexts' work too.
    if !allocation.kind.is_host_visible() && context::may_be_held_up() == Ok(true) {
        retire::soon(backing.into_iter().collect());
    }
    Ok(())
}

/// Frees what a context has allocated. Its work must have finished.
pub fn free_all(owner: CUcontext) {
    let owned: Vec<_> =
        provenance::read().all().filter(|found| found.owner == owner).copied().collect();
    for allocation in owned {
        let _ = forget(&allocation);
    }
}

/// The free and the total bytes of a device.
pub fn info(device: &'static Device) -> Result<(usize, usize)> {
    let total = device.properties.total_memory as usize;
    if let Some(free) = gpu::free_memory(device)? {
        return Ok((free.min(total), total));
    }
    log::once(
        "the amdgpu kernel driver is too old to report free memory, so the figure leaves out what \
         other processes use; a newer kernel fixes this",
    );
    let table = provenance::read();
    let resident = table.all().filter(|found| {
        found.device == device.ordinal
            && !found.kind.is_host_visible()
            && found.kind != Kind::Imported
    });
    Ok((total.saturating_sub(resident.map(|found| found.size as usize).sum()), total))
}

/// Who can reach a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Only the GPU.
    Device,
    /// Both: pinned, registered or managed memory.
    Shared,
    /// Only the CPU: memory that we do not know.
    Pageable,
}

/// Checks the range that a copy or a fill touches. Gives its place, and its address as the CPU and
/// HIP's copies know it.
#[inline(always)]
pub fn locate(
    table: &provenance::Table,
    address: u64,
    size: usize,
    must_be_known: bool,
    is_written: bool,
) -> Result<(u64, Place)> {
    let Some(found) = table.find(address) else {
        let plausible =
            address != 0 && address.checked_add(size as u64).is_some_and(|end| end <= 1 << 56);
        valid(plausible && !must_be_known && table.reservation(address).is_none())?;
        return Ok((address, Place::Pageable));
    };
    let fits = size as u64 <= found.size - found.offset_of(address);
    valid(fits || table.covers(address, size as u64))?;
    if matches!(found.kind, Kind::Mapped { .. }) {
        let forbids = |kind: Kind| {
            matches!(kind, Kind::Mapped { access: 0, .. }) || (is_written && kind.is_read_only())
        };
        valid(!table.overlapping(address..address + size as u64).any(|it| forbids(it.kind)))?;
    }
    let place = if found.kind.is_host_visible() { Place::Shared } else { Place::Device };
    Ok((found.base + found.offset_of(address), place))
}
