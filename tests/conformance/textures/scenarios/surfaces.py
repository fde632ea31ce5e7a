"""Surface loads, stores and reductions."""

from driver.api import ArrayFlag, Format
from driver.probe import Area, Probe, Ref, new

from .kit import (
    CHANNEL_BYTES,
    GEOMETRIES,
    RESULT,
    Row,
    Size,
    array,
    check,
    download,
    launch,
    level_size,
    mipmap,
    noise,
    of_array,
    points,
    tex,
    texels,
    texture,
)
from .sampling import FLAT, SIZES, query

area = Area()
PLANE = GEOMETRIES["2d"]
WRITABLE = ArrayFlag.SURFACE_LDST
HALVES = "".join(f"cvt.u16.u32 %h{index}, %a{4 + index};" for index in range(4))
WIDEN = "".join(f"cvt.u32.u16 %d{index}, %h{index};" for index in range(4))
PAIRS = "mov.b64 %w0, {%a4, %a5}; mov.b64 %w1, {%a6, %a7};"
SPLIT = "mov.b64 {%d0, %d1}, %w0; mov.b64 {%d2, %d3}, %w1;"


def surface(t: Probe, made: Ref) -> Ref:
    handle: Ref = t.must.cuSurfObjectCreate(new("surface"), of_array(made))
    return handle


def contents(t: Probe, made: Ref, size: Size, element: int = 4) -> None:
    t.dump(download(t, made, size, size[0] * max(size[1], 1) * max(size[2], 1) * element))


