"""Runs cases through the driver API in child processes, so that a crash or a hang fails one case."""

import ctypes
import multiprocessing
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from cases import GUARD, POISON, Case, Results, initial

CU_JIT_OPTIMIZATION_LEVEL = 7


class DriverError(Exception):
    """A driver call did not return CUDA_SUCCESS."""


class Driver:
    def __init__(self, path: str, jit_level: int | None) -> None:
        self.lib, self.jit_level = ctypes.CDLL(path), jit_level
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.lib, name)(*arguments):
            raise DriverError(f"{name} returned {status}")

    def load(self, ptx: str) -> ctypes.c_void_p:
        module = ctypes.c_void_p()
        if self.jit_level is None:
            self.call("cuModuleLoadData", ctypes.byref(module), ptx.encode())
        else:
            keys = (ctypes.c_int * 1)(CU_JIT_OPTIMIZATION_LEVEL)
            values = (ctypes.c_void_p * 1)(self.jit_level)
            self.call("cuModuleLoadDataEx", ctypes.byref(module), ptx.encode(), 1, keys, values)
        return module

    def upload(self, data: bytes) -> ctypes.c_uint64:
        pointer, size = ctypes.c_uint64(), ctypes.c_size_t(len(data))
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), size)
        self.call("cuMemcpyHtoD_v2", pointer, data, size)
        return pointer

    def download(self, pointer: object, size: int) -> bytes:
        """Copies a buffer back, and frees it."""
        host = ctypes.create_string_buffer(POISON * size, size)
        self.call("cuMemcpyDtoH_v2", host, pointer, ctypes.c_size_t(size))
        self.call("cuMemFree_v2", pointer)
        return host.raw

    def run(self, case: Case) -> Results:
        module, function = self.load(case["ptx"]), ctypes.c_void_p()
        self.call("cuModuleGetFunction", ctypes.byref(function), module, case["entry"].encode())
        inputs = [(argument["kind"] == "value", initial(argument)) for argument in case["args"]]
        values = [
            ctypes.create_string_buffer(data, len(data)) if by_value else self.upload(data + GUARD)
            for by_value, data in inputs
        ]
        parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (*case["grid"], *case["block"], case["shared"])
        self.call("cuLaunchKernel", function, *shape, None, parameters, None)
        self.call("cuCtxSynchronize")
        results = [
            b"" if by_value else self.download(value, len(data) + len(GUARD))
            for (by_value, data), value in zip(inputs, values, strict=True)
        ]
        self.call("cuModuleUnload", module)
        return results

    def is_healthy(self) -> bool:
        """Whether the context survived a failure: an error inside a kernel is sticky."""
        return bool(self.lib.cuCtxSynchronize() == 0)


def serve(pipe: Connection, path: str, jit_level: int | None) -> None:
    """Answers each case with its results or an error, and whether it can take another."""
    driver = None
    with suppress(EOFError, KeyboardInterrupt):
        while case := pipe.recv():
            try:
                driver = driver or Driver(path, jit_level)
                pipe.send((driver.run(case), True))
            except (DriverError, OSError, AttributeError) as error:
                pipe.send((str(error), driver is not None and driver.is_healthy()))


class Worker:
    def __init__(self, path: str, jit_level: int | None) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, path, jit_level), daemon=True)
        self.process.start()
        theirs.close()
        self.case: Case = {}
        self.deadline = 0.0

    def begin(self, case: Case, timeout: float) -> None:
        self.case, self.deadline = case, time.monotonic() + timeout
        # If it has died, `answer` says so.
        with suppress(OSError):
            self.pipe.send(case)

    def answer(self) -> tuple[Results | str, bool]:
        if not self.pipe.poll():
            return "no result in the time allowed", False
        try:
            results, reusable = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(10)
            return f"the process died (exit code {self.process.exitcode})", False
        return results, reusable

    def dismiss(self) -> None:
        """Lets it exit by itself, which is when the emulator saves its statistics."""
        self.pipe.close()
        self.process.join(30)

    def stop(self) -> None:
        self.process.kill()
        self.process.join(10)
        self.pipe.close()


def execute(
    cases: list[Case], path: str, jit_level: int | None, jobs: int, timeout: float
) -> Iterator[tuple[Case, Results | str]]:
    """Yields each case with its results, or with the reason why it has none."""
    waiting = deque(cases)
    idle: list[Worker] = []
    busy: list[Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(idle.pop() if idle else Worker(path, jit_level))
                busy[-1].begin(waiting.popleft(), timeout)
            patience = min(worker.deadline for worker in busy) - time.monotonic()
            ready = wait([worker.pipe for worker in busy], max(0, patience))
            now = time.monotonic()
            for worker in [w for w in busy if w.pipe in ready or w.deadline <= now]:
                results, reusable = worker.answer()
                busy.remove(worker)
                if reusable:
                    idle.append(worker)
                else:
                    worker.stop()
                yield worker.case, results
    finally:
        for worker in idle:
            worker.dismiss()
        for worker in idle + busy:
            worker.stop()
