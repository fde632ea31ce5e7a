"""Advice about managed memory, and prefetching it."""

import ctypes
from enum import IntEnum

from driver.api import Attach
from driver.probe import INT, Area, Probe, Ref, new, u32s, u64s

area = Area()
PAGE = 1 << 16  # at least as large as the unit in which any driver keeps advice
CPU = -1
ON_DEVICE, ON_HOST = Ref(1, "device 0"), Ref(2, "the host")  # CUmemLocation, passed by value


class Advice(IntEnum):
    SET_READ_MOSTLY = 1
    UNSET_READ_MOSTLY = 2
    SET_PREFERRED_LOCATION = 3
    UNSET_PREFERRED_LOCATION = 4
    SET_ACCESSED_BY = 5
    UNSET_ACCESSED_BY = 6


class Range(IntEnum):
    READ_MOSTLY = 1
    PREFERRED_LOCATION = 2
    ACCESSED_BY = 3
    LAST_PREFETCH_LOCATION = 4
    PREFERRED_LOCATION_TYPE = 5
    LAST_PREFETCH_LOCATION_TYPE = 7


def managed(t: Probe) -> Ref:
    p: Ref = t.must.cuMemAllocManaged(new("base", 2 * PAGE, host=True), 2 * PAGE, Attach.GLOBAL)
    ctypes.memmove(p, b"kept", 4)
    return p


def ask(t: Probe, p: Ref, attribute: Range) -> None:
    """About the first page, the second, and both."""
    for start, size in ((p, PAGE), (p + PAGE, PAGE), (p, 2 * PAGE)):
        t.cuMemRangeGetAttribute(INT, 4, attribute, start, size)


@area.scenario
def advice(t: Probe) -> None:
    p = managed(t)
    for given, attribute in (
        (Advice.SET_READ_MOSTLY, Range.READ_MOSTLY),
        (Advice.SET_PREFERRED_LOCATION, Range.PREFERRED_LOCATION),
        (Advice.SET_ACCESSED_BY, Range.ACCESSED_BY),
    ):
        for step in (given, Advice(given + 1)):
            t.cuMemAdvise(p, PAGE, step, 0)
            ask(t, p, attribute)
    t.cuMemAdvise_v2(p, PAGE, Advice.SET_PREFERRED_LOCATION, ON_HOST)
    ask(t, p, Range.PREFERRED_LOCATION)
    ask(t, p, Range.PREFERRED_LOCATION_TYPE)


@area.scenario
def several_attributes(t: Probe) -> None:
    p, out = managed(t), t.pageable(16, "out")
    t.cuMemAdvise(p, p.size, Advice.SET_READ_MOSTLY, 0)
    t.cuMemAdvise(p, p.size, Advice.SET_ACCESSED_BY, 0)
    t.cuMemRangeGetAttributes([out, out + 4], [4, 12], u32s(Range.READ_MOSTLY, Range.ACCESSED_BY), 2, p, p.size)
    t.words(out, 4, "i")


@area.scenario
def arguments(t: Probe) -> None:
    p, dev = managed(t), t.device()
    for start, size in ((dev, 4), (p, 0), (None, 4)):
        t.cuMemAdvise(start, size, Advice.SET_READ_MOSTLY, 0)
        t.cuMemPrefetchAsync(start, size, 0, None)
        t.cuMemRangeGetAttribute(INT, 4, Range.READ_MOSTLY, start, size)
    t.cuMemAdvise(p, PAGE, 99, 0)
    t.cuMemAdvise(p, PAGE, Advice.SET_PREFERRED_LOCATION, 1000)
    t.cuMemPrefetchAsync(p, PAGE, 1000, None)
    t.cuMemRangeGetAttribute(INT, 8, Range.READ_MOSTLY, p, PAGE)
    t.cuMemRangeGetAttribute(INT, 4, 99, p, PAGE)


@area.scenario
def prefetch(t: Probe) -> None:
    p, stream = managed(t), t.stream()
    t.cuMemPrefetchAsync(p, PAGE, 0, stream)
    t.cuStreamSynchronize(stream)
    ask(t, p, Range.LAST_PREFETCH_LOCATION)
    t.cuMemPrefetchAsync(p + PAGE, PAGE, CPU, stream)
    t.cuMemPrefetchAsync_v2(p, PAGE, ON_HOST, 0, stream)
    t.cuStreamSynchronize(stream)
    ask(t, p, Range.LAST_PREFETCH_LOCATION)
    ask(t, p, Range.LAST_PREFETCH_LOCATION_TYPE)
    t.dump(p, 4)


@area.scenario
def batches(t: Probe) -> None:
    p, stream = managed(t), t.stream()
    pages = ([p, p + PAGE], [PAGE, PAGE], 2)
    t.cuMemPrefetchBatchAsync(*pages, u64s(ON_DEVICE, ON_HOST), [0, 1], 2, 0, stream)
    t.cuStreamSynchronize(stream)
    ask(t, p, Range.LAST_PREFETCH_LOCATION)
    t.dump(p, 4)
    t.cuMemDiscardBatchAsync(*pages, 0, stream)
    t.cuMemDiscardAndPrefetchBatchAsync(*pages, u64s(ON_HOST), [0], 1, 0, stream)
    t.cuStreamSynchronize(stream)
    ask(t, p, Range.LAST_PREFETCH_LOCATION)
    for flags, target in ((1, stream), (0, None)):
        t.cuMemPrefetchBatchAsync(*pages, u64s(ON_HOST), [0], 1, flags, target)
        t.cuMemDiscardBatchAsync(*pages, flags, target)
    t.cuMemDiscardBatchAsync([t.device()], [4], 1, 0, stream)
