"""Calls the libraries as programs do. The argument names a function."""

import ctypes
import itertools
import operator
import os
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p, create_string_buffer
from pathlib import Path

NAN = float("nan")


def ok(status):
    assert status == 0, status


def answer(function, kind, *arguments):
    """Calls a function whose last argument receives the answer."""
    value = kind()
    ok(function(*arguments, byref(value)))
    return list(value) if isinstance(value, ctypes.Array) else value.value


def nvml():
    lib, count = CDLL("libnvidia-ml.so.1"), c_uint()
    assert lib.nvmlDeviceGetCount_v2(byref(count)) == 1
    ok(lib.nvmlInit_v2())
    assert answer(lib.nvmlDeviceGetCount_v2, c_uint) == 2
    gpus = [c_void_p(answer(lib.nvmlDeviceGetHandleByIndex_v2, c_void_p, index)) for index in range(2)]
    assert lib.nvmlDeviceGetHandleByIndex_v2(2, byref(c_void_p())) == 2

    def text(function, gpu):
        buffer = create_string_buffer(96)
        ok(function(gpu, buffer, 96))
        return buffer.value

    assert [text(lib.nvmlDeviceGetName, gpu) for gpu in gpus] == [b"AMD Radeon RX 7900 XTX", b"AMD Radeon Graphics"]
    assert lib.nvmlDeviceGetName(gpus[0], create_string_buffer(4), 4) == 7
    assert lib.nvmlDeviceGetName(c_void_p(99), create_string_buffer(96), 96) == 2

    for gpu, address in zip(gpus, ["0000:04:00.0", "0000:03:00.0"], strict=True):
        assert answer(lib.nvmlDeviceGetHandleByPciBusId_v2, c_void_p, address.encode()) == gpu.value
        assert answer(lib.nvmlDeviceGetHandleByUUID, c_void_p, text(lib.nvmlDeviceGetUUID, gpu)) == gpu.value
        pci = bytes(answer(lib.nvmlDeviceGetPciInfo_v3, ctypes.c_ubyte * 68, gpu))
        assert pci[36:].rstrip(b"\0").decode() == "0000" + address

        folder = Path("/sys/bus/pci/devices", address)
        (monitor,) = (folder / "hwmon").iterdir()
        busy = [int((folder / file).read_text()) for file in ["gpu_busy_percent", "mem_busy_percent"]]
        assert answer(lib.nvmlDeviceGetUtilizationRates, c_uint * 2, gpu) == busy
        for function, arguments, file, unit in [
            (lib.nvmlDeviceGetTemperature, [0], "temp1_input", 1000),
            (lib.nvmlDeviceGetPowerUsage, [], "power1_average", 1000),
            (lib.nvmlDeviceGetEnforcedPowerLimit, [], "power1_cap", 1000),
            (lib.nvmlDeviceGetClockInfo, [1], "freq1_input", 10**6),
            (lib.nvmlDeviceGetClockInfo, [2], "freq2_input", 10**6),
        ]:
            assert answer(function, c_uint, gpu, *arguments) == int((monitor / file).read_text()) // unit > 0
    assert "libamdhip64" not in Path("/proc/self/maps").read_text()

    cuda, uuid = start_cuda(), create_string_buffer(16)
    ok(cuda.cuDeviceGetUuid_v2(uuid, 0))
    assert text(lib.nvmlDeviceGetUUID, gpus[0]).decode().replace("-", "") == "GPU" + uuid.raw.hex()
    total, free, used = answer(lib.nvmlDeviceGetMemoryInfo, c_uint64 * 3, gpus[0])
    assert total == free + used == 24 << 30
    ok(cuda.cuMemAlloc_v2(byref(c_uint64()), c_size_t(1 << 30)))
    assert answer(lib.nvmlDeviceGetMemoryInfo, c_uint64 * 3, gpus[0])[2] >= used + (1 << 30)

    ok(lib.nvmlShutdown())
    assert lib.nvmlShutdown() == lib.nvmlDeviceGetCount_v2(byref(count)) == 1


def nvml_beside_integrated():
    lib, uuid = CDLL("libnvidia-ml.so.1"), create_string_buffer(96)

    def count(visible=None):
        if visible is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = visible
        ok(lib.nvmlInit_v2())
        return answer(lib.nvmlDeviceGetCount_v2, c_uint)

    assert count() == 2
    assert lib.nvmlDeviceGetHandleByIndex_v2(2, byref(c_void_p())) == 2
    assert [count(visible) for visible in ["", "1", "0,-1,2", "3,2", "2,0", "2"]] == [2, 2, 2, 2, 3, 3]
    ok(lib.nvmlDeviceGetUUID(c_void_p(answer(lib.nvmlDeviceGetHandleByIndex_v2, c_void_p, 2)), uuid, 96))
    assert [count("0"), count(uuid.value.decode()[:12])] == [2, 3]

    cuda, integrated = start_cuda(), c_int()
    assert answer(cuda.cuDeviceGetCount, c_int) == 1
    ok(cuda.cuDeviceGetAttribute(byref(integrated), 18, 0))
    assert integrated.value == 1


