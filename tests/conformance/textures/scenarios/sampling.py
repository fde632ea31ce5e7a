"""Geometries, filters, address modes, offsets, gathers and queries, on one level."""

import struct
from dataclasses import replace

from driver.api import Address, ArrayFlag, Capture, Filter, Format, TexFlag
from driver.probe import Area, Probe, new, params

from .kit import (
    GEOMETRIES,
    NORMALIZED,
    RESULT,
    SEAMLESS,
    WEIGHT,
    array,
    check,
    noise,
    of_array,
    of_linear,
    of_pitched,
    points,
    source,
    tex,
    texels,
    texture,
    tuple_from,
)

area = Area()
SIZES = {name: name for name in ("width", "height", "depth")}
PLANE = GEOMETRIES["2d"]
FLAT = {name: name for name, geometry in GEOMETRIES.items() if not geometry.cube}
CUBES = {"cube": "cube", "acube": "acube"}
COLOUR = {"borderR": 0.25, "borderG": 0.5, "borderB": 0.75, "borderA": 0.125}


def gather(name: str, channel: str = "r", more: str = "") -> str:
    return f"tld4.{channel}.{name}.v4.f32.f32 {RESULT}, [%object, {GEOMETRIES[name].vector}]{more};"


@area.each(**FLAT)
def address_modes(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    made = of_array(array(t, geometry.size, geometry.flags))
    for flags in (0, NORMALIZED):
        rows = points(geometry, bool(flags), reach=0.1) + points(geometry, bool(flags), reach=1.5, count=16)
        for edge in Address:
            for mode in Filter:
                sampled = texture(t, made, edge, filterMode=mode, flags=flags)
                what = f"{edge.name} {mode.name} flags {flags:d}"
                check(t, what, tex(name), sampled, rows, mode * geometry.axes * WEIGHT)


@area.scenario
def each_axis_has_its_mode(t: Probe) -> None:
    volume = GEOMETRIES["3d"]
    modes = {"addressX": Address.MIRROR, "addressY": Address.WRAP, "addressZ": Address.BORDER}
    made = texture(t, of_array(array(t, volume.size)), Address.CLAMP, None, flags=NORMALIZED, **modes)
    check(t, "texels", tex("3d"), made, points(volume, True, reach=0.5))


@area.scenario
def beside_the_edges_of_texels(t: Probe) -> None:
    made = of_array(array(t, (16, 1, 0)))
    steps = [0.0, 2**-12, -(2**-12), 2**-9, -(2**-9), -(2**-8), 0.5, -(2**-20)]
    check(t, "texels", tex("2d"), texture(t, made), [[3 + step, 0.5] for step in steps])
    check(t, "fractions", tex("2d"), texture(t, made, flags=NORMALIZED), [[(3 + step) / 16, 0.5] for step in steps])


@area.scenario
def filter_is_exact_at_centres(t: Probe) -> None:
    made = texture(t, of_array(array(t, PLANE.size)), filterMode=Filter.LINEAR)
    check(t, "texels", tex("2d"), made, [[index + 0.5, index % 10 + 0.5] for index in range(21)])


@area.scenario
def weights_are_rounded(t: Probe) -> None:
    ramp = array(t, (2, 1, 0), data=bytes(4) + bytes.fromhex("0000803f"))
    made = texture(t, of_array(ramp), filterMode=Filter.LINEAR)
    check(t, "weights", tex("2d"), made, [[0.5 + value, 0.5] for value in noise(32)])


@area.scenario
def huge_coordinates(t: Probe) -> None:
    made = of_array(array(t, PLANE.size))
    rows = [[x, 2.5] for x in (1e9, -1e9, 1e30, float("inf"), float("-inf"))]
    for edge in (Address.CLAMP, Address.BORDER):
        check(t, edge.name, tex("2d"), texture(t, made, edge), rows)


@area.each(**CUBES)
def cube_faces(t: Probe, name: str) -> None:
    geometry = replace(GEOMETRIES[name], size=(4, 4, GEOMETRIES[name].size[2]))
    made, rows = of_array(array(t, geometry.size, geometry.flags)), points(geometry, True, count=96)
    for flags in (0, NORMALIZED, NORMALIZED | SEAMLESS):
        for edge in Address:
            for mode in Filter:
                sampled = texture(t, made, edge, filterMode=mode, flags=flags)
                check(t, f"{edge.name} {mode.name} flags {flags:d}", tex(name), sampled, rows, mode * 2 * WEIGHT)


@area.each(**FLAT)
def border_colour(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    for channels in (1, 4):
        made = of_array(array(t, geometry.size, geometry.flags, channels=channels))
        for colour in (COLOUR, dict.fromkeys(COLOUR, 1.0), {"borderA": 1.0}):
            for mode in Filter:
                sampled = texture(t, made, Address.BORDER, None, filterMode=mode, **colour)
                what = f"{channels} channels {mode.name} {list(colour.values())}"
                check(t, what, tex(name), sampled, points(geometry, False, 0.15, 16), mode * geometry.axes * WEIGHT)


@area.each(extreme=[0.3, 1.0, -7.0, 300.0], fractions=[0.999, -0.307, 0.7777, 0.1])
def border_colour_in_each_format(t: Probe, values: list[float]) -> None:
    colour = dict(zip(COLOUR, values, strict=True))
    for kind in Format:
        made = of_array(array(t, PLANE.size, 0, kind, 4))
        for flags in (0, TexFlag.READ_AS_INTEGER):
            sampled = texture(t, made, Address.BORDER, None, flags=flags, **colour)
            check(t, f"{kind.name} flags {flags:d}", tex("2d"), sampled, [[-3.0, 1.0]])


@area.each(**FLAT)
def offsets(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    made, code = of_array(array(t, geometry.size, geometry.flags)), tex(name, more=", " + tuple_from(4, geometry.axes))
    for flags, edge, mode in ((0, Address.CLAMP, Filter.POINT), (NORMALIZED, Address.WRAP, Filter.LINEAR)):
        places = enumerate(points(geometry, bool(flags)))
        rows = [[*row, index % 16 - 8, index % 5 - 2, 1 - index % 3] for index, row in places]
        sampled = texture(t, made, edge, filterMode=mode, flags=flags)
        check(t, mode.name, code, sampled, rows, mode * geometry.axes * WEIGHT)


@area.each(**FLAT)
def integer_coordinates(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    made = of_array(array(t, geometry.size, geometry.flags))
    inside = [[*map(int, row[:3]), row[3] % 3, 1, -1, 1] for row in points(geometry, False, reach=-0.2)]
    around = [list(map(int, row)) for row in points(geometry, False, reach=0.4)]
    code = tex(name, "f32.s32")
    check(t, "inside", code, texture(t, made, filterMode=Filter.LINEAR), inside)
    check(t, "offset", tex(name, "f32.s32", more=", " + tuple_from(4, geometry.axes)), texture(t, made), inside)
    for edge in Address:
        for flags in (0, NORMALIZED):
            check(t, f"{edge.name} flags {flags:d}", code, texture(t, made, edge, flags=flags), around)


@area.scenario
def lines_and_planes_mix(t: Probe) -> None:
    """Programs often read an array of height 1 as a line."""
    line, rows = GEOMETRIES["1d"], points(PLANE, False, count=8)
    for edge in (Address.CLAMP, Address.BORDER):
        for size, name in (((21, 1, 0), "1d"), (PLANE.size, "1d"), (line.size, "2d")):
            made = texture(t, of_array(array(t, size)), edge, filterMode=Filter.LINEAR)
            check(t, f"{name} of {size} {edge.name}", tex(name), made, rows, 2 * WEIGHT)


@area.scenario
def line_ignores_its_other_modes(t: Probe) -> None:
    line = GEOMETRIES["1d"]
    made = texture(t, of_array(array(t, line.size)), Address.WRAP, addressX=Address.CLAMP, filterMode=Filter.LINEAR)
    check(t, "texels", tex("1d"), made, points(line, False, count=8), WEIGHT)


@area.each(aligned=512, unaligned=96, half_aligned=384)
def pitched_memory(t: Probe, pitch: int) -> None:
    data = texels((pitch // 4, 10, 0))
    made = of_pitched(t.device(len(data), data=data), 21, 10, pitch)
    for flags in (0, NORMALIZED):
        rows = [[*row, 2, -1] for row in points(PLANE, bool(flags), 0.1) + points(PLANE, bool(flags), 1.5, 16)]
        for edge in Address:
            for mode in Filter:
                sampled = texture(t, made, edge, filterMode=mode, flags=flags)
                check(t, f"{edge.name} {mode.name} flags {flags:d}", tex("2d"), sampled, rows, mode * 2 * WEIGHT)
    rows = [[*row, 2, -1] for row in points(PLANE, False, 0.1)]
    check(t, "offset", tex("2d", more=", {%a4, %a5}"), texture(t, made), rows)
    check(t, "gather", gather("2d"), texture(t, made), rows)
    whole = [list(map(int, row)) for row in points(PLANE, False)]
    check(t, "integer coordinates", tex("2d", "f32.s32"), texture(t, made), whole)


@area.scenario
def pitched_bytes(t: Probe) -> None:
    data = texels((96, 10, 0), Format.UINT8)
    made = of_pitched(t.device(len(data), data=data), 21, 10, 96, Format.UINT8, 4)
    rows = points(PLANE, False, 0.1)
    check(t, "integers", tex("2d", "u32.f32"), texture(t, made, flags=TexFlag.READ_AS_INTEGER), rows)
    check(t, "filtered", tex("2d"), texture(t, made, filterMode=Filter.LINEAR), rows, 2 * WEIGHT)


@area.scenario
def long_linear_memory(t: Probe) -> None:
    data = texels((70000, 0, 0))
    made = texture(t, of_linear(t.device(len(data), data=data) + 512, len(data) - 514))
    check(t, "texels", tex("1d", "f32.s32"), made, [[index] for index in (0, 16384, 65536, 69870, 69871, 69872)])


@area.each(**{"2d": "2d", "a2d": "a2d"}, **CUBES)
def gathers(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    flags = geometry.flags or ArrayFlag.TEXTURE_GATHER
    made = of_array(array(t, geometry.size, flags, channels=4))
    rows = [[*row, 3, -2] for row in points(geometry, True, reach=0.1)]
    sampled = texture(t, made, flags=NORMALIZED)
    for channel in "rgba":
        check(t, channel, gather(name, channel), sampled, rows)
    if not geometry.cube:
        check(t, "offset", gather(name, "g", ", {%a4, %a5}"), texture(t, made, Address.WRAP, flags=NORMALIZED), rows)
        check(t, "border", gather(name, "b"), texture(t, made, Address.BORDER, flags=NORMALIZED, **COLOUR), rows)


@area.scenario
def gather_beside_centres(t: Probe) -> None:
    made = texture(t, of_array(array(t, PLANE.size, ArrayFlag.TEXTURE_GATHER)))
    check(t, "texels", gather("2d"), made, [[3.5 + step, 2.0] for step in (0.0, 2**-12, -(2**-12), -(2**-7))])


@area.scenario
def handle_differs_by_lane(t: Probe) -> None:
    planes = [of_array(array(t, PLANE.size, data=texels(PLANE.size, seed=seed))) for seed in range(3)]
    handles = [texture(t, plane, edge) for plane in planes for edge in (Address.CLAMP, Address.BORDER)]
    lines = [texture(t, of_linear(t.device(84, data=texels((21, 0, 0), seed=seed)), 84)) for seed in range(6)]
    pick = "mov.b64 %object, {%a4, %a5};"
    rows = list(enumerate(points(PLANE, False, 0.2, 70)))
    check(t, "planes", pick + tex("2d"), 0, [[*row, handles[i % 6], handles[i % 6] >> 32] for i, row in rows])
    indices = [[i % 21, 0, 0, 0, lines[i % 6], lines[i % 6] >> 32] for i in range(70)]
    check(t, "lines", pick + tex("1d", "f32.s32"), 0, indices)


@area.scenario
def residency_and_guards(t: Probe) -> None:
    code = "setp.ne.u32 %p, %a4, 0; @%p tex.2d.v4.f32.f32 {%d0, %d1, %d2, %d3}|%p, [%object, {%a0, %a1}];"
    rows = [[*row, index % 2] for index, row in enumerate(points(PLANE, False, count=4))]
    check(t, "texels", code + "selp.b32 %d3, 7, 8, %p;", texture(t, of_array(array(t, PLANE.size))), rows)


def query(opcode: str, name: str) -> str:
    return f"{opcode}.{name}.b32 %d0, [%object];"


@area.each(**SIZES)
def attribute(t: Probe, name: str) -> None:
    code, memory = query("txq", name), t.device(4096)
    for label, geometry in GEOMETRIES.items():
        check(t, label, code, texture(t, of_array(array(t, geometry.size, geometry.flags))), [[]])
    check(t, "linear", code, texture(t, of_linear(memory, 100)), [[]])
    check(t, "pitched", code, texture(t, of_pitched(memory, 5, 3, 512)), [[]])


@area.each(wide=(16416, 2), tall=(8, 16400))
def large_pitched_memory(t: Probe, width: int, height: int) -> None:
    pitch = width + -width % 256
    data = (texels((1021, 0, 0), Format.UINT8) * (pitch * height // 1021 + 1))[: pitch * height]
    made = texture(t, of_pitched(t.device(len(data), data=data), width, height, pitch, Format.UINT8), flags=1)
    check(t, "corners", tex("2d", "u32.f32"), made, [[x, y] for x in (0.5, width - 0.5) for y in (0.5, height - 0.5)])


@area.scenario
def integer_coordinates_in_software(t: Probe) -> None:
    for name in ("2d", "a2d"):
        geometry = GEOMETRIES[name]
        made = texture(t, of_array(array(t, geometry.size, geometry.flags)), Address.BORDER, None, **COLOUR)
        check(t, name, tex(name, "f32.s32"), made, [list(map(int, row)) for row in points(geometry, False, 0.4)])


@area.scenario
def graph_is_older_than_its_texture(t: Probe) -> None:
    """The kernel finds the handle in memory, and the texture is one that Cuprite samples in software."""
    kernel, stream = t.kernel(source("mov.b64 %object, {%a4, %a5};" + tex("2d"))), t.stream()
    out, operands = t.device(16, "out"), t.device(64)
    t.must.cuStreamBeginCapture(stream, Capture.GLOBAL)
    t.must.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, params(out, operands, 0), None)
    ready = t.must.cuGraphInstantiateWithFlags(new("exec"), t.must.cuStreamEndCapture(stream, new("graph")), 0)
    made = texture(t, of_array(array(t, PLANE.size)), Address.BORDER, None, **COLOUR)
    t.must.cuMemcpyHtoD(operands, struct.pack("4fQ", -5, 1, 0, 0, made), 24)
    t.must.cuGraphLaunch(ready, stream)
    t.words(out, 4, "f")
