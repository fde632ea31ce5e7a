//! Allocation, registration, pointer queries and managed memory.

use super::prelude::*;
use crate::context;
use crate::cuda::*;
use crate::memory::pointer::{self, Answer, Pointer};
use crate::memory::{self, managed, provenance};
use crate::stream::{CUstream, DefaultStream};

#[export]
fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Result {
    let (free_bytes, total_bytes) = memory::info(context::current()?.device)?;
    free.write_optional(free_bytes);
    total.write_optional(total_bytes);
    Ok(())
}

#[export]
fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Result {
    let context = context::current()?;
    address.required()?.write(memory::allocate_device(&context, size)?)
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
    let (base, row) = memory::allocate_pitched(&context, width, height)?;
    address.write(base).and(pitch.write(row))
}

#[export]
fn cuMemAllocHost_v2(address: Out<u64>, size: usize) -> Result {
    cuMemHostAlloc(address, size, 0)
}

#[export]
fn cuMemHostAlloc(address: Out<u64>, size: usize, flags: u32) -> Result {
    let context = context::current()?;
    address.required()?.write(memory::allocate_pinned(&context, size, flags)?)
}

#[export]
fn cuMemAllocManaged(address: Out<u64>, size: usize, flags: u32) -> Result {
    let context = context::current()?;
    valid(matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))?;
    address.required()?.write(memory::allocate_managed(&context, size)?)
}

#[export]
fn cuMemFree_v2(address: u64) -> Result {
    memory::free_device(address)
}

#[export]
fn cuMemFreeHost(address: u64) -> Result {
    memory::free_pinned(address)
}

#[export(also = cuMemHostRegister)]
fn cuMemHostRegister_v2(address: u64, size: usize, flags: u32) -> Result {
    // SAFETY: CUDA's contract has the caller keep the range mapped until it is unregistered.
    unsafe { memory::register(&*context::current()?, address, size, flags) }
}

#[export]
fn cuMemHostUnregister(address: u64) -> Result {
    memory::unregister(address)
}

#[export]
fn cuMemGetAddressRange_v2(base: Out<u64>, size: Out<u64>, address: u64) -> Result {
    let (start, length) = Pointer::look_up(address).range(&*context::current()?)?;
    base.write_optional(start);
    size.write_optional(length);
    Ok(())
}

#[export]
fn cuMemHostGetDevicePointer_v2(alias: Out<u64>, address: u64, flags: u32) -> Result {
    context::current()?;
    valid(flags == 0)?;
    alias.write(Pointer::look_up(address).device_alias()?)
}

#[export]
fn cuMemHostGetFlags(flags: Out<u32>, address: u64) -> Result {
    context::current()?;
    flags.write(Pointer::look_up(address).host_flags()?)
}

fn write_answer(out: Out<c_void>, answer: Answer) -> Result {
    match answer {
        Answer::Narrow(value) => out.cast().write(value),
        Answer::Wide(value) => out.cast().write(value),
        Answer::Null(_) => out.cast().write(0u64),
        Answer::Unwritten => Ok(()),
    }
}

#[export]
fn cuPointerGetAttribute(out: Out<c_void>, attribute: u32, address: u64) -> Result {
    let pointer = Pointer::look_up(address);
    valid(pointer.is_known())?;
    let answer = pointer.answer(attribute)?;
    write_answer(out, answer)?;
    if let Answer::Null(error) = answer { Err(error) } else { Ok(()) }
}

#[export]
fn cuPointerGetAttributes(
    count: u32,
    attributes: In<u32>,
    outs: In<Out<c_void>>,
    address: u64,
) -> Result {
    valid(count > 0)?;
    let pointer = Pointer::look_up(address);
    let mut asked = attributes.slice(count as usize)?.iter().zip(outs.slice(count as usize)?);
    asked.try_for_each(|(&attribute, &out)| write_answer(out, pointer.answer(attribute)?))
}

#[export]
fn cuPointerSetAttribute(value: In<u32>, attribute: u32, address: u64) -> Result {
    valid(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)?;
    pointer::set_sync_memops(address, value.read()? != 0)
}

/// `CUmemLocation`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

/// A location as the older calls give it: a device's ordinal, or the CPU.
pub fn place_of(location: Location) -> Result<i32> {
    match location.kind {
        CU_MEM_LOCATION_TYPE_DEVICE if location.id >= 0 => Ok(location.id),
        CU_MEM_LOCATION_TYPE_DEVICE => Err(Error::InvalidDevice),
        CU_MEM_LOCATION_TYPE_HOST
        | CU_MEM_LOCATION_TYPE_HOST_NUMA
        | CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => Ok(CU_DEVICE_CPU),
        _ => Err(Error::InvalidValue),
    }
}

