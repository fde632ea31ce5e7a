//! Virtual memory management: addresses and physical memory, made apart and then joined.
//!
//! None of it belongs to a context. HIP checks almost nothing here, so every rule is ours.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use guest::log;
use hip_bindings::{self as hip, VirtualMemory};

use super::provenance::{Allocation, Kind};
use super::{Memory, room};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, rank};
use crate::device::{ContextId, Device, Scope};

/// NVIDIA's granularity, which programs are tuned for, and a multiple of HIP's.
pub const GRANULE: u64 = 2 << 20;
const PAGE: u64 = 4096;
const ADDRESS_SPACE: u64 = 1 << 47;

pub type PhysicalHandle = Handle<Physical>;
object!(Physical, PhysicalMemory, InvalidValue);

pub struct Physical {
    pub handle: PhysicalHandle,
    /// For host memory, the one through which HIP is told of it.
    pub device: &'static Device,
    pub exportable: bool,
    /// HIP does not tell the size of imported memory.
    size: Option<u64>,
    pages: Pages,
    /// The handle stays valid while either count is above zero.
    holders: Mutex<rank::Holders, Holders>,
}

enum Pages {
    Video(Arc<hip::PhysicalMemory>),
    /// Video memory, where HIP has no virtual memory of its own.
    Fixed(Arc<hip::FixedMemory>),
    /// With the NUMA node that the program asked for, if it named one.
    Host(hip::HostPages, Option<i32>),
}

enum View {
    Video(hip::Mapping),
    Fixed(hip::FixedMapping),
    Host(hip::HostMapping),
}

impl View {
    fn set_access(&self, device: hip::Device, access: hip::Access) -> hip::Result<()> {
        match self {
            Self::Video(view) => view.set_access(device, access),
            Self::Fixed(view) => view.set_access(device, access),
            Self::Host(_) => Ok(()),
        }
    }
}

/// Where memory lies, or who is to reach it.
#[derive(Clone, Copy)]
pub enum Site {
    Device(&'static Device),
    /// With a NUMA node, if the program named one.
    Host(Option<i32>),
}

impl Site {
    /// The place of its two bits in a mapping's access.
    fn shift(self) -> i32 {
        match self {
            Self::Device(device) => 2 * device.ordinal,
            Self::Host(_) => 62,
        }
    }
}

struct Holders {
    program: u32,
    mappings: u32,
}

struct Mapping {
    view: View,
    physical: Arc<Physical>,
    entry: Allocation,
}

struct Space {
    reservations: BTreeMap<u64, Arc<hip::Reservation>>,
    mappings: BTreeMap<u64, Mapping>,
}

pub(super) struct AddressSpace(Mutex<rank::AddressSpace, Space>);

impl AddressSpace {
    pub const fn new() -> Self {
        Self(Mutex::new(Space { reservations: BTreeMap::new(), mappings: BTreeMap::new() }))
    }

    pub fn unmap_at_exit(&self) {
        if let Some(mut space) = self.0.try_lock() {
            // The program's later exit handlers may still read host memory.
            space.mappings.retain(|_, mapping| matches!(mapping.view, View::Host(_)));
            space.reservations.values().for_each(|reservation| reservation.end_idle_leases());
        }
    }
}

fn check_support(device: &Device) -> Result {
    if device.properties.virtual_memory == VirtualMemory::Absent {
        log::once(
            "this GPU has no virtual memory management (cuMemCreate, cuMemMap), since its \
             addresses are narrower than the CPU's",
        );
        return Err(Error::NotSupported);
    }
    Ok(())
}

/// The refusal of what [`Pages::Fixed`] cannot do.
fn needs_movable_memory(what: &str) -> Error {
    log::once(format!(
        "{what} needs HIP 6.1 or later and a recent amdgpu kernel driver; update them"
    ));
    Error::NotSupported
}

const SHARING: &str = "sharing memory from cuMemCreate between processes";

impl Physical {
    /// Host memory counts as `current`'s.
    pub fn create(
        memory: &'static Memory,
        site: Site,
        current: &'static Device,
        size: u64,
        exportable: bool,
    ) -> Result<PhysicalHandle> {
        let device = if let Site::Device(device) = site { device } else { current };
        check_support(device)?;
        valid(size > 0 && size.is_multiple_of(GRANULE))?;
        ensure(size < ADDRESS_SPACE, Error::OutOfMemory)?;
        let create = || match device.properties.virtual_memory {
            VirtualMemory::Movable => {
                device.create_physical(size as usize, exportable).map(Arc::new).map(Pages::Video)
            }
            _ => device.create_fixed(size as usize).map(Arc::new).map(Pages::Fixed),
        };
        let pages = match site {
            Site::Device(_) => room::making_room(memory, create)?,
            Site::Host(_) if exportable => {
                log::once("cuMemCreate cannot make host memory that other processes may import");
                return Err(Error::NotSupported);
            }
            Site::Host(node) => {
                Pages::Host(device.checked(hip::HostPages::new(size as usize))?, node)
            }
        };
        Self::register(memory, device, pages, Some(size), exportable)
    }