def places(name: str, reach: float, count: int = 32) -> list[Row]:
    """Coordinates of words. The value to store is the same in all, since some may coincide."""
    rows = points(GEOMETRIES[name], False, reach, count)
    return [[int(x // 1) * 4, int(y // 1), int(z // 1), layer, 0x12345678] for x, y, z, layer in rows]


@area.each(**FLAT)
def out_of_range(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    inside = [[*row[:3], row[3] % 3, row[4]] for row in places(name, 0)]
    for mode, rows in (("trap", inside), ("clamp", places(name, 0.3)), ("zero", places(name, 0.3))):
        made = array(t, geometry.size, geometry.flags | WRITABLE)
        handle, address = surface(t, made), f"[%object, {geometry.vector}]"
        check(t, mode, f"suld.b.{name}.b32.{mode} {{%d0}}, {address};", handle, rows)
        launch(t, f"sust.b.{name}.b32.{mode} {address}, {{%a4}};", handle, rows)
        contents(t, made, geometry.size)


@area.each(cube="cube", acube="acube")
def faces_are_layers(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    handle = surface(t, array(t, geometry.size, geometry.flags | WRITABLE))
    rows = [[index % 8 * 4, index % 7, 0, index] for index in range(14)]
    check(t, "words", "suld.b.a2d.b32.zero {%d0}, [%object, {%a3, %a0, %a1, %a1}];", handle, rows)


@area.each(bytes=(Format.UINT8, 1), words=(Format.FLOAT, 1), quads=(Format.UINT32, 4))
def widths(t: Probe, kind: Format, channels: int) -> None:
    """An access need not have the size of an element."""
    size, element = (32, 4, 0), CHANNEL_BYTES[kind] * channels
    for bits, lanes in ((8, 1), (8, 2), (8, 4), (16, 1), (16, 2), (16, 4), (32, 2), (32, 4), (64, 1), (64, 2)):
        made, width = array(t, size, WRITABLE, kind, channels), bits // 8 * lanes
        form = f"2d{f'.v{lanes}' if lanes > 1 else ''}.b{bits}.clamp"
        loaded, stored, first = {32: ("%d", "%a", 4), 64: ("%w", "%w", 0)}.get(bits, ("%h", "%h", 0))
        results = ", ".join(f"{loaded}{lane}" for lane in range(lanes))
        values = ", ".join(f"{stored}{first + lane}" for lane in range(lanes))
        after = {32: "", 64: SPLIT}.get(bits, WIDEN)
        rows = [[x * width, y, 0, 0, 0x01020304, -2, 3, 0x7F8081] for x, y in ((0, 0), (1, 1), (-1, 2), (4096, 3))]
        load = f"{HALVES}{PAIRS} suld.b.{form} {{{results}}}, [%object, {{%a0, %a1}}]; {after}"
        check(t, form, load, surface(t, made), rows)
        launch(t, f"{HALVES}{PAIRS} sust.b.{form} [%object, {{%a0, %a1}}], {{{values}}};", surface(t, made), rows)
        contents(t, made, size, element)


@area.scenario
def access_overhangs_the_row(t: Probe) -> None:
    handle = surface(t, array(t, (22, 2, 0), WRITABLE, Format.UINT8))
    for mode in ("clamp", "zero"):
        code = f"suld.b.2d.b32.{mode} {{%d0}}, [%object, {{%a0, %a1}}];"
        check(t, mode, code, handle, [[16, 0], [20, 0], [24, 0]])


@area.each(**{kind.name.lower(): kind for kind in Format})
def formatted_store(t: Probe, kind: Format) -> None:
    size, floats = (4, 1, 0), kind in (Format.HALF, Format.FLOAT)
    values = [4 * v - 2 if floats else int(v * 200) - 50 for v in noise(16)]
    for channels, vector, stored in ((4, ".v4", "%a4, %a5, %a6, %a7"), (1, "", "%a4"), (4, ".v2", "%a4, %a5")):
        made = array(t, size, WRITABLE, kind, channels)
        rows = [[x, 0, 0, 0, *values[4 * x : 4 * x + 4]] for x in range(4)]
        launch(t, f"sust.p.2d{vector}.b32.trap [%object, {{%a0, %a1}}], {{{stored}}};", surface(t, made), rows)
        contents(t, made, size, CHANNEL_BYTES[kind] * channels)


@area.each(**{name: name for name in ("1d", "2d", "3d")})
def formatted_store_out_of_range(t: Probe, name: str) -> None:
    geometry = GEOMETRIES[name]
    for mode in ("clamp", "zero"):
        made, rows = array(t, geometry.size, WRITABLE), [[row[0] // 4, *row[1:]] for row in places(name, 0.3)]
        launch(t, f"sust.p.{name}.b32.{mode} [%object, {geometry.vector}], {{%a4}};", surface(t, made), rows)
        contents(t, made, geometry.size)


def reduce(t: Probe, form: str, name: str, kind: Format) -> None:
    geometry, wide = GEOMETRIES[name], "64" in form
    made = array(t, geometry.size, WRITABLE, kind, 1 + wide)
    step = 1 if form.startswith("p") else 8 if wide else 4
    values = [int(value * 2**32) for value in noise(128, 7)]
    spots = enumerate(places(name, 0 if "trap" in form else 0.2, 64))
    rows = [[row[0] // 4 * step, *row[1:4], *values[2 * i : 2 * i + 2]] for i, row in spots]
    code = f"{PAIRS} sured.{form.format(name)} [%object, {geometry.vector}], {'%w0' if wide else '%a4'};"
    launch(t, code, surface(t, made), rows)
    contents(t, made, geometry.size, 8 if wide else 4)


@area.scenario
def reductions(t: Probe) -> None:
    forms = "add.{}.u32.trap add.{}.s32.clamp add.{}.u64.zero min.{}.u32.zero min.{}.s32.trap max.{}.u32.clamp"
    forms += " max.{}.s32.zero min.{}.s64.clamp max.{}.u64.trap and.{}.b32.zero or.{}.b32.clamp"
    for index, form in enumerate(forms.split()):
        reduce(t, f"b.{form}", ("1d", "2d", "3d")[index % 3], Format.UINT32)


@area.scenario
def reductions_by_element(t: Probe) -> None:
    for kind in (Format.UINT32, Format.INT32):
        for form in ("add.{}.b32.trap", "min.{}.b32.clamp", "max.{}.b32.zero", "max.{}.b64.zero"):
            reduce(t, f"p.{form}", "2d", kind)


@area.each(**SIZES)
def attribute(t: Probe, name: str) -> None:
    for label, geometry in GEOMETRIES.items():
        handle = surface(t, array(t, geometry.size, geometry.flags | WRITABLE))
        check(t, label, query("suq", name), handle, [[]])


@area.scenario
def written_level_is_sampled(t: Probe) -> None:
    layers = GEOMETRIES["a2d"]
    level = t.must.cuMipmappedArrayGetLevel(new("level"), mipmap(t, layers.size, layers.flags | WRITABLE, 3), 1)
    rows = [[index % 10 * 4, index % 5, 0, index % 3, float(index)] for index in range(15)]
    launch(t, f"sust.b.a2d.b32.trap [%object, {layers.vector}], {{%a4}};", surface(t, level), rows)
    centres = [[x / 4 + 0.5, y + 0.5, 0, layer] for x, y, _, layer, _ in rows]
    check(t, "texels", tex("a2d"), texture(t, of_array(level)), centres)
    contents(t, level, level_size(layers.size, layers.flags, 1))


@area.scenario
def handle_differs_by_lane(t: Probe) -> None:
    size = (4, 4, 0)
    arrays = [array(t, size, WRITABLE, Format.FLOAT, 4, texels(size, channels=4, seed=seed)) for seed in range(3)]
    handles = [surface(t, made) for made in arrays]
    rows = [[i % 4 * 16, i // 4, 0, 0, handles[i % 3], handles[i % 3] >> 32] for i in range(16)]
    code = f"mov.b64 %object, {{%a4, %a5}}; suld.b.2d.cg.v4.b32.trap {RESULT}, [%object, {{%a0, %a1}}];"
    check(t, "words", code, 0, rows)
