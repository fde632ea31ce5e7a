//! Arrays and mipmapped arrays, and the copies that treat an array as a line.

use super::copy::copy;
use super::prelude::*;
use crate::base::cuda::*;
use crate::context;
use crate::memory::texture::array::{Array, CUarray, CUmipmappedArray, Mipmap};
use crate::memory::transfer::{Memcpy3D, MemoryType, Side};
use crate::work::CUstream;

#[export]
fn cuArray3DCreate_v2(array: Out<CUarray>, description: In<CUDA_ARRAY3D_DESCRIPTOR>) -> Result {
    let context = context::current()?;
    array.required()?.write(Array::create(&DRIVER.memory, &context.tenant, description.read()?)?)
}

#[export]
fn cuArrayCreate_v2(array: Out<CUarray>, description: In<CUDA_ARRAY_DESCRIPTOR>) -> Result {
    let context = context::current()?;
    let CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = description.read()?;
    let description =
        CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth: 0, Format, NumChannels, Flags: 0 };
    array.required()?.write(Array::create(&DRIVER.memory, &context.tenant, description)?)
}

#[export]
fn cuArrayDestroy(array: CUarray) -> Result {
    array.get()?.destroy(&DRIVER.memory)
}

#[export]
fn cuArray3DGetDescriptor_v2(description: Out<CUDA_ARRAY3D_DESCRIPTOR>, array: CUarray) -> Result {
    description.write(array.get()?.description())
}

#[export]
fn cuArrayGetDescriptor_v2(description: Out<CUDA_ARRAY_DESCRIPTOR>, array: CUarray) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Format, NumChannels, .. } =
        array.get()?.description();
    description.write(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

#[export]
fn cuMipmappedArrayCreate(
    mipmap: Out<CUmipmappedArray>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
    levels: u32,
) -> Result {
    let context = context::current()?;
    mipmap.required()?.write(Mipmap::create(
        &DRIVER.memory,
        &context.tenant,
        description.read()?,
        levels,
    )?)
}

#[export]
fn cuMipmappedArrayDestroy(mipmap: CUmipmappedArray) -> Result {
    mipmap.get()?.destroy(&DRIVER.memory)
}

#[export]
fn cuMipmappedArrayGetLevel(array: Out<CUarray>, mipmap: CUmipmappedArray, level: u32) -> Result {
    array.write(mipmap.get()?.level(level)?)
}

/// Only sparse arrays have these properties, and none can be made.
#[export]
fn cuArrayGetSparseProperties(_properties: Out<c_void>, array: CUarray) -> Result {
    array.get().and(Err(Error::InvalidValue))
}

#[export]
fn cuMipmappedArrayGetSparseProperties(
    _properties: Out<c_void>,
    mipmap: CUmipmappedArray,
) -> Result {
    mipmap.get().and(Err(Error::InvalidValue))
}

/// Only arrays with deferred mapping have requirements, and none can be made.
#[export]
fn cuArrayGetMemoryRequirements(_requirements: Out<c_void>, array: CUarray, device: i32) -> Result {
    array.get().and(DRIVER.devices.get(device)).and(Err(Error::InvalidValue))
}

#[export]
fn cuMipmappedArrayGetMemoryRequirements(
    _requirements: Out<c_void>,
    mipmap: CUmipmappedArray,
    device: i32,
) -> Result {
    mipmap.get().and(DRIVER.devices.get(device)).and(Err(Error::InvalidValue))
}

/// Only arrays in video formats have planes, and none can be made.
#[export]
fn cuArrayGetPlane(_plane: Out<CUarray>, array: CUarray, _index: u32) -> Result {
    array.get().and(Err(Error::InvalidValue))
}

/// `size` bytes of an array's first row, or of other memory.
fn line(target: Side, source: Side, size: usize) -> Memcpy3D {
    Memcpy3D { source, target, extent: [size, 1, 1] }
}

fn within(array: CUarray, offset: usize) -> Side {
    Side { memory_type: MemoryType::ARRAY, array: array.bits(), x: offset, ..Side::default() }
}

fn host(address: u64) -> Side {
    Side::new(MemoryType::HOST, address)
}

fn device(address: u64) -> Side {
    Side::new(MemoryType::DEVICE, address)
}

#[export(
    per_thread = cuMemcpyHtoAAsync_v2_ptsz,
    synchronous = cuMemcpyHtoA_v2,
    synchronous_per_thread = cuMemcpyHtoA_v2_ptds
)]
fn cuMemcpyHtoAAsync_v2(
    to: CUarray,
    offset: usize,
    from: u64,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy(line(within(to, offset), host(from), size), stream, default)
}

#[export(
    per_thread = cuMemcpyAtoHAsync_v2_ptsz,
    synchronous = cuMemcpyAtoH_v2,
    synchronous_per_thread = cuMemcpyAtoH_v2_ptds
)]
fn cuMemcpyAtoHAsync_v2(
    to: u64,
    from: CUarray,
    offset: usize,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy(line(host(to), within(from, offset), size), stream, default)
}

#[export(per_thread = cuMemcpyDtoA_v2_ptds)]
fn cuMemcpyDtoA_v2(
    to: CUarray,
    offset: usize,
    from: u64,
    size: usize,
    default: DefaultStream,
) -> Result {
    copy(line(within(to, offset), device(from), size), None, default)
}

#[export(per_thread = cuMemcpyAtoD_v2_ptds)]
fn cuMemcpyAtoD_v2(
    to: u64,
    from: CUarray,
    offset: usize,
    size: usize,
    default: DefaultStream,
) -> Result {
    copy(line(device(to), within(from, offset), size), None, default)
}

#[export(per_thread = cuMemcpyAtoA_v2_ptds)]
fn cuMemcpyAtoA_v2(
    to: CUarray,
    to_offset: usize,
    from: CUarray,
    from_offset: usize,
    size: usize,
    default: DefaultStream,
) -> Result {
    copy(line(within(to, to_offset), within(from, from_offset), size), None, default)
}
