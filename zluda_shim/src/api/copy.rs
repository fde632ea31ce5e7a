//! Copies and memsets.

use super::prelude::*;
use crate::base::cuda::laid_out_as;
use crate::context::CUcontext;
use crate::device::gpu::Rows;
use crate::memory::fill::Fill;
use crate::memory::transfer::{Memcpy3D, MemoryType, PlainCopy, Side, Transfer};
use crate::work::{CUstream, Stream, Work};

const HOST: MemoryType = MemoryType::HOST;
const DEVICE: MemoryType = MemoryType::DEVICE;
const UNIFIED: MemoryType = MemoryType::UNIFIED;

#[inline(always)]
fn submit(stream: &Stream, work: Work, waits: bool) -> Result {
    let captures = &DRIVER.captures;
    if waits { captures.submit_and_wait(stream, work) } else { captures.submit(stream, work) }
}

/// Runs a copy in a stream or, with `None`, synchronously in the default one.
pub fn copy(description: Memcpy3D, stream: Option<CUstream>, default: DefaultStream) -> Result {
    let target = default.resolve(stream.unwrap_or_default())?;
    // SAFETY: CUDA's contract has the caller keep its memory valid until the copy is done.
    let transfer = unsafe { Transfer::new(&DRIVER.memory, description) }?;
    submit(&target, Work::Copy(transfer), stream.is_none() && !transfer.stays_on_device())
}

#[inline(never)]
fn copy_linear(
    to: (MemoryType, u64),
    from: (MemoryType, u64),
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    if let Some(stream) = stream
        && let Some(plain) = PlainCopy::new(&DRIVER.memory, to.1, from.1, size)
        && let Some(queue) = default.resolve(stream)?.uncaptured_queue(&DRIVER.capture_modes)?
    {
        return plain.run(&DRIVER.memory, queue);
    }
    copy(linear(to, from, size), stream, default)
}

fn fill(fill: Result<Fill>, stream: Option<CUstream>, default: DefaultStream) -> Result {
    let (target, fill) = (default.resolve(stream.unwrap_or_default())?, fill?);
    submit(&target, Work::Fill(fill), stream.is_none() && !fill.stays_on_device())
}

pub fn linear(to: (MemoryType, u64), from: (MemoryType, u64), size: usize) -> Memcpy3D {
    let (target, source) = (Side::new(to.0, to.1), Side::new(from.0, from.1));
    Memcpy3D { source, target, extent: [size, 1, 1] }
}