def nvml_without_gpu():
    assert CDLL("libnvidia-ml.so.1").nvmlInit_v2() == 9


def start_cuda():
    cuda, context = CDLL("libcuda.so.1"), c_void_p()
    ok(cuda.cuInit(0))
    ok(cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
    ok(cuda.cuCtxSetCurrent(context))
    return cuda


def nvrtc():
    lib, program = CDLL("libnvrtc.so.12"), c_void_p()
    source = b'extern "C" __global__ void square(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }'
    ok(lib.nvrtcCreateProgram(byref(program), source, b"square.cu", 0, None, None))
    ok(lib.nvrtcCompileProgram(program, 1, (c_char_p * 1)(b"--gpu-architecture=sm_86")))
    image = create_string_buffer(answer(lib.nvrtcGetCUBINSize, c_size_t, program))
    ok(lib.nvrtcGetCUBIN(program, image))
    assert b".target sm_86" in image.value

    cuda, module, kernel, out = start_cuda(), c_void_p(), c_void_p(), c_uint64()
    ok(cuda.cuModuleLoadData(byref(module), image))
    ok(cuda.cuModuleGetFunction(byref(kernel), module, b"square"))
    ok(cuda.cuMemAlloc_v2(byref(out), c_size_t(16)))
    ok(cuda.cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, None, (c_void_p * 1)(ctypes.addressof(out)), None))
    squares = (c_int * 4)()
    ok(cuda.cuMemcpyDtoH_v2(squares, out, c_size_t(16)))
    assert list(squares) == [0, 1, 4, 9]


def products():
    sys.path.insert(0, str(Path(__file__).parents[1] / "conformance/blas"))
    from harness import BF16, F16, F32, Memory, Session

    def multiply(s, kind, result, transa, transb, m, n, k, alpha, beta):
        def matrix(kind, rows, columns, transposed):
            """A misaligned matrix with NaNs around it: its rows, its leading dimension, its memory."""
            values = [[value % 3 - 1 for value in s.numbers(kind, columns)] for _ in range(rows)]
            lines = values if transposed else list(zip(*values, strict=True))
            memory = s.device(kind, [NAN] + [value for line in lines for value in (*line, NAN)])
            return values, len(lines[0]) + 1, Memory(kind, memory.address + kind.size, memory.bytes - kind.size)

        (a, lda, at_a), (b, ldb, at_b) = matrix(kind, m, k, transa), matrix(kind, k, n, transb)
        c, ldc, at_c = matrix(result, m, n, False)
        factors = s.scalar(F32, alpha), at_a, kind.code, lda, at_b, kind.code, ldb, s.scalar(F32, beta)
        s.must("cublasGemmEx", s.handle, transa, transb, m, n, k, *factors, at_c, result.code, ldc, 68, -1)
        d = s.read(at_c)
        assert all(value != value for value in d[m::ldc]), "wrote outside C"

        # Freivalds's test, with a vector that has no zero.
        def times(rows, vector):
            return [sum(map(operator.mul, row, vector)) for row in rows]

        x = [1 + 7919 * column % 1009 for column in range(n)]
        expected = [alpha * p + beta * q for p, q in zip(times(a, times(b, x)), times(c, x), strict=True)]
        assert times([d[row::ldc] for row in range(m)], x) == expected, (kind, result, transa, transb, m, n, k)

    types = [(F32, F32), (F16, F16), (BF16, F32)]
    shapes = [(261, 133, 75, 2, -1), (64, 45, 64, 1, 0), (67, 9, 3, 1, 1)]
    with Session(start_cuda(), CDLL("libcublas.so.12"), CDLL("libcublasLt.so.12")) as s:
        for pair, transa, transb, shape in itertools.product(types, [0, 1], [0, 1], shapes):
            multiply(s, *pair, transa, transb, *shape)


def missing_functions():
    dnn = CDLL("libcudnn.so.9")
    assert dnn.cudnnGetVersion() == 91002
    for _ in range(2):
        assert CDLL("libcublas.so.12").cublasStbmv_v2() == 15
        assert CDLL("libcublasLt.so.13").cublasLtMatrixTransform() == 15
        assert dnn.cudnnCreate(byref(c_void_p())) == 3000


globals()[sys.argv[1]]()
