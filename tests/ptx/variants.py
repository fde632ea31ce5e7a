"""Launches `programs/values.ptx` until the driver has reason to compile it again.

The arguments are the PTX, the file that standard error goes to, and the names of scenarios. Every
result is checked, and the bits of those that are only approximate must never change.
"""

import ctypes
import struct
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

from launch import call

# Launches of this size make a kernel hot soonest.
BLOCKS, THREADS, HOT = 256, 1024, 32
SMALL, SUBNORMAL, STORED = 300, 5, 77
NUM_REGS, MULTIPROCESSOR_COUNT = 4, 16

ptx, log = Path(sys.argv[1]), Path(sys.argv[2])
context, module, kernel, stream, memory = c_void_p(), c_void_p(), c_void_p(), c_void_p(), c_uint64()
sines: dict[int, int] = {}


def queue(n: int, step: int, biased: bool, rows: int, together: int = 0) -> None:
    stored = memory.value + 64
    pair = ctypes.create_string_buffer(struct.pack("QHI", stored, SMALL, SUBNORMAL), 16)
    values = [memory, c_uint64(stored if biased else 0), pair, c_uint32(n), c_uint32(step)]
    arguments = (c_void_p * len(values))(*map(ctypes.addressof, values))
    if together:
        call("cuLaunchCooperativeKernel", kernel, together, rows, 1, THREADS, 1, 1, 0, stream, arguments)
    else:
        call("cuLaunchKernel", kernel, BLOCKS, rows, 1, THREADS, 1, 1, 0, stream, arguments, None)


def check(n: int, step: int, biased: bool, rows: int) -> None:
    words = (c_uint32 * 16)()
    call("cuMemcpyDtoH_v2", words, memory, c_size_t(64))
    call("cuMemsetD32_v2", memory, 0, c_size_t(16))
    row = [SMALL * n + step + STORED * biased, STORED, 0, sines.setdefault(n, words[3]), 0, 0, 0, 0]
    assert list(words) == row * rows + [0] * 8 * (2 - rows), (list(words), n, step, biased, rows)


def launch(n: int = 1, step: int = 0, biased: bool = False, rows: int = 1) -> None:
    queue(n, step, biased, rows)
    check(n, step, biased, rows)


def ask() -> None:
    registers, blocks = c_int(), c_int()
    call("cuFuncGetAttribute", byref(registers), NUM_REGS, kernel)
    call("cuOccupancyMaxActiveBlocksPerMultiprocessor", byref(blocks), kernel, THREADS, c_size_t(0))
    print(registers.value, blocks.value)


def heat() -> None:
    for step in range(HOT + 2):
        launch(step=step)


def differ() -> None:
    launch(n=2)
    launch(biased=True)
    launch(rows=2)


def drift() -> None:
    for n in range(1, 9):
        for _ in range(HOT + 1):
            launch(n)


def replay() -> None:
    graph, executable = c_void_p(), c_void_p()
    call("cuStreamBeginCapture_v2", stream, 0)
    queue(1, 0, False, 1)
    call("cuStreamEndCapture", stream, byref(graph))
    call("cuGraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
    for _ in range(HOT + 2):
        call("cuGraphLaunch", executable, stream)
        check(1, 0, False, 1)


def cooperate(each: int) -> None:
    multiprocessors = c_int()
    call("cuDeviceGetAttribute", byref(multiprocessors), MULTIPROCESSOR_COUNT, 0)
    queue(1, 0, False, 1, each * multiprocessors.value)
    check(1, 0, False, 1)


def launch_until(text: str) -> None:
    deadline = time.monotonic() + 300
    while text not in log.read_text():
        assert time.monotonic() < deadline, f"the log never said {text}"
        launch()
        time.sleep(0.005)


SCENARIOS: dict[str, Callable[[], None]] = {
    "ask": ask,
    "launch": launch,
    "heat": heat,
    "differ": differ,
    "drift": drift,
    "replay": replay,
    "one-each": lambda: cooperate(1),
    "two-each": lambda: cooperate(2),
    "await-change": lambda: launch_until("changed to"),
    "await-detached": lambda: launch_until("left to a detached worker"),
    "destroy": lambda: call("cuCtxDestroy_v2", context),
}

call("cuInit", 0)
call("cuCtxCreate_v2", byref(context), 0, 0)
call("cuStreamCreate", byref(stream), 0)
call("cuModuleLoadData", byref(module), ptx.read_bytes())
call("cuModuleGetFunction", byref(kernel), module, b"k")
call("cuMemAlloc_v2", byref(memory), c_size_t(128))
call("cuMemsetD32_v2", memory, 0, c_size_t(16))
call("cuMemsetD32_v2", c_uint64(memory.value + 64), STORED, c_size_t(1))
for name in sys.argv[3:]:
    SCENARIOS[name]()
