"""The driver's answers about arrays and objects, beyond those of the driver conformance suite."""

import ctypes
from collections.abc import Callable

from driver.api import (
    Address,
    Array2D,
    Array3D,
    ArrayFlag,
    Capture,
    Copy2D,
    Copy3D,
    Format,
    Mem,
    ResourceDesc,
    TextureDesc,
)
from driver.probe import HANDLE, POSITIVE_SIZE, Area, Probe, Ref, blob, new, pattern

from .kit import (
    GEOMETRIES,
    View,
    array,
    box,
    check,
    download,
    mipmap,
    of_array,
    of_linear,
    of_mipmap,
    of_pitched,
    shape,
    tex,
    texture,
)

area = Area()
LAYERED, CUBEMAP, GATHER = ArrayFlag.LAYERED, ArrayFlag.CUBEMAP, ArrayFlag.TEXTURE_GATHER


def describe(t: Probe, made: Ref) -> None:
    found = Array3D()
    t.cuArray3DGetDescriptor(found, made)
    t.members(found, "Width Height Depth Format NumChannels Flags")


@area.scenario
def shapes(t: Probe) -> None:
    for size, flags in (
        ((8, 0, 2), LAYERED),
        ((8, 8, 0), LAYERED),
        ((8, 0, 0), LAYERED),
        ((8, 8, 12), CUBEMAP),
        ((8, 8, 12), CUBEMAP | LAYERED),
        ((8, 8, 8), CUBEMAP | LAYERED),
        ((8, 8, 0), CUBEMAP | LAYERED),
        ((8, 8, 0), GATHER),
        ((8, 0, 0), GATHER),
        ((8, 8, 8), GATHER),
        ((8, 8, 8), GATHER | LAYERED),
        ((8, 8, 0), 0x10),
        ((8, 8, 0), 0x20),
        ((8, 8, 2049), LAYERED),
        ((16384, 1, 0), 0),
    ):
        t.cuArray3DCreate(new("array"), shape(size, flags))
    t.cuArray3DCreate(None, shape((8, 8, 0)))
    t.cuArray3DCreate(new("array"), None)
    for kind, channels in ((0xC2, 4), (0xC2, 1), (0xC2, 0), (0x50, 1)):
        if made := t.cuArray3DCreate(new("array"), shape((8, 8, 0), 0, kind, channels)):
            describe(t, made)


@area.scenario
def flat_descriptors(t: Probe) -> None:
    found = Array2D()
    t.cuArrayGetDescriptor(found, array(t, (4, 3, 2)))
    t.members(found, "Width Height Format NumChannels")
    t.cuArrayGetDescriptor(found, None)
    t.cuArray3DGetDescriptor(Array3D(), None)
    t.cuArray3DGetDescriptor(None, array(t, (4, 0, 0)))


@area.scenario
def mipmaps(t: Probe) -> None:
    for size, flags, levels in (
        ((16, 4, 0), 0, 0),
        ((16, 4, 0), 0, 99),
        ((5, 0, 0), 0, 99),
        ((4, 4, 21), 0, 99),
        ((4, 4, 21), LAYERED, 99),
        ((4, 4, 6), CUBEMAP | ArrayFlag.SURFACE_LDST, 2),
    ):
        made = t.cuMipmappedArrayCreate(new("mipmap"), shape(size, flags), levels)
        for index in range(6 if made else 0):
            if level := t.cuMipmappedArrayGetLevel(new("level"), made, index):
                describe(t, level)
        t.cuMipmappedArrayDestroy(made)
    t.cuMipmappedArrayGetLevel(HANDLE, None, 0)


@area.scenario
def levels_belong_to_their_mipmap(t: Probe) -> None:
    made = mipmap(t, (8, 8, 0), 0, 2)
    level = t.cuMipmappedArrayGetLevel(new("second level"), made, 1)
    t.cuMipmappedArrayGetLevel(HANDLE, made, 1)
    t.cuArrayDestroy(level)
    describe(t, t.cuMipmappedArrayGetLevel(new("again"), made, 1))
    t.cuMipmappedArrayDestroy(made)


