"""NCCL and the driver, as a C program calls them."""

import ctypes
import struct
import threading
from contextlib import contextmanager
from ctypes import CDLL, CFUNCTYPE, Structure, byref, c_char_p, c_int, c_size_t, c_ubyte, c_void_p

cuda, nccl = CDLL("libcuda.so.1"), CDLL("libnccl.so.2")
nccl.ncclGetErrorString.restype = nccl.ncclGetLastError.restype = c_char_p

CUDA_ERROR, SYSTEM_ERROR, INVALID_ARGUMENT, INVALID_USAGE, IN_PROGRESS = 1, 2, 4, 5, 7
NOT_READY, LAUNCH_FAILED = 600, 719
I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16, E4M3 = range(11)
SUM, PRODUCT, MAXIMUM, MINIMUM, MEAN = range(5)
UNSET = -(2**31)
# How `struct` spells each type.
FORMATS = "bBiIqQefd"


class UniqueId(Structure):
    _fields_ = [("bytes", c_ubyte * 128)]


def ok(status):
    assert status == 0, (status, nccl.ncclGetLastError(None))


def made(function, *arguments):
    """Calls a function whose first argument receives a handle."""
    handle = c_void_p()
    ok(function(byref(handle), *arguments))
    return handle


def answer(function, *arguments):
    value = c_int()
    ok(function(*arguments, byref(value)))
    return value.value


def select(device):
    ok(cuda.cuInit(0))
    ok(cuda.cuCtxSetCurrent(made(cuda.cuDevicePrimaryCtxRetain, device)))


def unique_id():
    value = UniqueId()
    ok(nccl.ncclGetUniqueId(byref(value)))
    return value


def init_all(*devices):
    comms = (c_void_p * len(devices))()
    ok(nccl.ncclCommInitAll(comms, len(devices), (c_int * len(devices))(*devices)))
    return [c_void_p(comm) for comm in comms]


def config(version=23203, size=120, blocking=UNSET):
    """What `NCCL_CONFIG_INITIALIZER` makes. What lies beyond `size` is junk."""
    fields = [blocking, UNSET, UNSET, UNSET, 0, UNSET, UNSET, 0, *[UNSET] * 16]
    whole = struct.pack("=QII4iQ2iQ16i", size, 0xCAFEBEEF, version, *fields)
    return bytearray(whole[:size].ljust(len(whole), b"\x55"))


def address(data):
    return (ctypes.c_char * len(data)).from_buffer(data)


@contextmanager
def group(status=0):
    ok(nccl.ncclGroupStart())
    yield
    ended = nccl.ncclGroupEnd()
    assert ended == status, (ended, nccl.ncclGetLastError(None))


def new_stream():
    return made(cuda.cuStreamCreate, 1)


class Array:
    """In the current context's memory."""

    def __init__(self, values, element=I32):
        self.format, self.count = f"{len(values)}{FORMATS[element]}", c_size_t(len(values))
        self.size = c_size_t(struct.calcsize(self.format))
        self._as_parameter_ = made(cuda.cuMemAlloc_v2, self.size)
        self.write(values)

    def write(self, values):
        ok(cuda.cuMemcpyHtoD_v2(self, struct.pack(self.format, *values), self.size))
        ok(cuda.cuStreamSynchronize(None))

    def copy(self, source, stream):
        ok(cuda.cuMemcpyDtoDAsync_v2(self, source, self.size, stream))

    def read(self, stream=None):
        data = ctypes.create_string_buffer(self.size.value)
        ok(cuda.cuMemcpyDtoHAsync_v2(data, self, self.size, stream))
        ok(cuda.cuStreamSynchronize(stream))
        return list(struct.unpack(self.format, data.raw))


# A stream may call one after its test has ended.
HOST_FUNCTIONS = []


def hold(stream):
    """Stops a stream with a host function, and gives the way to let it go on."""
    gate = threading.Event()
    HOST_FUNCTIONS.append(CFUNCTYPE(None, c_void_p)(lambda _: gate.wait()))
    ok(cuda.cuLaunchHostFunc(stream, HOST_FUNCTIONS[-1], None))
    return gate.set


def begin_capture(stream):
    ok(cuda.cuStreamBeginCapture_v2(stream, 2))


def end_capture(stream):
    """Gives the executable graph."""
    graph = c_void_p()
    ok(cuda.cuStreamEndCapture(stream, byref(graph)))
    executable = made(cuda.cuGraphInstantiateWithFlags, graph, c_size_t(0))
    ok(cuda.cuGraphDestroy(graph))
    return executable


def scaled_sum(comm, factor, element=I32):
    op = c_int()
    ok(nccl.ncclRedOpCreatePreMulSum(byref(op), struct.pack(FORMATS[element], factor), element, 1, comm))
    return op
