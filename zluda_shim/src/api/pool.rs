//! Stream-ordered allocation.

use std::os::fd::{BorrowedFd, IntoRawFd};
use std::sync::Arc;

use guest::log;

use super::memory::Location;
use super::prelude::*;
use super::virtual_memory::{Grant, device_at, wants_descriptor, with_descriptor};
use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::context;
use crate::device::Device;
use crate::memory::pool::sharing::{self, PointerData, Sharing};
use crate::memory::pool::{CUmemoryPool, DevicePools, Pool};
use crate::work::{CUstream, Stream};

/// `CUmemPoolProps`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    kind: u32,
    handle_types: u32,
    location: Location,
    windows_only: usize,
    max_size: u64,
    reserved: [u64; 7],
}
laid_out_as!(Properties, CUmemPoolProps);

impl Properties {
    pub fn on(device: &Device) -> Self {
        Self {
            kind: CU_MEM_ALLOCATION_TYPE_PINNED,
            handle_types: CU_MEM_HANDLE_TYPE_NONE,
            location: Location { kind: CU_MEM_LOCATION_TYPE_DEVICE, id: device.ordinal },
            windows_only: 0,
            max_size: 0,
            reserved: [0; 7],
        }
    }

    pub fn device(&self) -> Result<&'static Device> {
        pool_device(self.location, self.kind)
    }
}

fn pool_device(location: Location, kind: u32) -> Result<&'static Device> {
    if kind == CU_MEM_ALLOCATION_TYPE_MANAGED {
        log::once("pools cannot hold managed memory; use cuMemAllocManaged");
        return Err(Error::NotSupported);
    }
    valid(kind == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    device_at(location)
        .map_err(|error| if error == Error::InvalidDevice { Error::InvalidValue } else { error })
}

fn allocate(address: Out<u64>, size: u64, pool: &Arc<Pool>, stream: &Arc<Stream>) -> Result {
    let address = address.required()?;
    address.write(if size == 0 { 0 } else { DRIVER.captures.allocate(stream, pool, size)? })
}

#[export(per_thread = cuMemAllocAsync_ptsz)]
fn cuMemAllocAsync(
    address: Out<u64>,
    size: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    allocate(
        address,
        size,
        &DevicePools::of(&DRIVER.memory, stream.tenant.device)?.current(),
        &stream,
    )
}

#[export(per_thread = cuMemAllocFromPoolAsync_ptsz)]
fn cuMemAllocFromPoolAsync(
    address: Out<u64>,
    size: u64,
    pool: CUmemoryPool,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    allocate(address, size, &pool.get()?, &default.resolve(stream)?)
}

#[export(per_thread = cuMemFreeAsync_ptsz)]
fn cuMemFreeAsync(address: u64, stream: CUstream, default: DefaultStream) -> Result {
    let stream = default.resolve(stream)?;
    if address == 0 { Ok(()) } else { DRIVER.captures.free(&stream, address) }
}

#[export]
fn cuMemPoolCreate(pool: Out<CUmemoryPool>, properties: In<Properties>) -> Result {
    let (pool, properties) = (pool.required()?, properties.read()?);
    let device = properties.device()?;
    let sharing = if wants_descriptor(properties.handle_types)? {
        Sharing::exportable(device)?
    } else {
        Sharing::None
    };
    pool.write(Pool::new(&DRIVER.memory, device, sharing, properties.max_size)?.handle)
}

#[export]
fn cuMemPoolDestroy(pool: CUmemoryPool) -> Result {
    pool.get()?.destroy()
}

#[export]
fn cuMemPoolTrimTo(pool: CUmemoryPool, keep: u64) -> Result {
    pool.get()?.trim(keep)
}

/// Whether an attribute counts bytes, and so is 64 bits wide.
fn is_size(attribute: u32) -> bool {
    matches!(
        attribute,
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
            ..=CU_MEMPOOL_ATTR_USED_MEM_HIGH | CU_MEMPOOL_ATTR_MAX_POOL_SIZE
    )
}