@area.scenario
def plain_arrays_are_not_sparse(t: Probe) -> None:
    made, levels, out = array(t, (8, 8, 0)), mipmap(t, (8, 8, 0), 0, 2), t.pageable(256)
    t.cuArrayGetSparseProperties(out, made)
    t.cuMipmappedArrayGetSparseProperties(out, levels)
    t.cuArrayGetMemoryRequirements(out, made, 0)
    t.cuMipmappedArrayGetMemoryRequirements(out, levels, 0)
    t.cuArrayGetPlane(HANDLE, made, 0)


@area.scenario
def longest_linear_texture(t: Probe) -> None:
    for kind, channels, device in ((Format.FLOAT, 4, 0), (Format.FLOAT, 3, 0), (0, 1, 0), (Format.UINT8, 1, 99)):
        t.cuDeviceGetTexture1DLinearMaxWidth(POSITIVE_SIZE, kind, channels, device)


@area.scenario
def copies_in_a_stream(t: Probe) -> None:
    made, stream = array(t, (8, 0, 0), data=bytes(32)), t.stream()
    origin, target = t.pinned(32, "source", pattern(32, 1)), t.pinned(32, "target")
    t.cuMemcpyHtoAAsync(made, 4, origin, 24, stream)
    t.cuMemcpyAtoHAsync(target, made, 0, 32, stream)
    t.cuStreamSynchronize(stream)
    t.dump(target)


@area.each(within=(4, 8), second_row=(20, 8), across_rows=(8, 16), whole=(0, 48), odd=(1, 6), empty=(0, 0))
def line_copy_of_a_plane(t: Probe, offset: int, length: int) -> None:
    made = array(t, (4, 3, 0), data=bytes(48))
    t.cuMemcpyHtoA(made, offset, blob(pattern(48, 1), "data"), length)
    t.dump(download(t, made, (4, 3, 0), 48))


@area.scenario
def copies_between_arrays(t: Probe) -> None:
    words = array(t, (4, 2, 2), data=pattern(64, 1))
    for size, kind in (((4, 2, 2), Format.UINT32), ((16, 2, 2), Format.UINT8)):
        other = array(t, size, LAYERED, kind, data=bytes(64))
        ends = {"srcMemoryType": Mem.ARRAY, "srcArray": words, "dstMemoryType": Mem.ARRAY, "dstArray": other}
        t.cuMemcpy3D(Copy3D(**ends, srcXInBytes=4, dstY=1, WidthInBytes=8, Height=1, Depth=2))
        t.dump(download(t, other, size, 64))
        t.cuMemcpy3D(Copy3D(**ends, dstZ=1, WidthInBytes=8, Height=1, Depth=2))
        t.cuMemcpy2D(Copy2D(**ends, dstY=1, WidthInBytes=8, Height=2))
        t.cuMemcpy2D(Copy2D(**ends, srcXInBytes=12, WidthInBytes=8, Height=1))
        t.cuMemcpy2D(Copy2D(**ends, srcXInBytes=2, WidthInBytes=4, Height=1))
        t.cuMemcpy2D(Copy2D(**ends, WidthInBytes=6, Height=1))
    t.cuMemcpy2D(Copy2D(**ends | {"dstArray": 0}, WidthInBytes=8, Height=1))
    t.cuMemcpyHtoA(None, 0, blob(bytes(4), "data"), 4)


@area.scenario
def descriptors_come_back(t: Probe) -> None:
    memory, levels = t.device(4096), mipmap(t, (8, 8, 0), 0, 3)
    sampling = {"addressX": Address.MIRROR, "addressZ": Address.BORDER, "filterMode": 1, "flags": 0x22}
    more = {"maxAnisotropy": 4, "mipmapFilterMode": 1, "mipmapLevelBias": 0.5, "maxMipmapLevelClamp": 2.0}
    view = View(format=0x16, width=8, height=8, firstLevel=1, lastLevel=2)
    for resource, viewed in (
        (of_linear(memory + 512, 64, Format.HALF, 2), None),
        (of_pitched(memory, 5, 3, 512), None),
        (of_mipmap(levels), view),
    ):
        made = t.cuTexObjectCreate(new("texture"), resource, TextureDesc(**sampling, **more, borderG=0.5), viewed)
        found, sampler, seen = ResourceDesc(), TextureDesc(), View()
        t.cuTexObjectGetResourceDesc(found, made)
        t.note("handle", t.name_pointer(found.handle))
        t.members(found, "resType format numChannels width height pitchInBytes")
        t.cuTexObjectGetTextureDesc(sampler, made)
        t.members(sampler, " ".join([*sampling, *more, "borderG"]))
        t.cuTexObjectGetResourceViewDesc(seen, made)
        t.members(seen, "format width height depth firstLevel lastLevel")
        t.cuTexObjectDestroy(made)


