"""Texture and surface references, which programs built before CUDA 12 use."""

import struct
from ctypes import c_float, c_void_p

from driver.api import Address, Array2D, Filter, Format
from driver.probe import HANDLE, INT, POINTER, SIZE, Area, Out, Probe, Ref, blob, new, params

from .kit import GEOMETRIES, NORMALIZED, RESULT, WEIGHT, array, check, mipmap, points, source, texels
from .levels import with_lods
from .surfaces import WRITABLE, places

area = Area()
PLANE = GEOMETRIES["2d"]
FLOAT = Out(4, lambda _, value: str(struct.unpack("f", struct.pack("I", value))[0]))
SAMPLE = f"tex.2d.v4.f32.f32 {RESULT}, [image, {{%a0, %a1}}];"


def load(t: Probe, body: str) -> tuple[Ref, Ref]:
    """A kernel, and the module in which it finds `image` and `canvas`."""
    module = t.module(source(body, ".global .texref image; .global .surfref canvas; .global .u32 number;"))
    return t.must.cuModuleGetFunction(new("kernel"), module, "k"), module


def image(t: Probe, body: str) -> tuple[Ref, Ref]:
    kernel, module = load(t, body)
    return kernel, t.must.cuModuleGetTexRef(new("image"), module, "image")


def settings(t: Probe, reference: Ref) -> None:
    for axis in range(3):
        t.cuTexRefGetAddressMode(INT, reference, axis)
    for name in ("FilterMode", "MipmapFilterMode", "MaxAnisotropy", "Flags"):
        t.call(f"cuTexRefGet{name}", INT, reference)
    t.cuTexRefGetFormat(INT, INT, reference)
    t.cuTexRefGetMipmapLevelBias(FLOAT, reference)
    t.cuTexRefGetMipmapLevelClamp(FLOAT, FLOAT, reference)
    colour = t.pageable(16, "colour")
    t.cuTexRefGetBorderColor(colour, reference)
    t.words(colour, 4, "f")
    binding(t, reference)


def binding(t: Probe, reference: Ref) -> None:
    t.cuTexRefGetAddress_v2(POINTER, reference)
    t.cuTexRefGetArray(HANDLE, reference)
    t.cuTexRefGetMipmappedArray(HANDLE, reference)


def set_floats(t: Probe, function: str, reference: Ref, *values: float) -> None:
    """The harness passes only integers and pointers."""
    t.note(f"{function}{values}", getattr(t.lib, function)(c_void_p(reference), *map(c_float, values)))


@area.scenario
def lookup(t: Probe) -> None:
    _, module = load(t, SAMPLE + "suld.b.1d.b32.zero {%d1}, [canvas, {%a0}];")
    t.cuModuleGetTexRef(new("image"), module, "image")
    t.cuModuleGetTexRef(HANDLE, module, "image")
    for name in ("canvas", "number", "absent"):
        t.cuModuleGetTexRef(HANDLE, module, name)
    t.cuModuleGetSurfRef(HANDLE, module, "image")
    t.cuModuleGetGlobal(POINTER, SIZE, module, "image")
    t.cuTexRefSetFlags(None, 0)


@area.scenario
def settings_come_back(t: Probe) -> None:
    _, reference = image(t, SAMPLE)
    settings(t, reference)
    t.cuTexRefSetAddressMode(reference, 1, Address.MIRROR)
    t.cuTexRefSetFilterMode(reference, Filter.LINEAR)
    t.cuTexRefSetMipmapFilterMode(reference, Filter.LINEAR)
    t.cuTexRefSetMaxAnisotropy(reference, 4)
    t.cuTexRefSetFlags(reference, NORMALIZED)
    t.cuTexRefSetFormat(reference, Format.INT16, 2)
    t.cuTexRefSetBorderColor(reference, blob(struct.pack("4f", 1, 2, 3, 4), "colour"))
    set_floats(t, "cuTexRefSetMipmapLevelBias", reference, 0.5)
    set_floats(t, "cuTexRefSetMipmapLevelClamp", reference, 1.0, 2.0)
    settings(t, reference)
    t.cuTexRefSetAddressMode(reference, 3, Address.WRAP)
    t.cuTexRefSetAddressMode(reference, 0, 9)
    t.cuTexRefSetFilterMode(reference, 9)
    t.cuTexRefSetFormat(reference, Format.FLOAT, 3)
    t.cuTexRefSetFlags(reference, 0x1000)


@area.each(direct=SAMPLE, through_a_register="mov.u64 %object, image;" + SAMPLE.replace("image", "%object"))
def bound_to_an_array(t: Probe, body: str) -> None:
    kernel, reference = image(t, body)
    t.cuTexRefSetArray(reference, array(t, PLANE.size, channels=2), 1)
    t.cuTexRefGetFormat(INT, INT, reference)
    binding(t, reference)
    check(t, "as bound", kernel, 0, points(PLANE, False, 0.2))
    t.cuTexRefSetFlags(reference, NORMALIZED)
    t.cuTexRefSetFilterMode(reference, Filter.LINEAR)
    t.cuTexRefSetAddressMode(reference, 0, Address.MIRROR)
    t.cuTexRefSetAddressMode(reference, 1, Address.CLAMP)
    check(t, "changed afterwards", kernel, 0, points(PLANE, True, 0.2), 2 * WEIGHT)