/// The fields of `CUDA_MEMCPY2D` that describe one end of the copy.
#[derive(Clone, Copy)]
#[repr(C)]
struct Side2D {
    x: usize,
    y: usize,
    memory_type: MemoryType,
    host: u64,
    device: u64,
    array: usize,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`
#[derive(Clone, Copy)]
#[repr(C)]
struct Memcpy2D {
    source: Side2D,
    target: Side2D,
    width: usize,
    height: usize,
}
laid_out_as!(Memcpy2D, CUDA_MEMCPY2D);

impl From<Memcpy2D> for Memcpy3D {
    fn from(Memcpy2D { source, target, width, height }: Memcpy2D) -> Self {
        let side = |Side2D { x, y, memory_type, host, device, array, pitch }| Side {
            x,
            y,
            memory_type,
            host,
            device,
            array,
            pitch,
            ..Side::default()
        };
        Self { source: side(source), target: side(target), extent: [width, height, 1] }
    }
}

fn between_peers(
    to: u64,
    to_context: CUcontext,
    from: u64,
    from_context: CUcontext,
    size: usize,
) -> Result<Memcpy3D> {
    to_context.get()?.tenant.check()?;
    from_context.get()?.tenant.check()?;
    Ok(linear((DEVICE, to), (DEVICE, from), size))
}

#[export(
    per_thread = cuMemcpyAsync_ptsz,
    synchronous = cuMemcpy,
    synchronous_per_thread = cuMemcpy_ptds
)]
fn cuMemcpyAsync(
    to: u64,
    from: u64,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy_linear((UNIFIED, to), (UNIFIED, from), size, stream, default)
}

#[export(
    per_thread = cuMemcpyHtoDAsync_v2_ptsz,
    synchronous = cuMemcpyHtoD_v2,
    synchronous_per_thread = cuMemcpyHtoD_v2_ptds
)]
fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: u64,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy_linear((DEVICE, to), (HOST, from), size, stream, default)
}

#[export(
    per_thread = cuMemcpyDtoHAsync_v2_ptsz,
    synchronous = cuMemcpyDtoH_v2,
    synchronous_per_thread = cuMemcpyDtoH_v2_ptds
)]
fn cuMemcpyDtoHAsync_v2(
    to: u64,
    from: u64,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy_linear((HOST, to), (DEVICE, from), size, stream, default)
}

#[export(
    per_thread = cuMemcpyDtoDAsync_v2_ptsz,
    synchronous = cuMemcpyDtoD_v2,
    synchronous_per_thread = cuMemcpyDtoD_v2_ptds
)]
fn cuMemcpyDtoDAsync_v2(
    to: u64,
    from: u64,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy_linear((DEVICE, to), (DEVICE, from), size, stream, default)
}

#[export(
    per_thread = cuMemcpyPeerAsync_ptsz,
    synchronous = cuMemcpyPeer,
    synchronous_per_thread = cuMemcpyPeer_ptds
)]
fn cuMemcpyPeerAsync(
    to: u64,
    to_context: CUcontext,
    from: u64,
    from_context: CUcontext,
    size: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy(between_peers(to, to_context, from, from_context, size)?, stream, default)
}

#[export(
    per_thread = cuMemcpy2DAsync_v2_ptsz,
    synchronous = cuMemcpy2D_v2,
    synchronous_per_thread = cuMemcpy2D_v2_ptds,
    synchronous = cuMemcpy2DUnaligned_v2,
    synchronous_per_thread = cuMemcpy2DUnaligned_v2_ptds
)]
fn cuMemcpy2DAsync_v2(
    description: In<Memcpy2D>,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy(description.read()?.into(), stream, default)
}

#[export(
    per_thread = cuMemcpy3DAsync_v2_ptsz,
    synchronous = cuMemcpy3D_v2,
    synchronous_per_thread = cuMemcpy3D_v2_ptds,
    also = cuMemcpy3DPeerAsync,
    per_thread = cuMemcpy3DPeerAsync_ptsz,
    synchronous = cuMemcpy3DPeer,
    synchronous_per_thread = cuMemcpy3DPeer_ptds
)]
fn cuMemcpy3DAsync_v2(
    description: In<Memcpy3D>,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    copy(description.read()?, stream, default)
}

#[export(
    per_thread = cuMemsetD8Async_ptsz,
    synchronous = cuMemsetD8_v2,
    synchronous_per_thread = cuMemsetD8_v2_ptds
)]
fn cuMemsetD8Async(
    address: u64,
    value: u8,
    count: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(
        Fill::new(&DRIVER.memory, Rows { address, pitch: 0 }, value.into(), 1, count, 1),
        stream,
        default,
    )
}

#[export(
    per_thread = cuMemsetD2D8Async_ptsz,
    synchronous = cuMemsetD2D8_v2,
    synchronous_per_thread = cuMemsetD2D8_v2_ptds
)]
fn cuMemsetD2D8Async(
    address: u64,
    pitch: usize,
    value: u8,
    width: usize,
    height: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(
        Fill::new(&DRIVER.memory, Rows { address, pitch }, value.into(), 1, width, height),
        stream,
        default,
    )
}

#[export(
    per_thread = cuMemsetD16Async_ptsz,
    synchronous = cuMemsetD16_v2,
    synchronous_per_thread = cuMemsetD16_v2_ptds
)]
fn cuMemsetD16Async(
    address: u64,
    value: u16,
    count: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(
        Fill::new(&DRIVER.memory, Rows { address, pitch: 0 }, value.into(), 2, count, 1),
        stream,
        default,
    )
}

#[export(
    per_thread = cuMemsetD2D16Async_ptsz,
    synchronous = cuMemsetD2D16_v2,
    synchronous_per_thread = cuMemsetD2D16_v2_ptds
)]
fn cuMemsetD2D16Async(
    address: u64,
    pitch: usize,
    value: u16,
    width: usize,
    height: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(
        Fill::new(&DRIVER.memory, Rows { address, pitch }, value.into(), 2, width, height),
        stream,
        default,
    )
}

#[export(
    per_thread = cuMemsetD32Async_ptsz,
    synchronous = cuMemsetD32_v2,
    synchronous_per_thread = cuMemsetD32_v2_ptds
)]
fn cuMemsetD32Async(
    address: u64,
    value: u32,
    count: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(Fill::new(&DRIVER.memory, Rows { address, pitch: 0 }, value, 4, count, 1), stream, default)
}

#[export(
    per_thread = cuMemsetD2D32Async_ptsz,
    synchronous = cuMemsetD2D32_v2,
    synchronous_per_thread = cuMemsetD2D32_v2_ptds
)]
fn cuMemsetD2D32Async(
    address: u64,
    pitch: usize,
    value: u32,
    width: usize,
    height: usize,
    stream: Option<CUstream>,
    default: DefaultStream,
) -> Result {
    fill(
        Fill::new(&DRIVER.memory, Rows { address, pitch }, value, 4, width, height),
        stream,
        default,
    )
}