@area.scenario
def border_colour_comes_back(t: Probe) -> None:
    made, found = texture(t, of_array(array(t, (8, 8, 0))), Address.BORDER, None, borderG=0.5), TextureDesc()
    t.cuTexObjectGetTextureDesc(found, made)
    t.members(found, "addressX addressY addressZ borderG")


@area.scenario
def textures_rejected(t: Probe) -> None:
    memory, plane = t.device(4096), of_array(array(t, (8, 8, 0)))
    for resource in (
        of_linear(memory, 0),
        of_linear(memory + 4, 64),
        of_linear(memory, 1 << 40),
        of_linear(Ref(0, "null"), 64),
        of_pitched(memory, 5, 3, 16),
        of_pitched(memory, 5, 3, 40),
        of_pitched(memory, 200, 3, 512),
        of_pitched(memory, 0, 3, 512),
        of_pitched(memory, 5, 0, 512),
        of_pitched(memory + 32, 5, 3, 512),
        of_mipmap(Ref(0, "null")),
        ResourceDesc(**plane.given, flags=1),
    ):
        t.cuTexObjectCreate(new("texture"), resource, TextureDesc(), None)
    for field in ("addressX", "addressZ", "filterMode", "mipmapFilterMode"):
        t.cuTexObjectCreate(new("texture"), plane, TextureDesc(**{field: 9}), None)
    t.cuTexObjectCreate(new("texture"), plane, TextureDesc(flags=0x1000), None)
    t.cuTexObjectCreate(new("texture"), plane, None, None)
    t.cuTexObjectCreate(new("texture"), None, TextureDesc(), None)
    t.cuTexObjectCreate(None, plane, TextureDesc(), None)


@area.scenario
def views_rejected(t: Probe) -> None:
    plane, whole = of_array(array(t, (8, 8, 0))), {"format": 0x16, "width": 8, "height": 8}
    for change in ({}, {"format": 0}, {"format": 1}, {"format": 99}, {"width": 4}, {"lastLevel": 1}, {"lastLayer": 1}):
        t.cuTexObjectCreate(new("texture"), plane, TextureDesc(), View(**whole | change))
    t.cuTexObjectCreate(new("texture"), of_linear(t.device(), 64), TextureDesc(), View(**whole))


@area.scenario
def surfaces_rejected(t: Probe) -> None:
    t.cuSurfObjectCreate(new("surface"), of_array(array(t, (8, 8, 0))))
    t.cuSurfObjectCreate(new("surface"), of_array(Ref(0, "null")))
    t.cuSurfObjectCreate(new("surface"), of_mipmap(mipmap(t, (8, 8, 0), ArrayFlag.SURFACE_LDST, 2)))
    t.cuSurfObjectCreate(new("surface"), None)


@area.scenario
def null_objects(t: Probe) -> None:
    t.cuTexObjectDestroy(0)
    t.cuSurfObjectDestroy(0)
    t.cuTexObjectGetResourceDesc(ResourceDesc(), 0)
    t.cuTexObjectGetTextureDesc(TextureDesc(), 0)
    t.cuSurfObjectGetResourceDesc(ResourceDesc(), 0)


@area.scenario
def many_objects(t: Probe) -> None:
    """An object that takes the place of a destroyed one is not mistaken for it."""
    planes = [of_array(array(t, (1, 1, 0), data=pattern(4, seed))) for seed in range(3)]
    for index in range(600):
        made = texture(t, planes[index % 3])
        if index % 50 == 0:
            check(t, f"object {index}", tex("2d"), made, [[0.5, 0.5]])
        t.must.cuTexObjectDestroy(made)