#[export(per_thread = cuMemPrefetchAsync_ptsz)]
fn cuMemPrefetchAsync(
    address: u64,
    size: usize,
    place: i32,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    crate::capture::refuse(&stream)?;
    managed::prefetch(stream.ordered_queue()?, address, size, place)
}

#[export(per_thread = cuMemPrefetchAsync_v2_ptsz)]
fn cuMemPrefetchAsync_v2(
    address: u64,
    size: usize,
    location: Location,
    flags: u32,
    stream: CUstream,
    default: DefaultStream,
) -> Result {
    valid(flags == 0)?;
    cuMemPrefetchAsync(address, size, place_of(location)?, stream, default)
}

#[export]
fn cuMemAdvise(address: u64, size: usize, advice: u32, place: i32) -> Result {
    let pages = managed::pages(address, size)?;
    valid((CU_MEM_ADVISE_SET_READ_MOSTLY..=CU_MEM_ADVISE_UNSET_ACCESSED_BY).contains(&advice))?;
    if names_a_place(advice) {
        managed::check_place(place)?;
    }
    managed::advise(pages, |known| match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY => known.read_mostly = true,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY => known.read_mostly = false,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION => known.preferred = place,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => known.preferred = CU_DEVICE_INVALID,
        _ => known.set_accessed_by(place, advice == CU_MEM_ADVISE_SET_ACCESSED_BY),
    });
    Ok(())
}

#[export]
fn cuMemAdvise_v2(address: u64, size: usize, advice: u32, location: Location) -> Result {
    let place = if names_a_place(advice) { place_of(location)? } else { CU_DEVICE_INVALID };
    cuMemAdvise(address, size, advice, place)
}

fn names_a_place(advice: u32) -> bool {
    matches!(
        advice,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION
            | CU_MEM_ADVISE_SET_ACCESSED_BY
            | CU_MEM_ADVISE_UNSET_ACCESSED_BY
    )
}

#[export]
fn cuMemRangeGetAttribute(
    out: Out<i32>,
    capacity: usize,
    attribute: u32,
    address: u64,
    size: usize,
) -> Result {
    let advice = managed::advice(managed::pages(address, size)?);
    if attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY {
        valid(capacity > 0 && capacity.is_multiple_of(4))?;
        let padded = advice.accessed_by().chain(std::iter::repeat(CU_DEVICE_INVALID));
        return out.write_all(padded.take(capacity / 4));
    }
    let type_of = |place| match place {
        CU_DEVICE_INVALID => CU_MEM_LOCATION_TYPE_INVALID,
        CU_DEVICE_CPU => CU_MEM_LOCATION_TYPE_HOST,
        _ => CU_MEM_LOCATION_TYPE_DEVICE,
    } as i32;
    valid(capacity == 4)?;
    out.write(match attribute {
        CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY => advice.read_mostly.into(),
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION
        | CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID => advice.preferred,
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION
        | CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID => advice.prefetched,
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE => type_of(advice.preferred),
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE => type_of(advice.prefetched),
        _ => return Err(Error::InvalidValue),
    })
}

#[export]
fn cuMemRangeGetAttributes(
    outs: In<Out<i32>>,
    capacities: In<usize>,
    attributes: In<u32>,
    count: usize,
    address: u64,
    size: usize,
) -> Result {
    valid(count > 0)?;
    let (outs, capacities, attributes) =
        (outs.slice(count)?, capacities.slice(count)?, attributes.slice(count)?);
    (0..count).try_for_each(|i| {
        cuMemRangeGetAttribute(outs[i], capacities[i], attributes[i], address, size)
    })
}

/// Managed memory is always open to the host and to every stream, which satisfies any attachment.
#[export(per_thread = cuStreamAttachMemAsync_ptsz)]
fn cuStreamAttachMemAsync(
    stream: CUstream,
    address: u64,
    size: usize,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    valid(matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST | CU_MEM_ATTACH_SINGLE))?;
    valid(flags != CU_MEM_ATTACH_SINGLE || stream.role != crate::stream::Role::Legacy)?;
    let found = provenance::find(address).ok_or(Error::InvalidValue)?;
    valid(
        found.kind.is_managed()
            && found.base == address
            && (size == 0 || size as u64 == found.size),
    )
}
