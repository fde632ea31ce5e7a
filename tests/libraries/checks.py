"""Calls the libraries as programs do. The argument names a function."""

import ctypes
import itertools
import operator
import os
import resource
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p, create_string_buffer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
from blas.scenarios import lt_calls, lt_integers
from blas.session import COMPUTE_32I, Session, T
from convolution import legacy
from convolution.shapes import SHAPES, Y, operand
from cudnn.scenarios import rnn
from cudnn.scenarios.kit import vary
from cudnn.session import NCHW, NHWC, Tensor, packed_strides
from cudnn.session import Session as Dnn
from harness.operands import BF16, F16, F32, I8, I32, I64, Memory
from harness.rounding import Sums

NAN = float("nan")
NOT_SUPPORTED, LAUNCH_FAILED = 801, 719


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


def nvml_readings():
    """On a card and an integrated GPU. The statuses are those of an H200, which has no fan and no NVLink."""
    lib = CDLL("libnvidia-ml.so.1")
    invalid, unsupported, not_found, wrong_version = 2, 3, 6, 25
    ok(lib.nvmlInit_v2())
    card, integrated = [c_void_p(answer(lib.nvmlDeviceGetHandleByIndex_v2, c_void_p, index)) for index in range(2)]
    number, words, text = c_uint(), (c_uint64 * 3)(7, 7, 7), create_string_buffer(200)

    assert [answer(lib.nvmlDeviceGetNumFans, c_uint, gpu) for gpu in (card, integrated)] == [1, 0]
    assert answer(lib.nvmlDeviceGetFanSpeed_v2, c_uint, card, 0) == 25
    assert lib.nvmlDeviceGetFanSpeed(integrated, byref(number)) == unsupported
    for gpu, fan in [(card, 1), (integrated, 0)]:
        assert lib.nvmlDeviceGetFanSpeed_v2(gpu, fan, byref(number)) == invalid
    assert lib.nvmlDeviceGetMaxClockInfo(card, 4, byref(number)) == invalid

    temperature = (c_uint * 3)(1 << 24 | 12, 0, 0)
    ok(lib.nvmlDeviceGetTemperatureV(card, temperature))
    assert temperature[2] == answer(lib.nvmlDeviceGetTemperature, c_uint, card, 0)
    assert lib.nvmlDeviceGetTemperatureV(card, (c_uint * 3)(1 << 24 | 12, 1, 0)) == invalid
    assert lib.nvmlDeviceGetTemperatureV(card, (c_uint * 3)()) == wrong_version

    ok(lib.nvmlDeviceGetCpuAffinity(card, 2, words))
    assert list(words) == [2**64 - 1, 0, 7]
    ok(lib.nvmlDeviceGetMemoryAffinity(card, 3, words, 0))
    assert list(words) == [1, 0, 0]
    assert lib.nvmlDeviceGetCpuAffinity(card, 0, words) == invalid
    assert [lib.nvmlDeviceGetCpuAffinityWithinScope(card, 1, words, scope) for scope in range(3)] == [0, 0, invalid]

    assert lib.nvmlDeviceGetNvLinkState(card, 0, byref(number)) == unsupported
    assert lib.nvmlDeviceGetNvLinkCapability(card, 0, 0, byref(number)) == unsupported
    peers = [(card, card, 0), (card, integrated, 2), (card, integrated, 0)]
    assert [answer(lib.nvmlDeviceGetP2PStatus, c_uint, *peer) for peer in peers] == [5, 5, 6]
    fields = (c_uint * 10 * 3)((82,), (91,), (1,))
    ok(lib.nvmlDeviceGetFieldValues(card, 3, fields))
    assert [field[7:9] for field in fields] == [[0, 51], [0, 0], [unsupported, 0]]

    for room, name in [(200, sys.orig_argv[0][:199]), (4, sys.orig_argv[0][:3])]:
        ok(lib.nvmlSystemGetProcessName(os.getpid(), text, room))
        assert text.value.decode() == name
    assert lib.nvmlSystemGetProcessName(os.getpid(), text, 0) == invalid
    assert lib.nvmlSystemGetProcessName(2**30, text, 200) == not_found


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
    assert [count("0"), count(uuid.value.decode())] == [2, 3]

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