@area.scenario
def without_a_context(t: Probe) -> None:
    made = array(t, GEOMETRIES["2d"].size)

    def calls() -> None:
        t.cuArray3DCreate(new("array"), shape((8, 8, 0)))
        t.cuArray3DGetDescriptor(Array3D(), made)
        t.cuTexObjectCreate(new("texture"), of_array(made), TextureDesc(), None)
        t.cuArrayDestroy(made)

    t.in_thread(calls)


@area.scenario
def during_capture(t: Probe) -> None:
    made, stream = array(t, (8, 8, 0), ArrayFlag.SURFACE_LDST), t.stream()
    first = texture(t, of_array(made))
    calls: list[Callable[[], object]] = [
        lambda: t.cuTexObjectCreate(new("texture"), of_array(made), TextureDesc(), None),
        lambda: t.cuSurfObjectCreate(new("surface"), of_array(made)),
        lambda: t.cuTexObjectDestroy(first),
        lambda: t.cuArray3DCreate(new("array"), shape((8, 8, 0))),
        lambda: t.cuArrayDestroy(made),
    ]
    for call in calls:
        t.must.cuStreamBeginCapture(stream, Capture.GLOBAL)
        call()
        t.cuStreamEndCapture(stream, new("graph"))


@area.scenario
def copy_in_a_graph(t: Probe) -> None:
    made, stream, origin = array(t, (4, 2, 0), data=bytes(32)), t.stream(), t.pinned(32, "source")
    t.must.cuStreamBeginCapture(stream, Capture.GLOBAL)
    ends = {"srcHost": origin, "dstMemoryType": Mem.ARRAY, "dstArray": made}
    t.cuMemcpy3DAsync(Copy3D(**ends, **box((4, 2, 0), 32, "src")), stream)
    ready = t.must.cuGraphInstantiateWithFlags(new("exec"), t.must.cuStreamEndCapture(stream, new("graph")), 0)
    ctypes.memmove(origin, pattern(32, 1), 32)
    t.cuGraphLaunch(ready, stream)
    t.cuStreamSynchronize(stream)
    t.dump(download(t, made, (4, 2, 0), 32))


@area.scenario
def memory_of_each_kind(t: Probe) -> None:
    managed = t.must.cuMemAllocManaged(new("managed", 64, host=True), 64, 1)
    ctypes.memmove(managed, pattern(64, 2), 64)
    for memory in (t.pinned(1 << 16, data=pattern(64, 1)), managed):
        check(t, memory.name, tex("1d", "u32.s32"), texture(t, of_linear(memory, 64, Format.UINT32)), [[0], [15]])
    for resource in (of_linear(t.pageable(), 64), of_linear(t.device(64), 128), of_pitched(t.device(64), 4, 4, 512)):
        t.cuTexObjectCreate(new("texture"), resource, TextureDesc(), None)


@area.scenario
def from_another_context(t: Probe) -> None:
    made = array(t, (4, 0, 0), data=pattern(16, 1))
    sampled, other = texture(t, of_array(made)), t.context()
    describe(t, made)
    t.dump(download(t, made, (4, 0, 0), 16))
    t.cuTexObjectCreate(new("texture"), of_array(made), TextureDesc(), None)
    t.cuArrayDestroy(made)
    t.must.cuCtxDestroy(other)
    t.cuTexObjectDestroy(sampled)


@area.scenario
def null_descriptors(t: Probe) -> None:
    made = array(t, (8, 8, 0), ArrayFlag.SURFACE_LDST)
    sampled = texture(t, of_array(made))
    t.cuTexObjectGetResourceDesc(None, sampled)
    t.cuTexObjectGetTextureDesc(None, sampled)
    t.cuTexObjectGetResourceViewDesc(None, sampled)


@area.scenario
def copy_of_a_level(t: Probe) -> None:
    made, host = array(t, (4, 2, 2), data=pattern(64, 1)), t.pageable(64)
    ends = {"srcMemoryType": Mem.ARRAY, "srcArray": made, "dstHost": host} | box((4, 2, 2), 64, "dst")
    t.cuMemcpy3D(Copy3D(**ends, srcLOD=1))
    t.cuMemcpy3D(Copy3D(**ends, srcPitch=1, srcHeight=1))
    t.dump(host)
