//! Batches of copies and prefetches. Each entry becomes an operation of its own, so those before
//! one that is refused still happen, as with NVIDIA's driver.

use std::sync::Arc;

use super::managed::place_of;
use super::memory::Location;
use super::prelude::*;
use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::graph::capture::SourceOrder;
use crate::memory::managed;
use crate::memory::texture::array::Array;
use crate::memory::transfer::{Memcpy3D, MemoryType, Side, Transfer};
use crate::work::{CUstream, Role, Stream};

fn stream_for_batch(handle: CUstream, default: DefaultStream) -> Result<Arc<Stream>> {
    let stream = default.resolve(handle)?;
    valid(stream.role != Role::Legacy).map(|()| stream)
}

/// The setting for each of `count` entries, where a setting holds from its start to the next one's.
fn spread<T: Copy>(count: usize, settings: In<T>, starts: &[usize]) -> Result<Vec<T>> {
    let ends = starts.iter().skip(1).chain([&count]);
    valid(starts.first() == Some(&0) && starts.iter().zip(ends.clone()).all(|(a, b)| a < b))?;
    let runs = settings.slice(starts.len())?.iter().zip(starts.iter().zip(ends));
    Ok(runs.flat_map(|(&one, (start, end))| std::iter::repeat_n(one, end - start)).collect())
}

/// Reads a `CUmemcpySrcAccessOrder`. The one flag is a hint.
fn source_order(order: u32, flags: u32) -> Result<SourceOrder> {
    valid(flags & !CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE == 0)?;
    match order {
        CU_MEMCPY_SRC_ACCESS_ORDER_STREAM => Ok(SourceOrder::InStream),
        CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL => Ok(SourceOrder::DuringCall),
        CU_MEMCPY_SRC_ACCESS_ORDER_ANY => Ok(SourceOrder::Any),
        _ => Err(Error::InvalidValue),
    }
}

fn copy(stream: &Stream, order: SourceOrder, description: Memcpy3D) -> Result {
    valid(!description.extent.contains(&0))?;
    // SAFETY: CUDA's contract has the caller keep its memory valid for as long as `order` says.
    let transfer = unsafe { Transfer::new(&DRIVER.memory, description) }?;
    DRIVER.captures.submit_copy(stream, transfer, order)
}

/// Runs a batch's entries, and tells the caller which one failed.
fn each(count: usize, failed: Out<usize>, run: impl Fn(usize) -> Result) -> Result {
    (0..count).try_for_each(|index| run(index).inspect_err(|_| failed.write_optional(index)))
}

fn linear(to: u64, from: u64, size: usize) -> Memcpy3D {
    super::copy::linear((MemoryType::UNIFIED, to), (MemoryType::UNIFIED, from), size)
}

#[export(per_thread = cuMemcpyBatchAsync_ptsz)]
fn cuMemcpyBatchAsync(
    targets: In<u64>,
    sources: In<u64>,
    sizes: In<usize>,
    count: usize,
    attributes: In<CUmemcpyAttributes>,
    starts: In<usize>,
    runs: usize,
    failed: Out<usize>,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = stream_for_batch(stream, default)?;
    failed.write_optional(usize::MAX);
    let (to, from, sizes) = (targets.slice(count)?, sources.slice(count)?, sizes.slice(count)?);
    let orders = (spread(count, attributes, starts.slice(runs)?)?.iter())
        .map(|given| source_order(given.srcAccessOrder, given.flags))
        .collect::<Result<Vec<_>>>()?;
    each(count, failed, |i| copy(&stream, orders[i], linear(to[i], from[i], sizes[i])))
}

#[export(per_thread = cuMemcpyBatchAsync_v2_ptsz)]
fn cuMemcpyBatchAsync_v2(
    to: In<u64>,
    from: In<u64>,
    sizes: In<usize>,
    count: usize,
    attributes: In<CUmemcpyAttributes>,
    starts: In<usize>,
    runs: usize,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, runs, Out::NULL, stream, default)
}

#[export(per_thread = cuMemcpyWithAttributesAsync_ptsz)]
fn cuMemcpyWithAttributesAsync(
    to: u64,
    from: u64,
    size: usize,
    attributes: In<CUmemcpyAttributes>,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let (stream, given) = (default.resolve(stream)?, attributes.read()?);
    copy(&stream, source_order(given.srcAccessOrder, given.flags)?, linear(to, from, size))
}

/// `CUmemcpy3DOperand`
#[derive(Clone, Copy)]
#[repr(C)]
struct Operand {
    kind: u32,
    /// A pointer, or an array's handle.
    base: u64,
    /// For a pointer the length of a row, the height of a layer and a hint; for an array an offset.
    details: [usize; 3],
}
laid_out_as!(Operand, CUmemcpy3DOperand);

