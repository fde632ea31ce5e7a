"""Compiles Triton kernels with one of its back ends, launches each once, and checks the result.

Usage: triton_cases.py cuda|hip GPU LIBRARY [START OF A NAME]...

Triton's own launchers need PyTorch, so this calls the driver's LIBRARY itself. A kernel is named
for its case and its tiles, as in `matmul__64x64x32_4`, where the last number counts its warps.
"""

# mypy: disable-error-code="import-not-found"

import ctypes
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton
import triton_sources as sources
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

Array = Any


@dataclass
class Case:
    kernel: Any
    # The kernel's arrays, of which it writes the one at `result`, and then its integers.
    arrays: list[Array]
    result: int
    sizes: list[int]
    expected: Array
    # The error allowed, as a share of the largest expected value.
    tolerance: float
    # What an autotuner would try: the constants, the warps and the grid.
    tunings: list[tuple[list[int], int, tuple[int, int]]]


def normal(dtype: type, *shapes: tuple[int, ...]) -> list[Array]:
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32).astype(dtype) for shape in shapes]


def softmax_of(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def matmul() -> Case:
    m, n, k = 1024, 2048, 1024
    a, b = normal(np.float16, (m, k), (k, n))
    tiles = [([64, 64, 32], 4), ([128, 64, 32], 4), ([128, 128, 32], 8)]
    tunings = [(tile, warps, (m // tile[0], n // tile[1])) for tile, warps in tiles]
    expected = a.astype(np.float32) @ b.astype(np.float32)
    return Case(sources.product, [a, b, np.zeros((m, n), np.float16)], 2, [m, n, k], expected, 2**-9, tunings)


def softmax() -> Case:
    rows, width = 2048, 2000
    [x] = normal(np.float32, (rows, width))
    tunings = [([2048], warps, (rows // 4, 1)) for warps in (4, 8)]
    return Case(sources.softmax_rows, [x, np.zeros_like(x)], 1, [rows, width], softmax_of(x), 1e-5, tunings)


def layer_norm() -> Case:
    rows, width = 4096, 768
    x, gain, bias = normal(np.float32, (rows, width), (width,), (width,))
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias
    tunings = [([1024], warps, (rows, 1)) for warps in (4, 8)]
    return Case(sources.norm_forward, [x, gain, bias, np.zeros_like(x)], 3, [width], expected, 1e-5, tunings)


def attention() -> Case:
    heads, length, head = shape = 16, 1024, 64
    inputs = normal(np.float16, shape, shape, shape)
    q, k, v = (it.astype(np.float32) for it in inputs)
    scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(1, 2) * head**-0.5, -np.inf)
    arrays = [*inputs, np.zeros(shape, np.float16), np.zeros((heads, length), np.float32)]
    tunings = [([True, tile, head], warps, (length // tile, heads)) for tile, warps in [(64, 4), (128, 8)]]
    return Case(sources.attend, arrays, 3, [length], softmax_of(scores) @ v, 2**-9, tunings)


class Gpu:
    """CUDA's driver API, or the same calls in HIP."""

    def __init__(self, backend: str, chip: str, library: str) -> None:
        self.is_cuda = backend == "cuda"
        self.target = GPUTarget(backend, 86 if self.is_cuda else chip, 32)
        self.library = ctypes.CDLL(library)
        self.call("cuInit", "hipInit", 0)
        if self.is_cuda:
            self.call("cuCtxSetCurrent", "", self.make("cuDevicePrimaryCtxRetain", "", 0))

    def call(self, cuda: str, hip: str, *arguments: object) -> None:
        name = cuda if self.is_cuda else hip
        if status := getattr(self.library, name)(*arguments):
            sys.exit(f"{name} failed with {status}")

    def make(self, cuda: str, hip: str, *arguments: object) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(cuda, hip, ctypes.byref(made), *arguments)
        return made

    def upload(self, array: Array) -> ctypes.c_void_p:
        size = ctypes.c_size_t(array.nbytes)
        pointer = self.make("cuMemAlloc_v2", "hipMalloc", size)
        self.call("cuMemcpyHtoD_v2", "hipMemcpyHtoD", pointer, array.ctypes, size)
        return pointer

    def compile(self, case: Case, name: str, constants: list[int], warps: int) -> Any:
        """Tells Triton what its launcher would: all is a multiple of 16, and AMD's arrays are below 2 GB."""
        kernel, hints = triton.jit(case.kernel.fn, repr=lambda _: name), make_backend(self.target).parse_attr
        types = [f"*fp{array.itemsize * 8}" for array in case.arrays] + ["i32"] * len(case.sizes)
        attributes = {(at,): hints("DS" if ty[0] == "*" else "D") for at, ty in enumerate(types)}
        signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
        values = dict(zip(kernel.arg_names[len(types) :], constants, strict=True))
        return triton.compile(ASTSource(kernel, signature, values, attributes), self.target, {"num_warps": warps})

    def launch(self, case: Case, compiled: Any, grid: tuple[int, int]) -> Array:
        """Each launch has memory of its own, so that none finds the last one's data in a cache."""
        module, about = self.make("cuModuleLoadData", "hipModuleLoadData", compiled.kernel), compiled.metadata
        function = self.make("cuModuleGetFunction", "hipModuleGetFunction", module, about.name.encode())
        if self.is_cuda:
            max_dynamic_shared_size = 8
            self.call("cuFuncSetAttribute", "", function, max_dynamic_shared_size, about.shared)
        pointers = [self.upload(array) for array in case.arrays]
        # Triton adds two pointers to scratch memory, which these kernels do not use.
        values = [*pointers, *map(ctypes.c_int, case.sizes), ctypes.c_void_p(), ctypes.c_void_p()]
        arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (*grid, 1, about.num_warps * 32, 1, 1, about.shared)
        self.call("cuLaunchKernel", "hipModuleLaunchKernel", function, *shape, None, arguments, None)
        result = np.empty_like(case.arrays[case.result])
        size = ctypes.c_size_t(result.nbytes)
        self.call("cuMemcpyDtoH_v2", "hipMemcpyDtoH", result.ctypes, pointers[case.result], size)
        return result


def main() -> None:
    gpu, wanted = Gpu(*sys.argv[1:4]), sys.argv[4:] or [""]
    for make in (matmul, softmax, layer_norm, attention):
        if not any(make.__name__.startswith(part.split("__")[0]) for part in wanted):
            continue
        case = make()
        for constants, warps, grid in case.tunings:
            name = f"{make.__name__}__{'x'.join(str(it) for it in constants if it is not True)}_{warps}"
            if any(name.startswith(part) for part in wanted):
                result = gpu.launch(case, gpu.compile(case, name, constants, warps), grid)
                error = np.abs(result - case.expected).max() / np.abs(case.expected).max()
                if not error <= case.tolerance:
                    sys.exit(f"{name} is wrong by {error} of its largest value")


if __name__ == "__main__":
    main()
