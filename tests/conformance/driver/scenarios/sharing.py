"""Handles for other processes, as far as one process can tell, and finer points of pools and mappings."""

import os

from driver.api import MIB, Access, AllocationProp, Attr, EventFlag, Pool, PoolProps
from driver.probe import HANDLE, INT, SIZE, Area, Out, Probe, new, u32s
from driver.scenarios.pools import (
    DEVICE_0,
    GRANULE,
    ON_DEVICE,
    PINNED,
    from_pool,
    grant,
    map_granule,
    physical,
    reserve,
)

area = Area()
DESCRIPTOR = 1
OPEN = Out(4, lambda _, value: "a descriptor" if os.fstat(value) else "")


@area.scenario
def memory_handles(t: Probe) -> None:
    handle, dev = t.pageable(64, "handle"), t.device(MIB)
    pooled = t.must.cuMemAllocAsync(new("pooled"), 64, None)
    managed = t.must.cuMemAllocManaged(new("managed"), 64, 1)
    for address in (dev, dev + 16, t.pinned(), t.pageable(), pooled, managed, None):
        t.cuIpcGetMemHandle(handle, address)
    t.cuIpcGetMemHandle(None, dev)
    t.cuIpcCloseMemHandle(dev)


@area.scenario
def event_handles(t: Probe) -> None:
    handle = t.pageable(64, "handle")
    shared = t.event("shared", EventFlag.INTERPROCESS | EventFlag.DISABLE_TIMING)
    for event in (shared, t.event(), None):
        t.cuIpcGetEventHandle(handle, event)
    t.cuIpcGetEventHandle(None, shared)
    stream = t.stream()
    with t.blocked(stream):
        t.cuEventRecord(shared, stream)
        t.cuEventQuery(shared)
    t.cuEventSynchronize(shared)


@area.scenario
def physical_memory(t: Probe) -> None:
    shareable = AllocationProp(type=PINNED, requestedHandleTypes=DESCRIPTOR, locationType=ON_DEVICE)
    handle, p = t.cuMemCreate(new("handle"), GRANULE, shareable, 0), reserve(t, 2)
    t.cuMemExportToShareableHandle(OPEN, physical(t, name="private"), DESCRIPTOR, 0)
    t.cuMemExportToShareableHandle(OPEN, handle, DESCRIPTOR, 1)
    t.cuMemExportToShareableHandle(OPEN, handle, 0, 0)
    descriptor = t.cuMemExportToShareableHandle(OPEN, handle, DESCRIPTOR, 0)
    imported = t.must.cuMemImportFromShareableHandle(new("imported"), descriptor, DESCRIPTOR)
    map_granule(t, p, handle=handle)
    map_granule(t, p + GRANULE, handle=imported)
    t.cuPointerGetAttribute(SIZE, Attr.ALLOWED_HANDLE_TYPES, p)
    t.cuMemsetD32(p, 5, 1)
    t.words(p + GRANULE)


@area.scenario
def retained_handle(t: Probe) -> None:
    p = reserve(t, 2)
    t.cuMemRelease(map_granule(t, p))
    t.cuMemsetD32(p, 5, 1)
    t.must.cuCtxSynchronize()
    handle = t.cuMemRetainAllocationHandle(HANDLE, p)
    t.cuMemUnmap(p, GRANULE)
    t.cuMemUnmap(p, GRANULE)
    map_granule(t, p + GRANULE, handle=t.name(handle, "handle"))
    t.words(p + GRANULE)


@area.scenario
def fill_across_two_mappings(t: Probe) -> None:
    p = reserve(t, 2)
    map_granule(t, p)
    map_granule(t, p + GRANULE)
    edge = p + (GRANULE - 16)
    t.cuMemsetD32(edge, 1, 8)
    t.cuMemsetD2D32(edge + 4, 8, 2, 1, 3)
    dev = t.device(32)
    t.cuMemcpyDtoD(dev, edge, 32)
    t.words(dev, 8)


@area.scenario
def pool(t: Probe) -> None:
    data = t.pageable(64, "data")
    pool = t.cuMemPoolCreate(new("pool"), PoolProps(allocType=PINNED, handleTypes=DESCRIPTOR, locationType=ON_DEVICE))
    block = from_pool(t, pool)
    t.cuMemPoolExportToShareableHandle(OPEN, pool, DESCRIPTOR, 1)
    descriptor = t.cuMemPoolExportToShareableHandle(OPEN, pool, DESCRIPTOR, 0)
    t.cuPointerGetAttribute(SIZE, Attr.ALLOWED_HANDLE_TYPES, block)
    for address in (block, t.device(), t.must.cuMemAllocAsync(new("private"), 64, None)):
        t.cuMemPoolExportPointer(data, address)
    imported = t.must.cuMemPoolImportFromShareableHandle(new("imported"), descriptor, DESCRIPTOR, 0)
    from_pool(t, imported)
    t.cuDeviceSetMemPool(0, imported)
    t.cuMemPoolImportPointer(new("pointer"), imported, t.pageable(64, "zeros"))
    t.cuMemPoolDestroy(imported)


@area.scenario
def pool_by_location(t: Probe) -> None:
    t.must.cuDeviceGetDefaultMemPool(new("default pool"), 0)
    pool = t.must.cuMemPoolCreate(new("pool"), PoolProps(allocType=PINNED, locationType=ON_DEVICE))
    t.cuMemSetMemPool(DEVICE_0, PINNED, pool)
    t.cuMemGetMemPool(HANDLE, DEVICE_0, PINNED)
    t.cuMemGetDefaultMemPool(HANDLE, DEVICE_0, PINNED)
    t.cuMemGetDefaultMemPool(HANDLE, DEVICE_0, 0)
    t.cuMemPoolSetAccess(pool, grant(Access.READ), 1)
    t.cuMemPoolGetAccess(INT, pool, u32s(ON_DEVICE, 1000))
    t.cuMemPoolTrimTo(None, 0)


@area.scenario
def pool_of_limited_size(t: Probe) -> None:
    pool = t.cuMemPoolCreate(new("pool"), PoolProps(allocType=PINNED, locationType=ON_DEVICE, maxSize=64 * MIB))
    first = from_pool(t, pool, 48 * MIB, "first")
    from_pool(t, pool, 48 * MIB, "second")
    t.cuMemFreeAsync(first, None)
    from_pool(t, pool, 48 * MIB, "third")
    t.cuMemAllocAsync(new("huge"), 1 << 50, None)


@area.scenario
def block_is_reused_only_in_its_stream(t: Probe) -> None:
    pool = t.must.cuMemPoolCreate(new("pool"), PoolProps(allocType=PINNED, locationType=ON_DEVICE))
    t.must.cuMemPoolSetAttribute(pool, Pool.REUSE_ALLOW_INTERNAL_DEPENDENCIES, u32s(0))
    first, second = t.stream("first", 1), t.stream("second", 1)
    block = t.must.cuMemAllocFromPoolAsync(new("block"), MIB, pool, first)
    with t.blocked(first):
        t.cuMemFreeAsync(block, first)
        taken = [t.must.cuMemAllocFromPoolAsync(new("again"), MIB, pool, stream) for stream in (second, first)]
    t.note("the second, the first stream got it", [again == block for again in taken])