impl Operand {
    fn element_size(&self) -> Result<Option<usize>> {
        match self.kind {
            CU_MEMCPY_OPERAND_TYPE_POINTER => Ok(None),
            CU_MEMCPY_OPERAND_TYPE_ARRAY => Ok(Some(
                Array::named(&DRIVER.memory, self.base as usize)?.texels().element_bytes as usize,
            )),
            _ => Err(Error::InvalidValue),
        }
    }

    fn side(&self, [width, height, _]: [usize; 3], element_size: usize) -> Result<Side> {
        let bytes = |count: usize| count.checked_mul(element_size).ok_or(Error::InvalidValue);
        if self.kind == CU_MEMCPY_OPERAND_TYPE_ARRAY {
            let ([x, y, z], array) = (self.details, self.base as usize);
            let memory_type = MemoryType::ARRAY;
            return Ok(Side { x: bytes(x)?, y, z, memory_type, array, ..Side::default() });
        }
        // Zero stands for no padding.
        let padded =
            |given, least: usize| valid(given == 0 || given >= least).map(|()| least.max(given));
        let (pitch, height) =
            (bytes(padded(self.details[0], width)?)?, padded(self.details[1], height)?);
        Ok(Side { pitch, height, ..Side::new(MemoryType::UNIFIED, self.base) })
    }
}

/// `CUDA_MEMCPY3D_BATCH_OP`
#[derive(Clone, Copy)]
#[repr(C)]
struct BoxCopy {
    source: Operand,
    target: Operand,
    /// In the elements of the arrays, or in bytes if there is none.
    extent: [usize; 3],
    order: u32,
    flags: u32,
}
laid_out_as!(BoxCopy, CUDA_MEMCPY3D_BATCH_OP);

impl BoxCopy {
    fn submit(self, stream: &Stream) -> Result {
        let Self { source, target, extent, order, flags } = self;
        let (from, to) = (source.element_size()?, target.element_size()?);
        valid(from.zip(to).is_none_or(|(from, to)| from == to))?;
        let size = from.or(to).unwrap_or(1);
        let description = Memcpy3D {
            source: source.side(extent, size)?,
            target: target.side(extent, size)?,
            extent: [extent[0].checked_mul(size).ok_or(Error::InvalidValue)?, extent[1], extent[2]],
        };
        copy(stream, source_order(order, flags)?, description)
    }
}

#[export(per_thread = cuMemcpy3DBatchAsync_ptsz)]
fn cuMemcpy3DBatchAsync(
    count: usize,
    copies: In<BoxCopy>,
    failed: Out<usize>,
    flags: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = stream_for_batch(stream, default)?;
    failed.write_optional(usize::MAX);
    valid(count > 0 && flags == 0)?;
    each(count, failed, |index| copies.at(index).read()?.submit(&stream))
}

#[export(per_thread = cuMemcpy3DBatchAsync_v2_ptsz)]
fn cuMemcpy3DBatchAsync_v2(
    count: usize,
    copies: In<BoxCopy>,
    flags: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    cuMemcpy3DBatchAsync(count, copies, Out::NULL, flags, stream, default)
}

#[export(per_thread = cuMemcpy3DWithAttributesAsync_ptsz)]
fn cuMemcpy3DWithAttributesAsync(
    copy: In<BoxCopy>,
    flags: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    valid(flags == 0).and(copy.read())?.submit(&stream)
}

/// Discarding leaves the contents undefined, so keeping them is right too.
#[export(
    per_thread = cuMemPrefetchBatchAsync_ptsz,
    also = cuMemDiscardAndPrefetchBatchAsync,
    per_thread = cuMemDiscardAndPrefetchBatchAsync_ptsz
)]
fn cuMemPrefetchBatchAsync(
    addresses: In<u64>,
    sizes: In<usize>,
    count: usize,
    locations: In<Location>,
    starts: In<usize>,
    runs: usize,
    flags: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = stream_for_batch(stream, default)?;
    valid(flags == 0)?;
    DRIVER.captures.refuse(&stream)?;
    let mut ranges = addresses.slice(count)?.iter().zip(sizes.slice(count)?).enumerate();
    let locations = spread(count, locations, starts.slice(runs)?)?;
    ranges.try_for_each(|(index, (&address, &size))| {
        managed::prefetch(
            &DRIVER.memory,
            stream.ordered_queue()?,
            address,
            size,
            place_of(locations[index])?,
        )
    })
}

/// Only checks its arguments, for the reason above.
#[export(per_thread = cuMemDiscardBatchAsync_ptsz)]
fn cuMemDiscardBatchAsync(
    addresses: In<u64>,
    sizes: In<usize>,
    count: usize,
    flags: u64,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    stream_for_batch(stream, default)?;
    valid(count > 0 && flags == 0)?;
    let mut ranges = addresses.slice(count)?.iter().zip(sizes.slice(count)?);
    ranges.try_for_each(|(&address, &size)| managed::pages(&DRIVER.memory, address, size).map(drop))
}