    pub fn site(&self) -> Site {
        match self.pages {
            Pages::Video(_) | Pages::Fixed(_) => Site::Device(self.device),
            Pages::Host(_, node) => Site::Host(node),
        }
    }

    /// Memory whose GPU cannot be told, or is hidden from this process, counts as `current`'s.
    pub fn import(
        memory: &'static Memory,
        current: &'static Device,
        descriptor: BorrowedFd,
    ) -> Result<PhysicalHandle> {
        let owner = hip::owner_of(descriptor);
        let device = memory
            .devices
            .all()
            .iter()
            .find(|it| Some(it.properties.pci) == owner)
            .unwrap_or(current);
        check_support(device)?;
        if device.properties.virtual_memory == VirtualMemory::Fixed {
            return Err(needs_movable_memory(SHARING));
        }
        Self::register(
            memory,
            device,
            Pages::Video(Arc::new(device.checked(device.gpu.import_physical(descriptor))?)),
            None,
            true,
        )
    }

    fn register(
        memory: &'static Memory,
        device: &'static Device,
        pages: Pages,
        size: Option<u64>,
        exportable: bool,
    ) -> Result<PhysicalHandle> {
        let holders = Mutex::new(Holders { program: 1, mappings: 0 });
        let make = |handle| Self { handle, device, exportable, size, pages, holders };
        Ok(memory.physical.create(make)?.handle)
    }

    pub fn export(&self) -> Result<OwnedFd> {
        match &self.pages {
            Pages::Video(pages) if self.exportable => self.device.checked(pages.export()),
            Pages::Fixed(_) if self.exportable => Err(needs_movable_memory(SHARING)),
            _ => Err(Error::InvalidValue),
        }
    }

    /// A further reference to the memory that is mapped at an address.
    pub fn retain_at(memory: &'static Memory, address: u64) -> Result<PhysicalHandle> {
        let space = memory.space.0.lock();
        let found =
            memory.provenance.find(address).and_then(|found| space.mappings.get(&found.base));
        let physical = &found.ok_or(Error::InvalidValue)?.physical;
        physical.holders.lock().program += 1;
        Ok(physical.handle)
    }

    pub fn release(self: Arc<Self>, memory: &'static Memory) -> Result {
        self.let_go(memory, |holders| &mut holders.program)
    }

