"""Makes arrays and textures, and runs one PTX instruction on many operands."""

import random
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from driver.api import (
    Address,
    Array3D,
    ArrayFlag,
    Copy3D,
    Format,
    Mem,
    Resource,
    ResourceDesc,
    Struct,
    TexFlag,
    TextureDesc,
    fields,
)
from driver.probe import Probe, Ref, blob, new, params

Size = tuple[int, int, int]
Row = Sequence[int | float]

NORMALIZED = TexFlag.NORMALIZED_COORDINATES
SRGB, EXACT_TRILINEAR, SEAMLESS = 0x10, 0x20, 0x40
CHANNEL_BYTES = {
    Format.UINT8: 1,
    Format.INT8: 1,
    Format.UINT16: 2,
    Format.INT16: 2,
    Format.HALF: 2,
    Format.UINT32: 4,
    Format.INT32: 4,
    Format.FLOAT: 4,
}
# A filter weight has 8 fractional bits, so two GPUs may disagree by this much on each filtered axis.
# Texels lie between 0 and 1, so that also bounds what the axis adds to the error of the result.
WEIGHT = 1 / 256


class View(Struct):
    """CUDA_RESOURCE_VIEW_DESC"""

    _fields_ = fields(
        "format:u32 width height depth firstLevel:u32 lastLevel:u32 firstLayer:u32 lastLayer:u32 reserved:64"
    )


@dataclass(frozen=True)
class Geometry:
    """An array's size and flags, its number of filtered axes, and how PTX writes its coordinates."""

    size: Size
    flags: int
    axes: int
    vector: str

    @property
    def cube(self) -> bool:
        return bool(self.flags & ArrayFlag.CUBEMAP)

    @property
    def layers(self) -> int:
        return self.size[2] // (6 if self.cube else 1) if self.flags & ArrayFlag.LAYERED else 0


# A row of operands starts with x, y, z and the layer.
GEOMETRIES = {
    "1d": Geometry((21, 0, 0), 0, 1, "{%a0}"),
    "2d": Geometry((21, 10, 0), 0, 2, "{%a0, %a1}"),
    "3d": Geometry((19, 10, 9), 0, 3, "{%a0, %a1, %a2, %a2}"),
    "a1d": Geometry((21, 0, 3), ArrayFlag.LAYERED, 1, "{%a3, %a0}"),
    "a2d": Geometry((21, 10, 3), ArrayFlag.LAYERED, 2, "{%a3, %a0, %a1, %a1}"),
    "cube": Geometry((8, 8, 6), ArrayFlag.CUBEMAP, 2, "{%a0, %a1, %a2, %a2}"),
    "acube": Geometry((8, 8, 12), ArrayFlag.CUBEMAP | ArrayFlag.LAYERED, 2, "{%a3, %a0, %a1, %a2}"),
}
RESULT = "{%d0, %d1, %d2, %d3}"


def noise(count: int, seed: int = 0) -> list[float]:
    """Numbers between 0 and 1, the same on every Python."""
    source = random.Random(seed)
    return [source.random() for _ in range(count)]


def texels(size: Size, kind: int = Format.FLOAT, channels: int = 1, seed: int = 0) -> bytes:
    count = size[0] * max(size[1], 1) * max(size[2], 1) * channels
    if kind in (Format.FLOAT, Format.HALF):
        return struct.pack(f"{count}{'f' if kind == Format.FLOAT else 'e'}", *noise(count, seed))
    return bytes(int(value * 256) for value in noise(count * CHANNEL_BYTES[Format(kind)], seed))


def box(size: Size, length: int, side: str) -> dict[str, int]:
    """The fields of a copy of a whole array, with `side` packed in host memory."""
    rows, slices = max(size[1], 1), max(size[2], 1)
    row = length // rows // slices
    host = {f"{side}MemoryType": Mem.HOST, f"{side}Pitch": row, f"{side}Height": rows}
    return host | {"WidthInBytes": row, "Height": rows, "Depth": slices}


def upload(t: Probe, made: Ref, size: Size, data: bytes) -> None:
    ends = {"srcHost": blob(data, "data"), "dstMemoryType": Mem.ARRAY, "dstArray": made}
    t.must.cuMemcpy3D(Copy3D(**ends, **box(size, len(data), "src")))


def download(t: Probe, made: Ref, size: Size, length: int) -> Ref:
    host = t.pageable(length)
    t.must.cuMemcpy3D(Copy3D(srcMemoryType=Mem.ARRAY, srcArray=made, dstHost=host, **box(size, length, "dst")))
    return host


def shape(size: Size, flags: int = 0, kind: int = Format.FLOAT, channels: int = 1) -> Array3D:
    return Array3D(Width=size[0], Height=size[1], Depth=size[2], Format=kind, NumChannels=channels, Flags=flags)


def array(t: Probe, size: Size, flags: int = 0, kind: int = Format.FLOAT, channels: int = 1, data: bytes = b"") -> Ref:
    made: Ref = t.must.cuArray3DCreate(new("array"), shape(size, flags, kind, channels))
    upload(t, made, size, data or texels(size, kind, channels))
    return made


def level_size(size: Size, flags: int, level: int) -> Size:
    width, height, depth = (length and max(length >> level, 1) for length in size)
    return width, height, size[2] if flags & (ArrayFlag.LAYERED | ArrayFlag.CUBEMAP) else depth