@area.scenario
def bound_to_linear_memory(t: Probe) -> None:
    kernel, reference = image(t, f"tex.1d.v4.f32.s32 {RESULT}, [image, {{%a0}}];")
    memory = t.device(1024, data=texels((256, 0, 0)))
    t.cuTexRefSetFormat(reference, Format.FLOAT, 1)
    for start in (0, 520):
        t.cuTexRefSetAddress_v2(SIZE, reference, memory + start, 16)
        binding(t, reference)
        check(t, f"from {start}", kernel, 0, [[index] for index in range(8)])
    t.cuTexRefSetAddress_v2(SIZE, reference, 0, 0)
    binding(t, reference)


@area.each(aligned=512, unaligned=96)
def bound_to_pitched_memory(t: Probe, pitch: int) -> None:
    kernel, reference = image(t, SAMPLE)
    memory = t.device(10 * pitch, data=texels((pitch // 4, 10, 0)))
    layout = Array2D(Width=21, Height=10, Format=Format.FLOAT, NumChannels=1)
    t.cuTexRefSetAddress2D_v3(reference, layout, memory, pitch)
    t.cuTexRefSetAddress2D_v3(reference, layout, memory + 4, pitch)
    binding(t, reference)
    check(t, "texels", kernel, 0, points(PLANE, False, 0.2))


@area.scenario
def bound_to_a_mipmap(t: Probe) -> None:
    kernel, reference = image(t, f"tex.level.2d.v4.f32.f32 {RESULT}, [image, {{%a0, %a1}}], %a4;")
    t.cuTexRefSetFlags(reference, NORMALIZED)
    set_floats(t, "cuTexRefSetMipmapLevelClamp", reference, 0.0, 3.0)
    t.cuTexRefSetMipmappedArray(reference, mipmap(t, PLANE.size, 0, 4), 1)
    binding(t, reference)
    check(t, "texels", kernel, 0, with_lods("2d"))


@area.scenario
def surface_reference(t: Probe) -> None:
    kernel, module = load(t, "suld.b.2d.b32.zero {%d0}, [canvas, {%a0, %a1}]; suq.width.b32 %d1, [canvas];")
    reference = t.cuModuleGetSurfRef(new("canvas"), module, "canvas")
    t.cuSurfRefGetArray(HANDLE, reference)
    t.cuSurfRefSetArray(reference, array(t, PLANE.size), 0)
    t.cuSurfRefSetArray(reference, array(t, PLANE.size, WRITABLE), 0)
    t.cuSurfRefGetArray(HANDLE, reference)
    check(t, "words", kernel, 0, places("2d", 0.2))


@area.scenario
def made_by_hand(t: Probe) -> None:
    reference = t.cuTexRefCreate(new("reference"))
    t.cuTexRefSetArray(reference, array(t, PLANE.size), 1)
    binding(t, reference)
    t.cuTexRefDestroy(reference)


@area.scenario
def unbound(t: Probe) -> None:
    _, reference = image(t, SAMPLE)
    t.cuTexRefSetArray(reference, None, 1)
    t.cuTexRefSetArray(reference, array(t, PLANE.size), 2)
    t.cuTexRefSetMipmappedArray(reference, None, 1)
    t.cuTexRefSetAddress_v2(None, reference, t.device() + 4, 16)
    t.cuTexRefGetAddressMode(INT, reference, 3)
    t.cuTexRefGetFormat(None, INT, reference)
    t.cuTexRefGetFlags(None, reference)
    t.cuTexRefSetMipmapFilterMode(reference, 9)
    t.cuTexRefSetMaxAnisotropy(reference, 99)
    t.cuTexRefGetMaxAnisotropy(INT, reference)
    t.cuSurfRefSetArray(None, array(t, PLANE.size, WRITABLE), 0)
    t.cuTexRefDestroy(None)
    t.cuTexRefDestroy(reference)


@area.scenario
def as_a_parameter(t: Probe) -> None:
    kernel, reference = image(t, SAMPLE)
    t.cuParamSetTexRef(kernel, -1, reference)
    t.must.cuTexRefSetArray(reference, array(t, PLANE.size), 1)
    for function, unit, given in (
        (kernel, -1, reference),
        (kernel, 0, reference),
        (None, -1, reference),
        (kernel, -1, None),
    ):
        t.cuParamSetTexRef(function, unit, given)


@area.scenario
def format_differs_from_the_array(t: Probe) -> None:
    kernel, reference = image(t, SAMPLE)
    made = array(t, PLANE.size, 0, Format.UINT32, 1, texels(PLANE.size, Format.HALF, 2))
    t.cuTexRefSetFormat(reference, Format.HALF, 2)
    t.cuTexRefSetArray(reference, made, 0)
    t.cuTexRefGetFormat(INT, INT, reference)
    t.cuTexRefSetArray(reference, made, 1)
    check(t, "overridden", kernel, 0, points(PLANE, False, count=4))
    t.cuTexRefSetFormat(reference, Format.HALF, 2)
    check(t, "set afterwards", kernel, 0, points(PLANE, False, count=4))


@area.scenario
def launch_keeps_the_binding_of_its_time(t: Probe) -> None:
    """Programs bind, launch and bind again without waiting."""
    kernel, reference = image(t, SAMPLE)
    planes = [array(t, (1, 1, 0), data=struct.pack("f", value)) for value in (1, 2)]
    operands, out, stream = t.device(64), t.device(32, "out"), t.stream()
    t.must.cuTexRefSetArray(reference, planes[0], 1)
    t.must.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, params(out, operands, 0), None)
    with t.blocked(stream):
        for index, plane in enumerate(planes):
            t.must.cuTexRefSetArray(reference, plane, 1)
            t.must.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, params(out + 16 * index, operands, 0), None)
    t.cuStreamSynchronize(stream)
    t.words(out, 8, "f")