def session():
    return Session(start_cuda(), CDLL("libcublas.so.12"), CDLL("libcublasLt.so.12"))


def products():
    def multiply(s, kind, result, transa, transb, m, n, k, alpha, beta):
        def matrix(kind, rows, columns, transposed):
            """A misaligned matrix with NaNs around it: its rows, its leading dimension, its memory."""
            values = [[value % 3 - 1 for value in s.numbers(kind, columns)] for _ in range(rows)]
            lines = values if transposed else list(zip(*values, strict=True))
            memory = s.device(kind, [NAN] + [value for line in lines for value in (*line, NAN)])
            return values, len(lines[0]) + 1, Memory(kind, memory.address + kind.size, memory.bytes - kind.size)

        (a, lda, at_a), (b, ldb, at_b) = matrix(kind, m, k, transa), matrix(kind, k, n, transb)
        c, ldc, at_c = matrix(result, m, n, False)
        arguments = s.scalar(F32, alpha), at_a, kind.code, lda, at_b, kind.code, ldb, s.scalar(F32, beta)
        s.must("cublasGemmEx", s.handle, transa, transb, m, n, k, *arguments, at_c, result.code, ldc, 68, -1)
        d = s.settled(at_c, kind, Sums(k, alpha, largest=1))
        assert all(value != value for value in d[m::ldc]), "wrote outside C"

        # Freivalds's test, with a vector that has no zero.
        def times(rows, vector):
            return [sum(map(operator.mul, row, vector)) for row in rows]

        x = [1 + 7919 * column % 1009 for column in range(n)]
        expected = [alpha * p + beta * q for p, q in zip(times(a, times(b, x)), times(c, x), strict=True)]
        assert times([d[row::ldc] for row in range(m)], x) == expected, (kind, result, transa, transb, m, n, k)

    types = [(F32, F32), (F16, F16), (BF16, F32)]
    shapes = [(261, 133, 75, 2, -1), (64, 45, 64, 1, 0), (67, 9, 3, 1, 1), (35, 6, 549, 1, 1)]
    with session() as s:
        for pair, transa, transb, shape in itertools.product(types, [0, 1], [0, 1], shapes):
            multiply(s, *pair, transa, transb, *shape)


def pedantic_products():
    """Each way of asking for standard arithmetic gives exact sums, where the default does not."""
    m, n, k, compute_32f, compute_32f_pedantic, pedantic_math = 64, 40, 48, 68, 69, 2

    def gemm(s, compute, kind):
        a, b, c = s.device(kind, m * k), s.device(kind, k * n), s.device(F32, m * n)
        arguments = s.scalar(F32, 1), a, kind.code, m, b, kind.code, k, s.scalar(F32, 0)
        s.must("cublasGemmEx", s.handle, 0, 0, m, n, k, *arguments, c, F32.code, m, compute, -1)
        return s.read(c)

    def lt(s, compute, kind):
        a, b, c = (lt_calls.matrix(s, *it) for it in [(kind, m, k), (kind, k, n), (F32, m, n)])
        lt_calls.matmul(s, compute, s.scalar(F32, 1), s.scalar(F32, 0), [a, b, c, c], {})
        return s.read(c.memory)

    def are_whole(values):
        return all(value.is_integer() for value in values)

    with session() as s:
        for multiply, kind in itertools.product([gemm, lt], [F16, BF16]):
            assert not are_whole(multiply(s, compute_32f, kind))
            assert are_whole(multiply(s, compute_32f_pedantic, kind)), (multiply, kind)
        s.must("cublasSetMathMode", s.handle, pedantic_math)
        assert are_whole(gemm(s, compute_32f, F16))

    def convolve(math_type, read):
        with Dnn() as s:
            problem = legacy.Problem(s, SHAPES["strided"], F16)
            s.must("cudnnSetConvolutionMathType", problem.convolution, math_type)
            return read(s, problem.run("Forward"))

    tensor_op_math, fma_math = 1, 3
    assert not are_whole(convolve(tensor_op_math, Dnn.read))
    settled = convolve(tensor_op_math, lambda s, y: s.settled(y, F16, SHAPES["strided"].sums(Y)))
    assert convolve(fma_math, Dnn.read) == settled and are_whole(settled)

    def first_step(math_type):
        """With ReLU, no bias and a null state, that is a product. A sum that should be zero shows WMMA."""

        class Network(rnn.Network):
            def settings(self):
                return super().settings() | {"math": math_type}

        with Dnn() as s:
            network = Network(rnn.RELU, F16, inputs=48, hidden=64, layers=1, directions=1, biases=rnn.NO_BIAS)
            run = rnn.Run(s, network, rnn.PACKED, [1] * 40).without("hx")
            x = Tensor(run.forward["x"].descriptor, operand(s, F16, [1, 1, 40, 48], NCHW))
            vary(s, "RNNForward", run.forward | {"x": x, "weights": operand(s, F16, [1, 1, 64, 48 + 64], NCHW)})
            return s.read(run.y)

    assert not are_whole(first_step(tensor_op_math)) and are_whole(first_step(fma_math))