def mipmap(t: Probe, size: Size, flags: int, levels: int) -> Ref:
    made: Ref = t.must.cuMipmappedArrayCreate(new("mipmap"), shape(size, flags), levels)
    for level in range(levels):
        shrunk = level_size(size, flags, level)
        upload(t, t.must.cuMipmappedArrayGetLevel(new("level"), made, level), shrunk, texels(shrunk, seed=level))
    return made


def of_array(made: Ref) -> ResourceDesc:
    return ResourceDesc(resType=Resource.ARRAY, handle=made)


def of_mipmap(made: Ref) -> ResourceDesc:
    return ResourceDesc(resType=Resource.MIPMAPPED_ARRAY, handle=made)


def of_linear(memory: Ref, length: int, kind: int = Format.FLOAT, channels: int = 1) -> ResourceDesc:
    return ResourceDesc(resType=Resource.LINEAR, handle=memory, format=kind, numChannels=channels, width=length)


def of_pitched(
    memory: Ref, width: int, height: int, pitch: int, kind: int = Format.FLOAT, channels: int = 1
) -> ResourceDesc:
    layout = {"width": width, "height": height, "pitchInBytes": pitch}
    return ResourceDesc(resType=Resource.PITCH2D, handle=memory, format=kind, numChannels=channels, **layout)


def texture(
    t: Probe, resource: ResourceDesc, edge: Address = Address.CLAMP, view: View | None = None, **sampling: float
) -> Ref:
    edges: dict[str, float] = {"addressX": edge, "addressY": edge, "addressZ": edge}
    made: Ref = t.must.cuTexObjectCreate(new("texture"), resource, TextureDesc(**edges | sampling), view)
    return made


def points(geometry: Geometry, normalized: bool, reach: float = 0.0, count: int = 32) -> list[list[int | float]]:
    """Coordinates over the array and `reach` times its size around it; layers go one past the last."""
    rows = []
    for index in range(count):
        place = [2 * v - 1 if geometry.cube else v * (1 + 2 * reach) - reach for v in noise(3, 100 + index)]
        scales = [1 if normalized or geometry.cube else max(length, 1) for length in geometry.size]
        row: list[int | float] = [v * scale for v, scale in zip(place, scales, strict=True)]
        rows.append([*row, index % (geometry.layers + 1)])
    return rows


def source(body: str, before: str = "") -> str:
    """k(out, in, object): each thread loads %a0 to %a15, runs `body` on %object, and stores %d0 to %d3."""
    loads = "".join(f"ld.global.b32 %a{index}, [%in+{4 * index}];\n" for index in range(16))
    return f""".version 8.1
.target sm_75
.address_size 64
{before}
.visible .entry k(.param .u64 out, .param .u64 in, .param .u64 object)
{{
.reg .b32 %a<16>, %d<4>, %thread; .reg .b16 %h<4>; .reg .b64 %out, %in, %object, %w<2>; .reg .pred %p;
ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; ld.param.u64 %object, [object];
mov.u32 %thread, %tid.x; mad.wide.u32 %out, %thread, 16, %out; mad.wide.u32 %in, %thread, 64, %in;
{loads}mov.b32 %d0, 0; mov.b32 %d1, 0; mov.b32 %d2, 0; mov.b32 %d3, 0;
{body}
st.global.v4.b32 [%out], {RESULT};
ret;
}}
"""


_kernels: dict[str, Ref] = {}
_buffers: list[Ref] = []


def reset(t: Probe) -> None:
    """Gives the next case a fresh context, in which no kernel has been compiled to sample in software."""
    t.invoke("cuDevicePrimaryCtxReset", 0)
    _kernels.clear()
    _buffers.clear()


def launch(t: Probe, code: str | Ref, handle: int, rows: Sequence[Row]) -> Ref:
    """Starts a thread for each row of operands. `code` is a kernel, or the body of one."""
    if isinstance(code, str):
        if code not in _kernels:
            _kernels[code] = t.kernel(source(code))
        code = _kernels[code]
    if not _buffers:
        _buffers.extend(t.must.cuMemAlloc(new(name, 65536), 65536) for name in ("out", "in"))
    out, operands = _buffers
    data = b"".join(b"".join(map(word, row)).ljust(64, b"\0") for row in rows)
    t.must.cuMemcpyHtoD(operands, data, len(data))
    t.must.cuLaunchKernel(code, 1, 1, 1, len(rows), 1, 1, 0, None, params(out, operands, handle), None)
    return out


def word(value: int | float) -> bytes:
    return struct.pack("f", value) if isinstance(value, float) else struct.pack("I", value & 0xFFFFFFFF)


def check(t: Probe, what: str, code: str | Ref, handle: int, rows: Sequence[Row], tolerance: float = 0) -> None:
    """Records the four words that `code` gives for each row."""
    data = t.read(launch(t, code, handle, rows), 16 * len(rows))
    words = " ".join(f"{value:08x}" for (value,) in struct.iter_unpack("I", data))
    t.note(f"{what} within {tolerance:.6f}" if tolerance else what, words)


def tex(geometry: str, types: str = "f32.f32", mode: str = "", more: str = "") -> str:
    return f"tex{mode}.{geometry}.v4.{types} {RESULT}, [%object, {GEOMETRIES[geometry].vector}]{more};"


def tuple_from(first: int, axes: int) -> str:
    """A vector operand with one register for each axis; three are padded to four."""
    return "{" + ", ".join(f"%a{first + min(axis, 2)}" for axis in range(axes + (axes == 3))) + "}"