    fn let_go(
        self: Arc<Self>,
        memory: &'static Memory,
        count: fn(&mut Holders) -> &mut u32,
    ) -> Result {
        let mut holders = self.holders.lock();
        *count(&mut holders) = count(&mut holders).checked_sub(1).ok_or(Error::InvalidValue)?;
        let unused = holders.program == 0 && holders.mappings == 0;
        drop(holders);
        if unused {
            drop(memory.physical.remove(self.handle)?);
            memory.devices.drop_blocking(self);
        }
        Ok(())
    }
}

/// Reserves addresses, at `hint` if they are free.
pub fn reserve(memory: &'static Memory, size: u64, alignment: u64, hint: u64) -> Result<u64> {
    let first = memory.devices.get(0)?;
    check_support(first)?;
    valid(size > 0 && size.is_multiple_of(PAGE) && hint.is_multiple_of(PAGE))?;
    valid(alignment == 0 || alignment.is_power_of_two())?;
    ensure(size < ADDRESS_SPACE && alignment < ADDRESS_SPACE, Error::OutOfMemory)?;
    let reservation =
        first.checked(hip::Reservation::new(size as usize, alignment.max(GRANULE), hint))?;
    let base = reservation.address();
    let mut space = memory.space.0.lock();
    memory.enter(memory.provenance.describe(Kind::Reserved, base, size, ContextId::NONE, 0))?;
    space.reservations.insert(base, Arc::new(reservation));
    Ok(base)
}

pub fn free_reservation(memory: &'static Memory, address: u64, size: u64) -> Result {
    let mut space = memory.space.0.lock();
    let (entry, range) = reserved(memory, address, size)?;
    valid((entry.base, entry.size) == (address, size))?;
    valid(space.mappings.range(range).next().is_none())?;
    memory.erase(&entry)?;
    space.reservations.remove(&address);
    Ok(())
}

/// A range of whole granules, and the reservation in which it starts.
fn reserved(memory: &'static Memory, address: u64, size: u64) -> Result<(Allocation, Range<u64>)> {
    let entry =
        memory.provenance.read().reservation(address).copied().ok_or(Error::InvalidValue)?;
    let end = address.checked_add(size).ok_or(Error::InvalidValue)?;
    valid(size > 0 && address.is_multiple_of(GRANULE)).map(|()| (entry, address..end))
}

pub fn map(
    memory: &'static Memory,
    address: u64,
    size: u64,
    offset: u64,
    physical: Arc<Physical>,
) -> Result {
    let mut space = memory.space.0.lock();
    let (around, range) = reserved(memory, address, size)?;
    let is_whole = physical.size.map_or(size.is_multiple_of(GRANULE), |whole| size == whole);
    ensure(offset == 0 && is_whole, Error::NotSupported)?;
    valid(range.end <= around.base + around.size)?;
    valid(memory.provenance.read().overlapping(range).next().is_none())?;

    if matches!(&physical.pages, Pages::Fixed(pages) if !pages.can_be_mapped_at(address)) {
        return Err(needs_movable_memory("mapping memory from cuMemCreate at a second address"));
    }

    let reservation = space.reservations.get(&around.base).ok_or(Error::InvalidValue)?;
    let (device, bytes) = (physical.device, size as usize);
    // SAFETY: the range lies in the reservation and overlaps nothing, and the lock keeps it so.
    let view = device.checked(unsafe {
        match &physical.pages {
            Pages::Video(pages) => reservation.map(address, bytes, bytes, pages).map(View::Video),
            Pages::Fixed(pages) => pages.map(reservation, address).map(View::Fixed),
            Pages::Host(pages, _) => pages.map(device.gpu, reservation, address).map(View::Host),
        }
    })?;
    let (on_host, device_base) = match &view {
        View::Video(_) | View::Fixed(_) => (false, address),
        View::Host(view) => (true, view.device_address()),
    };
    let kind = Kind::Mapped { access: 0, handle_types: physical.exportable.into(), on_host };
    let entry = Allocation {
        device_base,
        ..memory.provenance.describe(kind, address, size, ContextId::NONE, device.ordinal)
    };

    memory.enter(entry)?;
    physical.holders.lock().mappings += 1;
    space.mappings.insert(address, Mapping { view, physical, entry });
    Ok(())
}

/// The mappings in a range, which must cut none of them.
fn whole_mappings(memory: &'static Memory, address: u64, size: u64) -> Result<Vec<Allocation>> {
    let (_, range) = reserved(memory, address, size)?;
    let found: Vec<_> = memory.provenance.read().overlapping(range.clone()).copied().collect();
    let is_inside = |found: &Allocation| {
        matches!(found.kind, Kind::Mapped { .. })
            && range.start <= found.base
            && found.base + found.size <= range.end
    };
    valid(found.iter().all(is_inside)).map(|()| found)
}

pub fn unmap(memory: &'static Memory, address: u64, size: u64) -> Result {
    let found = whole_mappings(memory, address, size)?;
    if !found.is_empty() {
        memory.devices.let_finish(Scope::All)?;
    }
    for entry in found {
        // HIP must have let go of the addresses before another thread maps them again.
        let mut space = memory.space.0.lock();
        memory.erase(&entry)?;
        let Some(Mapping { view, physical, .. }) = space.mappings.remove(&entry.base) else {
            continue;
        };
        memory.devices.drop_blocking(view);
        drop(space);
        physical.let_go(memory, |holders| &mut holders.mappings)?;
    }
    Ok(())
}

/// Gives a device or the CPU the access that `flags` of `CUmemAccess_flags` name. For host memory
/// that is only noted, since all can reach it.
pub fn set_access(
    memory: &'static Memory,
    address: u64,
    size: u64,
    user: Site,
    flags: u32,
) -> Result {
    let access = match flags {
        0 => hip::Access::None,
        1 => hip::Access::Read,
        3 => hip::Access::ReadWrite,
        _ => return Err(Error::InvalidValue),
    };
    let space = memory.space.0.lock();
    let found = whole_mappings(memory, address, size)?;
    valid(found.iter().map(|entry| entry.size).sum::<u64>() == size)?;
    let shift = user.shift();
    for mapping in found.iter().filter_map(|entry| space.mappings.get(&entry.base)) {
        match (&mapping.view, user) {
            (View::Host(_), _) => {}
            (view, Site::Device(device)) => {
                let owner = mapping.physical.device;
                ensure(owner == device || device.can_access(owner)?, Error::InvalidDevice)?;
                if self::access(memory, mapping.entry.base, user)? != flags {
                    device.checked(view.set_access(device.gpu, access))?;
                }
            }
            (_, Site::Host(_)) => {
                log::once("the CPU cannot be given access to a mapping of device memory");
                return Err(Error::NotSupported);
            }
        }
        memory.provenance.update(mapping.entry.base, |entry| {
            if let Kind::Mapped { access, .. } = &mut entry.kind {
                *access = *access & !(3 << shift) | u64::from(flags) << shift;
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub fn access(memory: &'static Memory, address: u64, user: Site) -> Result<u32> {
    match memory.provenance.find(address).map(|found| found.kind) {
        Some(Kind::Mapped { access, .. }) => Ok((access >> user.shift()) as u32 & 3),
        _ => Err(Error::InvalidValue),
    }
}