#[export]
fn cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: u32, out: Out<u64>) -> Result {
    let value = pool.get()?.attribute(attribute)?;
    if is_size(attribute) { out.write(value) } else { out.cast().write(value as u32) }
}

#[export]
fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: u32, value: In<u64>) -> Result {
    let value = if is_size(attribute) { value.read()? } else { value.cast::<u32>().read()?.into() };
    pool.get()?.set_attribute(attribute, value)
}

#[export]
fn cuMemPoolSetAccess(pool: CUmemoryPool, grants: In<Grant>, count: usize) -> Result {
    let pool = pool.get()?;
    grants
        .slice(count)?
        .iter()
        .try_for_each(|grant| pool.set_access(device_at(grant.location)?, grant.flags))
}

#[export]
fn cuMemPoolGetAccess(flags: Out<u32>, pool: CUmemoryPool, location: In<Location>) -> Result {
    let open =
        pool.get()?.is_open_to(pool_device(location.read()?, CU_MEM_ALLOCATION_TYPE_PINNED)?);
    flags.write(if open {
        CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    } else {
        CU_MEM_ACCESS_FLAGS_PROT_NONE
    })
}

#[export]
fn cuDeviceGetDefaultMemPool(pool: Out<CUmemoryPool>, device: i32) -> Result {
    pool.write(DevicePools::of(&DRIVER.memory, DRIVER.devices.get(device)?)?.default.handle)
}

#[export]
fn cuDeviceGetMemPool(pool: Out<CUmemoryPool>, device: i32) -> Result {
    pool.write(DevicePools::of(&DRIVER.memory, DRIVER.devices.get(device)?)?.current().handle)
}

#[export]
fn cuDeviceSetMemPool(device: i32, pool: CUmemoryPool) -> Result {
    DevicePools::of(&DRIVER.memory, DRIVER.devices.get(device)?)?.set_current(&*pool.get()?)
}

#[export]
fn cuMemGetDefaultMemPool(pool: Out<CUmemoryPool>, location: In<Location>, kind: u32) -> Result {
    cuDeviceGetDefaultMemPool(pool, pool_device(location.read()?, kind)?.ordinal)
}

#[export]
fn cuMemGetMemPool(pool: Out<CUmemoryPool>, location: In<Location>, kind: u32) -> Result {
    cuDeviceGetMemPool(pool, pool_device(location.read()?, kind)?.ordinal)
}

#[export]
fn cuMemSetMemPool(location: In<Location>, kind: u32, pool: CUmemoryPool) -> Result {
    cuDeviceSetMemPool(pool_device(location.read()?, kind)?.ordinal, pool)
}

#[export]
fn cuMemPoolExportToShareableHandle(
    descriptor: Out<i32>,
    pool: CUmemoryPool,
    handle_type: u32,
    flags: u64,
) -> Result {
    valid(flags == 0 && wants_descriptor(handle_type)?)?;
    descriptor.required()?.write(pool.get()?.sharing.descriptor()?.into_raw_fd())
}

#[export]
fn cuMemPoolImportFromShareableHandle(
    pool: Out<CUmemoryPool>,
    descriptor: usize,
    handle_type: u32,
    flags: u64,
) -> Result {
    valid(flags == 0)?;
    let import = |descriptor: BorrowedFd| sharing::import_pool(&DRIVER.memory, descriptor);
    pool.required()?.write(with_descriptor(descriptor, handle_type, import)?.handle)
}

#[export]
fn cuMemPoolExportPointer(data: Out<PointerData>, address: u64) -> Result {
    data.required()?.write(sharing::export_pointer(&DRIVER.memory, address)?)
}

#[export]
fn cuMemPoolImportPointer(address: Out<u64>, pool: CUmemoryPool, data: In<PointerData>) -> Result {
    let current = context::top().ok().map(|context| context.tenant.device);
    address.required()?.write(sharing::import_pointer(&*pool.get()?, data.read()?, current)?)
}
