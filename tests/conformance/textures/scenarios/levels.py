"""Mipmaps: levels given and derived from gradients, their filters, limits and views."""

from dataclasses import replace

from driver.api import Address, Filter
from driver.probe import Area, Probe, new

from .kit import (
    EXACT_TRILINEAR,
    GEOMETRIES,
    NORMALIZED,
    WEIGHT,
    Row,
    View,
    array,
    check,
    level_size,
    mipmap,
    of_array,
    of_mipmap,
    points,
    tex,
    texture,
    tuple_from,
)

area = Area()
ALL = {name: name for name in GEOMETRIES}
PLANE = GEOMETRIES["2d"]
ALL_LEVELS = {"maxMipmapLevelClamp": 15.0, "flags": NORMALIZED | EXACT_TRILINEAR}
LODS = (-1.0, 0.0, 0.3, 0.7, 1.0, 1.25, 1.6, 2.0, 2.4, 2.9, 3.0, 7.0)


def at_level(name: str, more: str = "") -> str:
    return tex(name, mode=".level", more=", %a4" + more)


def with_lods(name: str) -> list[Row]:
    return [[*row, LODS[index % len(LODS)], 1, -2, 1] for index, row in enumerate(points(GEOMETRIES[name], True))]


@area.each(**ALL)
def given(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    made = of_mipmap(mipmap(t, geometry.size, geometry.flags, 4))
    for mode in Filter:
        for between in Filter:
            sampled = texture(t, made, Address.CLAMP, None, filterMode=mode, mipmapFilterMode=between, **ALL_LEVELS)
            tolerance = (mode * geometry.axes + between) * WEIGHT
            check(t, f"{mode.name} {between.name}", at_level(name), sampled, with_lods(name), tolerance)
    sampled = texture(t, made, Address.CLAMP, None, **ALL_LEVELS)
    check(t, "base", tex(name, mode=".base"), sampled, with_lods(name))
    if not geometry.cube:
        check(t, "offset", at_level(name, ", " + tuple_from(5, geometry.axes)), sampled, with_lods(name))
        whole = [[index % 2, 0, 0, index % 3, index % 4] for index in range(12)]
        check(t, "integer coordinates", tex(name, "f32.s32", ".level", ", %a4"), sampled, whole)


@area.each(**ALL)
def gradients(t: Probe, name: str) -> None:
    """GPUs estimate a gradient's length differently, so these lie along axes and select whole levels."""
    geometry = GEOMETRIES[name]
    geometry = replace(geometry, size=(16, geometry.size[1] and 16, 16 if name == "3d" else geometry.size[2]))
    made = texture(t, of_mipmap(mipmap(t, geometry.size, geometry.flags, 5)), Address.CLAMP, None, **ALL_LEVELS)
    axes = 3 if geometry.cube else geometry.axes
    rows = []
    for index, row in enumerate(points(geometry, True, count=36)):
        slopes = [0.0] * 6
        step = 2.0 ** (index % 6 - 5) * (-1) ** (index // 3)
        if geometry.cube:
            # Near the middle of a face, which is twice as wide as its distance from the centre.
            major = index // 6 % 3
            row[:3] = [(-1) ** index * 3.0 if axis == major else row[axis] * 0.6 for axis in range(3)]
            slopes[index // 18 * 3 + (major + 1 + index // 2 % 2) % 3] = 6 * step
        else:
            slopes[index // 18 * 3 + index // 6 % axes] = step
        rows.append([*row, *slopes, 1, -2, 1])
    operands = f", {tuple_from(4, axes)}, {tuple_from(7, axes)}"
    check(t, "texels", tex(name, mode=".grad", more=operands), made, rows)
    if not geometry.cube:
        check(t, "offset", tex(name, mode=".grad", more=f"{operands}, {tuple_from(10, axes)}"), made, rows)


@area.each(
    bias={"mipmapLevelBias": 1.0},
    negative_bias={"mipmapLevelBias": -0.75},
    clamped={"minMipmapLevelClamp": 1.0, "maxMipmapLevelClamp": 2.25},
    first_only={"maxMipmapLevelClamp": 0.0},
    unnormalized={"flags": EXACT_TRILINEAR},
)
def limits(t: Probe, sampling: dict[str, float]) -> None:
    made = of_mipmap(mipmap(t, PLANE.size, 0, 4))
    sampled = texture(t, made, Address.CLAMP, None, mipmapFilterMode=Filter.LINEAR, **ALL_LEVELS | sampling)
    check(t, "given", at_level("2d"), sampled, with_lods("2d"), WEIGHT)
    check(t, "base", tex("2d"), sampled, with_lods("2d"), WEIGHT)


@area.scenario
def one_level_is_not_normalized(t: Probe) -> None:
    check(t, "texels", tex("2d"), texture(t, of_mipmap(mipmap(t, PLANE.size, 0, 1))), points(PLANE, True, count=8))


@area.scenario
def level_of_a_plain_array(t: Probe) -> None:
    made = texture(t, of_array(array(t, PLANE.size)), Address.CLAMP, None, **ALL_LEVELS)
    check(t, "texels", at_level("2d"), made, with_lods("2d"))


@area.each(**ALL)
def level_as_an_array(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    level = t.must.cuMipmappedArrayGetLevel(new("level"), mipmap(t, geometry.size, geometry.flags, 3), 1)
    shrunk = replace(geometry, size=level_size(geometry.size, geometry.flags, 1))
    flags = NORMALIZED if geometry.cube else 0
    check(t, "texels", tex(name), texture(t, of_array(level), flags=flags), points(shrunk, bool(flags), 0.2))


@area.scenario
def view_of_levels_and_layers(t: Probe) -> None:
    layers = GEOMETRIES["a2d"]
    made, (width, height, depth) = of_mipmap(mipmap(t, layers.size, layers.flags, 4)), layers.size
    view = View(
        format=0x16, width=width, height=height, depth=depth, firstLevel=1, lastLevel=2, firstLayer=1, lastLayer=2
    )
    check(t, "texels", at_level("a2d"), texture(t, made, Address.CLAMP, view, **ALL_LEVELS), with_lods("a2d"))


@area.each(**{"3d": "3d", "a2d": "a2d"})
def sizes(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    made = texture(t, of_mipmap(mipmap(t, geometry.size, geometry.flags, 5)), Address.CLAMP, None, **ALL_LEVELS)
    code = "".join(
        f"txq.level.{axis}.b32 %d{i}, [%object], %a0;" for i, axis in enumerate(("width", "height", "depth"))
    )
    check(t, "sizes", code, made, [[level] for level in range(5)])
