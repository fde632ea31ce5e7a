//! Allocation and registration.

use super::prelude::*;
use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::context;
use crate::memory::allocation;

#[export]
fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Result {
    let (free_bytes, total_bytes) =
        allocation::info(&DRIVER.memory, context::current()?.tenant.device)?;
    free.write_optional(free_bytes);
    total.write_optional(total_bytes);
    Ok(())
}

#[export]
fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Result {
    let context = context::current()?;
    address.required()?.write(allocation::allocate_device(&DRIVER.memory, &context.tenant, size)?)
}

#[export]
fn cuMemAllocPitch_v2(
    address: Out<u64>,
    pitch: Out<usize>,
    width: usize,
    height: usize,
    element_size: u32,
) -> Result {
    let context = context::current()?;
    valid(!address.is_null() && !pitch.is_null() && matches!(element_size, 4 | 8 | 16))?;
    let (base, row) = allocation::allocate_pitched(&DRIVER.memory, &context.tenant, width, height)?;
    address.write(base).and(pitch.write(row))
}

#[export]
fn cuMemAllocHost_v2(address: Out<u64>, size: usize) -> Result {
    cuMemHostAlloc(address, size, 0)
}

#[export]
fn cuMemHostAlloc(address: Out<u64>, size: usize, flags: u32) -> Result {
    let context = context::current()?;
    address.required()?.write(allocation::allocate_pinned(
        &DRIVER.memory,
        &context.tenant,
        size,
        flags,
    )?)
}

#[export]
fn cuMemAllocManaged(address: Out<u64>, size: usize, flags: u32) -> Result {
    let context = context::current()?;
    valid(matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))?;
    address.required()?.write(allocation::allocate_managed(&DRIVER.memory, &context.tenant, size)?)
}

#[export]
fn cuMemFree_v2(address: u64) -> Result {
    allocation::free_device(&DRIVER.memory, address)
}

#[export]
fn cuMemFreeHost(address: u64) -> Result {
    allocation::free_pinned(&DRIVER.memory, address)
}

#[export(also = cuMemHostRegister)]
fn cuMemHostRegister_v2(address: u64, size: usize, flags: u32) -> Result {
    // SAFETY: CUDA's contract has the caller keep the range mapped until it is unregistered.
    unsafe {
        allocation::register(&DRIVER.memory, &context::current()?.tenant, address, size, flags)
    }
}

#[export]
fn cuMemHostUnregister(address: u64) -> Result {
    allocation::unregister(&DRIVER.memory, address)
}

/// `CUmemLocation`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}
laid_out_as!(Location, CUmemLocation);
