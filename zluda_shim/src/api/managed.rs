//! Managed memory: prefetches, advice and attachment.

use super::memory::Location;
use super::prelude::*;
use crate::base::cuda::*;
use crate::memory::managed;
use crate::work::{CUstream, Role};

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
    DRIVER.captures.refuse(&stream)?;
    managed::prefetch(&DRIVER.memory, stream.ordered_queue()?, address, size, place)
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
    managed::advise(&DRIVER.memory, address, size, advice, place)
}

#[export]
fn cuMemAdvise_v2(address: u64, size: usize, advice: u32, location: Location) -> Result {
    let place =
        if managed::names_a_place(advice) { place_of(location)? } else { CU_DEVICE_INVALID };
    cuMemAdvise(address, size, advice, place)
}

#[export]
fn cuMemRangeGetAttribute(
    out: Out<i32>,
    capacity: usize,
    attribute: u32,
    address: u64,
    size: usize,
) -> Result {
    let advice = DRIVER.memory.advice.of(managed::pages(&DRIVER.memory, address, size)?);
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
    valid(flags != CU_MEM_ATTACH_SINGLE || stream.role != Role::Legacy)?;
    let found = DRIVER.memory.provenance.find(address).ok_or(Error::InvalidValue)?;
    valid(
        found.kind.is_managed()
            && found.base == address
            && (size == 0 || size as u64 == found.size),
    )
}
