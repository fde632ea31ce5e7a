"""Calls cuBLAS and cuBLASLt through ctypes, with operands that are the same on every machine."""

import ctypes
import hashlib
import random
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.children import Abort, Note


@dataclass(frozen=True)
class Type:
    code: int  # cudaDataType
    format: str
    parts: int = 1
    epsilon: float = 0.0

    @property
    def size(self) -> int:
        return struct.calcsize(self.format) * self.parts

    def pack(self, values: Sequence[float]) -> bytes:
        if self is BF16:
            return b"".join(struct.pack("<f", value)[2:] for value in values)
        numbers = [int(value) for value in values] if self.format in "biq" else values
        return struct.pack(f"<{len(values)}{self.format}", *numbers)

    def unpack(self, data: bytes) -> list[float]:
        values = [value for (value,) in struct.iter_unpack("<" + self.format, data)]
        return [struct.unpack("<f", struct.pack("<I", bits << 16))[0] for bits in values] if self is BF16 else values


F32, F64, F16, BF16 = Type(0, "f", 1, 2**-23), Type(1, "d", 1, 2**-52), Type(2, "e", 1, 2**-10), Type(14, "H", 1, 2**-7)
C32, C64 = Type(4, "f", 2, 2**-23), Type(5, "d", 2, 2**-52)
I8, I32, I64 = Type(3, "b"), Type(10, "i"), Type(24, "q")


@dataclass
class Memory:
    """An operand in device or host memory."""

    type: Type
    address: int
    bytes: int
    _host: Any = None


@dataclass
class Session:
    """One scenario's view of the libraries. What it gives to `note` is its transcript."""

    cuda: ctypes.CDLL
    blas: ctypes.CDLL
    lt: ctypes.CDLL
    note: Note = lambda _: None
    handle: int = 0
    _numbers: random.Random = field(default_factory=lambda: random.Random(1))
    _allocations: list[int] = field(default_factory=list)

    def __enter__(self) -> "Session":
        self.handle = self.create("cublasCreate_v2")
        return self

    def __exit__(self, *_: object) -> None:
        self.must("cublasDestroy_v2", self.handle)
        for address in self._allocations:
            self.must("cuMemFree_v2", address)

    def invoke(self, name: str, *arguments: int | Memory) -> int:
        library = self.lt if name.startswith("cublasLt") else self.blas if name.startswith("cublas") else self.cuda
        words = (argument.address if isinstance(argument, Memory) else argument for argument in arguments)
        return int(getattr(library, name)(*map(ctypes.c_int64, words)))

    def must(self, name: str, *arguments: int | Memory) -> None:
        if status := self.invoke(name, *arguments):
            raise Abort(f"{name} returned {status}")

    def create(self, name: str, *arguments: int | Memory) -> int:
        """Calls a function whose first argument receives a handle or an address."""
        made = self.host(I64, [0])
        self.must(name, made, *arguments)
        return int(self.read(made)[0])

    def free_call(self, name: str, *arguments: int | Memory) -> None:
        """Calls `cublas` + name, and records its status."""
        self.note([name, self.invoke("cublas" + name, *arguments)])

    def call(self, name: str, *arguments: int | Memory) -> None:
        """As `free_call`, with the handle first."""
        self.free_call(name, self.handle, *arguments)

    def numbers(self, type: Type, count: int) -> list[float]:
        """Small integers, so that sums of products are exact in any order."""
        return [int(self._numbers.random() * 7) - 3 for _ in range(count * type.parts)]

    def host(self, type: Type, values: Sequence[float]) -> Memory:
        data = type.pack(values)
        buffer = ctypes.create_string_buffer(data)
        return Memory(type, ctypes.addressof(buffer), len(data), buffer)

    def device(self, type: Type, values: int | Sequence[float]) -> Memory:
        source = self.host(type, self.numbers(type, values) if isinstance(values, int) else values)
        address = self.create("cuMemAlloc_v2", source.bytes)
        self._allocations.append(address)
        self.must("cuMemcpyHtoD_v2", address, source, source.bytes)
        return Memory(type, address, source.bytes)

    def scalar(self, type: Type, value: complex, on_device: bool = False) -> Memory:
        parts = [value.real, value.imag][: type.parts]
        return self.device(type, parts) if on_device else self.host(type, parts)

    def pointers(self, matrices: Iterable[Memory]) -> Memory:
        return self.device(I64, [matrix.address for matrix in matrices])

    def read(self, memory: Memory) -> list[float]:
        if memory._host is not None:
            return memory.type.unpack(ctypes.string_at(memory.address, memory.bytes))
        copy = self.host(I8, [0] * memory.bytes)
        self.must("cuCtxSynchronize")
        self.must("cuMemcpyDtoH_v2", copy, memory, memory.bytes)
        return memory.type.unpack(ctypes.string_at(copy.address, memory.bytes))

    def exact(self, *memories: Memory) -> None:
        """Records values that must be equal, but for the sign of zero; long ones by their hash."""
        for memory in memories:
            text = " ".join(repr(value + 0) for value in self.read(memory))
            self.note(text if len(text) < 80 else hashlib.sha256(text.encode()).hexdigest()[:16])

    def close(self, *memories: Memory, roundings: int) -> None:
        """Records values that may differ by that many roundings of the largest one."""
        for memory in memories:
            values = self.read(memory)
            tolerance = roundings * memory.type.epsilon * max(map(abs, values))
            self.note({"tolerance": tolerance, "values": values})
