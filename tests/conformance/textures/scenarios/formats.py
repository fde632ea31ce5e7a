"""Every element format, read through each kind of resource."""

import struct

from driver.api import Filter, Format, TexFlag, TextureDesc
from driver.probe import Area, Probe, new

from .kit import (
    CHANNEL_BYTES,
    GEOMETRIES,
    SRGB,
    WEIGHT,
    View,
    array,
    check,
    of_array,
    of_linear,
    of_pitched,
    points,
    tex,
    texels,
    texture,
)

area = Area()
PLANE = GEOMETRIES["2d"]
SOME = points(PLANE, False, count=8)
# A float's last place, just below 1: the conversion of an integer to a fraction may round either way.
ROUNDING = 1e-6


def is_fraction(kind: Format) -> bool:
    return CHANNEL_BYTES[kind] < 4 and kind != Format.HALF


@area.each(**{kind.name.lower(): kind for kind in Format})
def element(t: Probe, kind: Format) -> None:
    for channels in (1, 2, 4):
        data = texels(PLANE.size, kind, channels)
        plane = of_array(array(t, PLANE.size, 0, kind, channels))
        line = of_linear(t.device(len(data), data=data), len(data), kind, channels)
        indices = [[index] for index in (0, 1, 77, 209, 210, -1, 1 << 28, 1 << 30)]
        for flags in (0, TexFlag.READ_AS_INTEGER):
            tolerance = ROUNDING if is_fraction(kind) and not flags else 0
            what = f"{channels} channels, flags {flags:d}"
            check(t, f"array, {what}", tex("2d"), texture(t, plane, flags=flags), SOME, tolerance)
            check(t, f"linear, {what}", tex("1d", "u32.s32"), texture(t, line, flags=flags), indices, tolerance)
        if is_fraction(kind) or kind in (Format.HALF, Format.FLOAT):
            span = 2 if kind in (Format.INT8, Format.INT16) else 1
            filtered = texture(t, plane, filterMode=Filter.LINEAR)
            check(t, f"filtered, {channels} channels", tex("2d"), filtered, SOME, 2 * span * WEIGHT)


@area.scenario
def ends_of_the_range(t: Probe) -> None:
    centres = [[index + 0.5, 0.5] for index in range(4)]
    for kind, data in (
        (Format.INT8, struct.pack("4b", -128, -127, 0, 127)),
        (Format.INT16, struct.pack("4h", -32768, -32767, 0, 32767)),
        (Format.UINT16, struct.pack("4H", 0, 65535, 0, 65535)),
        (Format.HALF, struct.pack("4H", 0x0001, 0x8000, 0x7C00, 0x7BFF)),
        (Format.FLOAT, struct.pack("4I", 0x00000001, 0x80000000, 0xFF800000, 0x7FC12345)),
    ):
        check(t, kind.name, tex("2d"), texture(t, of_array(array(t, (4, 1, 0), 0, kind, 1, data))), centres)


@area.scenario
def normalized_formats(t: Probe) -> None:
    """CU_AD_FORMAT_UNORM_INT8X1 to SNORM_INT16X4."""
    for index in range(12):
        channels, stored = (1, 2, 4)[index % 3], (Format.UINT8, Format.UINT16)[index // 3 % 2]
        made = array(t, PLANE.size, 0, 0xC0 + index, channels, texels(PLANE.size, stored, channels))
        check(t, f"format {0xC0 + index:#x}", tex("2d"), texture(t, of_array(made)), SOME, ROUNDING)


@area.scenario
def ten_bit_channels(t: Probe) -> None:
    made = array(t, PLANE.size, 0, 0x50, 4, texels(PLANE.size, Format.UINT32))
    check(t, "texels", tex("2d"), texture(t, of_array(made)), SOME, ROUNDING)


@area.each(one=1, two=2, four=4)
def srgb(t: Probe, channels: int) -> None:
    """Hardware decodes sRGB with a short table, good to half a step of the stored value."""
    made = of_array(array(t, PLANE.size, 0, Format.UINT8, channels))
    check(t, "texels", tex("2d"), texture(t, made, flags=SRGB), SOME, 1 / 255)


@area.scenario
def srgb_of_other_resources(t: Probe) -> None:
    data = texels((24, 10, 0), Format.UINT8, 4)
    memory = t.device(len(data), data=data)
    pitched = texture(t, of_pitched(memory, 21, 10, 96, Format.UINT8, 4), flags=SRGB, filterMode=Filter.LINEAR)
    check(t, "pitched", tex("2d"), pitched, SOME, 1 / 255 + 2 * WEIGHT)
    line = texture(t, of_linear(memory, len(data), Format.UINT8, 4), flags=SRGB)
    check(t, "linear", tex("1d", "f32.s32"), line, [[index] for index in range(8)], 1 / 255)
    for kind, flags in (
        (Format.UINT16, 0),
        (Format.FLOAT, 0),
        (Format.INT8, 0),
        (Format.UINT8, TexFlag.READ_AS_INTEGER),
    ):
        plane = of_array(array(t, PLANE.size, 0, kind))
        if made := t.cuTexObjectCreate(new("texture"), plane, TextureDesc(flags=SRGB | flags), None):
            check(t, kind.name, tex("2d"), made, SOME, 0 if flags else ROUNDING)


@area.scenario
def half_results(t: Probe) -> None:
    made = texture(t, of_array(array(t, PLANE.size, 0, Format.FLOAT, 4)))
    separate = "tex.2d.v4.f16.f32 {%h0, %h1, %h2, %h3}, [%object, {%a0, %a1}];"
    check(t, "f16", separate + "mov.b32 %d0, {%h0, %h1}; mov.b32 %d1, {%h2, %h3};", made, SOME)
    check(t, "f16x2", "tex.2d.v2.f16x2.f32 {%d0, %d1}, [%object, {%a0, %a1}];", made, SOME)


@area.scenario
def filtered_integers(t: Probe) -> None:
    made = of_array(array(t, PLANE.size, 0, Format.UINT8))
    filtered = texture(t, made, filterMode=Filter.LINEAR, flags=TexFlag.READ_AS_INTEGER)
    check(t, "texels", tex("2d", "u32.f32"), filtered, SOME)


@area.each(bytes=(3, 0), signed_shorts=(0xB, 1), halves=(0x14, 0), word=(0xD, 1))
def view_in_another_format(t: Probe, view_format: int, flags: int) -> None:
    made = of_array(array(t, PLANE.size, 0, Format.UINT32, 1, texels(PLANE.size, Format.HALF, 2)))
    view = View(format=view_format, width=PLANE.size[0], height=PLANE.size[1])
    check(t, "texels", tex("2d"), texture(t, made, view=view, flags=flags), SOME, 0 if flags else ROUNDING)