def far_images():
    """Two images that lie 4 GiB apart give what they give side by side, so no offset has been cut to 32 bits."""
    shape, gap = SHAPES["strided"], 1 << 32
    with Dnn() as s:
        p = legacy.Problem(s, shape)
        near, size, start = p.x, p.x.memory.bytes // 2, s.create("cuMemAlloc_v2", gap + p.x.memory.bytes)
        for image in range(2):
            s.must("cuMemcpyDtoD_v2", start + image * gap, near.memory.address + image * size, size)
        strides = [gap // F32.size, *packed_strides(shape.x)[1:]]
        far = Tensor(s.tensor_descriptor(F32, shape.x, strides), Memory(F32, start, gap + size))
        for direction in "Forward", "BackwardFilter":
            results = []
            for p.x in near, far:
                results.append(s.read(p.run(direction)))
            assert results[0] == results[1] and any(results[0]), direction


def untuned_products():
    """This rocBLAS computes nothing, so C shows whose kernel a product got."""
    with session() as s:
        for result, expected in (F16, 0), (F32, 8):
            ones, c = s.device(F16, [1] * 40 * 8), s.device(result, [0] * 40 * 40)
            arguments = s.scalar(F32, 1), ones, F16.code, 40, ones, F16.code, 8, s.scalar(F32, 0)
            s.must("cublasGemmEx", s.handle, 0, 0, 40, 40, 8, *arguments, c, result.code, 40, 68, -1)
            assert set(s.read(c)) == {expected}, result


def tiled_products():
    """Compute capability 8.6 has them, but the GPU that the recordings come from has not."""
    m, n, k = 43, 37, 70
    with session() as s:
        one, zero = s.scalar(F32, 1), s.scalar(F32, 0)

        def reordered(matrix, kind, rows, columns, order):
            result = lt_calls.matrix(s, kind, rows, columns, order)
            lt_integers.transform(s, one, matrix, zero, None, result)
            return result

        def rows_of(matrix, rows, columns):
            values = s.read(matrix.memory)
            return [values[row :: len(values) // columns] for row in range(rows)]

        a, b, alphas = lt_calls.matrix(s, I8, m, k), lt_calls.matrix(s, I8, n, k), s.device(F32, m)
        sums = [[sum(map(operator.mul, x, y)) for y in rows_of(b, n, k)] for x in rows_of(a, m, k)]
        scaled = [[min(max(f * it, -128), 127) for it in row] for f, row in zip(s.read(alphas), sums, strict=True)]
        vector_and_zero = {lt_calls.POINTER_MODE: 3}
        for order, kind, alpha, attributes, expected in [
            (lt_calls.COL4_4R2_8C, I32, s.scalar(I32, 1), {}, sums),
            (lt_calls.COL32_2R_4R4, I8, alphas, vector_and_zero, scaled),
        ]:
            d = lt_calls.matrix(s, kind, m, n, lt_calls.COL32)
            matrices = reordered(a, I8, m, k, lt_calls.COL32), reordered(b, I8, n, k, order), d, d
            lt_calls.matmul(s, COMPUTE_32I, alpha, zero, matrices, attributes | {lt_calls.TRANSB: T})
            assert rows_of(reordered(d, kind, m, n, lt_calls.COLUMNS), m, n) == expected, order


def missing_functions():
    for _ in range(2):
        assert CDLL("libcublas.so.12").cublasUint8gemmBias() == 15
        assert CDLL("libcublasLt.so.13").cublasLtLoggerSetFile() == 15
        assert CDLL("libcudnn.so.9").cudnnCreateFusedOpsPlan() == 3000


def missing_functions_without_a_status():
    blas = CDLL("libcublas.so.12")

    class Complex(ctypes.Structure):
        _fields_ = (("re", ctypes.c_float), ("im", ctypes.c_float))

    class DoubleComplex(ctypes.Structure):
        _fields_ = (("re", ctypes.c_double), ("im", ctypes.c_double))

    def result(function, kind):
        """It passes ones in the registers that a careless function would leave as its result."""
        function.restype = kind
        value = function(ctypes.c_double(1), ctypes.c_double(1))
        return abs(complex(value.re, value.im)) if isinstance(value, ctypes.Structure) else value

    def all_return_nothing(last_error):
        for name, kind in [
            ("cublasIsamax", c_int),
            ("cublasSdot", ctypes.c_float),
            ("cublasDznrm2", ctypes.c_double),
            ("cublasCdotu", Complex),
            ("cublasZdotc", DoubleComplex),
            ("cublasSscal", None),
        ]:
            assert result(blas[name], kind) == (kind and 0), name
            assert [blas.cublasGetError(), blas.cublasGetError()] == last_error, name

    # With no descriptor to load our code with, the fronts must answer.
    dnn, limit = CDLL("libcudnn.so.9"), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limit[1]))
    all_return_nothing([1, 1])
    assert result(dnn.cudnnGetMaxDeviceVersion, c_size_t) == 0
    resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    all_return_nothing([15, 0])


class Product:
    """A product of 16 x 16 matrices, through cuBLAS or cuBLASLt. Types are `cudaDataType`s."""

    def __init__(self):
        self.s = session().__enter__()
        self.one, self.a, self.c = self.s.scalar(F32, 1), self.s.device(F32, 1024), self.s.device(F32, 1024)

    def gemm(self, inputs=0, result=0):
        a, c = (self.a, inputs, 16), (self.c, result, 16)
        return self.s.invoke("cublasGemmEx", self.s.handle, 1, 0, 16, 16, 16, self.one, *a, *a, self.one, *c, 68, -1)

    def lt(self, only_ask=False, kind=0, scale_of_a=0, plane_offset=0):
        s = self.s
        operation = s.create("cublasLtMatmulDescCreate", 68, 0)
        layout = s.create("cublasLtMatrixLayoutCreate", kind, 16, 16, 16)
        s.must("cublasLtMatmulDescSetAttribute", operation, 17, s.scalar(I64, scale_of_a), 8)
        s.must("cublasLtMatrixLayoutSetAttribute", layout, 7, s.scalar(I64, plane_offset), 8)
        if only_ask:
            answers = s.create("cublasLtMatmulPreferenceCreate"), 1, s.host(I64, [0] * 12), s.scalar(I32, 0)
            return s.invoke("cublasLtMatmulAlgoGetHeuristic", s.handle, operation, *[layout] * 4, *answers)
        a, c = (self.a, layout), (self.c, layout)
        return s.invoke("cublasLtMatmul", s.handle, operation, self.one, *a, *a, self.one, *c, *c, 0, 0, 0, 0)

    def take_all_memory(self):
        size = 1 << 34
        while size >= 256:
            if self.s.invoke("cuMemAlloc_v2", self.s.scalar(I64, 0), size):
                size //= 2

    def without_memory(self):
        self.take_all_memory()
        return self.s.invoke("cublasSdot_v2", self.s.handle, 16, self.a, 1, self.a, 1, self.s.scalar(F32, 0))

    def next_copy_and_wait(self):
        copy = self.s.invoke("cuMemcpyDtoH_v2", self.s.scalar(F32, 0), self.c, 4)
        assert self.s.invoke("cuStreamSynchronize", 0) == copy
        return copy


def integer_convolution(_):
    s = Dnn().__enter__()
    x, w, y = s.tensor(I8, [1, 4, 2, 2], NHWC), s.filter(I8, [4, 4, 1, 1], NHWC), s.tensor(I8, [1, 4, 2, 2], NHWC)
    window, one = s.descriptor("Convolution"), s.scaling(F32, 1)
    s.must("cudnnSetConvolution2dDescriptor", window, 0, 0, 1, 1, 1, 1, 1, 4)
    return s.invoke("cudnnConvolutionForward", s.handle, one, *x, *w, window, 1, 0, 0, one, *y)


# Work that NVIDIA's libraries do, with our status and the sticky error.
REFUSALS = {
    "cublasUint8gemmBias": (lambda p: p.s.invoke("cublasUint8gemmBias"), 15, NOT_SUPPORTED),
    "cublasIsamax": (lambda _: CDLL("libcublas.so.12").cublasIsamax(), 0, NOT_SUPPORTED),
    "cudnnFusedOpsExecute": (lambda _: CDLL("libcudnn.so.9").cudnnFusedOpsExecute(), 3000, NOT_SUPPORTED),
    "convolution of 8-bit integers": (integer_convolution, 3000, NOT_SUPPORTED),
    "cuGraphicsMapResources": (lambda p: p.s.invoke("cuGraphicsMapResources"), NOT_SUPPORTED, NOT_SUPPORTED),
    "PLANE_OFFSET": (lambda p: p.lt(plane_offset=1024), 15, NOT_SUPPORTED),
    "no device memory": (Product.without_memory, 3, NOT_SUPPORTED),
    "rocBLAS failed": (Product.gemm, 13, LAUNCH_FAILED),
}


def refused(what):
    product, (call, status, sticky) = Product(), REFUSALS[what]
    found = call(product), product.next_copy_and_wait()
    assert found == (status, sticky), found


def products_in_passing_streams():
    """Two streams at a time run products. Others stay, and may take the addresses of those that go."""
    p = Product()
    for _ in range(8):
        streams = [p.s.create("cuStreamCreate", 1) for _ in range(2)]
        for stream in streams:
            p.s.must("cublasSetStream_v2", p.s.handle, stream)
            ok(p.gemm())
        for stream in streams:
            p.s.must("cuStreamSynchronize", stream)
            p.s.must("cuStreamDestroy_v2", stream)
        p.s.must("cuMemsetD8Async", p.a, 0, 4, p.s.create("cuStreamCreate", 1))


def reduces_in_its_workspace():
    p = Product()
    s, values = p.s, p.s.numbers(F32, 9001)
    x, result = s.device(F32, values), s.scalar(F32, 0)
    s.must("cublasSetWorkspace_v2", s.handle, p.c, p.c.bytes)
    s.must("cublasSdot_v2", s.handle, 1, x, 1, x, 1, result)
    p.take_all_memory()
    s.must("cublasSdot_v2", s.handle, len(values), x, 1, x, 1, result)
    assert s.read(result) == [sum(value * value for value in values)]


def probes():
    """Questions, options, and what NVIDIA's libraries refuse too at compute capability 8.6."""
    p, fp8 = Product(), 28
    assert p.lt(only_ask=True, plane_offset=1024) == 15
    assert p.gemm(fp8) == p.gemm(0, 2) == p.lt(kind=fp8) == p.lt(scale_of_a=p.a.address) == 15
    assert p.s.invoke("cublasLoggerConfigure") == p.s.invoke("cublasLtHeuristicsCacheSetCapacity") == 15
    assert CDLL("libcudnn.so.9").cudnnCreateFusedOpsPlan() == 3000
    assert p.s.invoke("cuGraphicsGLRegisterBuffer") == p.s.invoke("cuTensorMapEncodeTiled") == NOT_SUPPORTED
    assert p.gemm() == p.lt() == p.next_copy_and_wait() == 0


globals()[sys.argv[1]](*sys.argv[2:])
