"""NCCL without RCCL, and on `mock.c`. The argument names a function."""

import struct
import sys
import time
from ctypes import byref, c_int, c_size_t, c_void_p, cast

from nccl_api import (
    BF16,
    CUDA_ERROR,
    E4M3,
    F32,
    I32,
    INVALID_ARGUMENT,
    INVALID_USAGE,
    LAUNCH_FAILED,
    MAXIMUM,
    MEAN,
    NOT_READY,
    PRODUCT,
    SUM,
    SYSTEM_ERROR,
    U32,
    Array,
    address,
    answer,
    begin_capture,
    config,
    cuda,
    end_capture,
    group,
    hold,
    init_all,
    made,
    nccl,
    new_stream,
    ok,
    scaled_sum,
    select,
    unique_id,
)

ODD = list(range(1, 1002))


def one_rank():
    select(0)
    comm, stream = made(nccl.ncclCommInitRankConfig, 1, unique_id(), 0, address(config())), new_stream()
    queries = nccl.ncclCommCount, nccl.ncclCommUserRank, nccl.ncclCommCuDevice, nccl.ncclCommGetAsyncError
    assert [answer(query, comm) for query in queries] == [1, 0, 0, 0]
    assert answer(nccl.ncclGetVersion) == answer(nccl.pncclGetVersion) == 22707

    source = Array(ODD)
    for function, more in [
        (nccl.ncclAllReduce, [MEAN]),
        (nccl.ncclReduce, [MAXIMUM, 0]),
        (nccl.ncclReduceScatter, [PRODUCT]),
        (nccl.ncclAllGather, []),
        (nccl.ncclAlltoAll, []),
        (nccl.ncclBroadcast, [0]),
        (nccl.ncclGather, [0]),
        (nccl.ncclScatter, [0]),
    ]:
        target = Array([0] * 1002)
        ok(function(source, target, source.count, I32, *more, comm, stream))
        ok(function(target, target, source.count, I32, *more, comm, stream))
        assert target.read(stream) == [*ODD, 0], function

    for element in range(BF16):
        values = [value % 40 for value in ODD]
        array, op = Array(values, element), scaled_sum(comm, 3, element)
        with group():
            ok(nccl.ncclAllReduce(array, array, array.count, element, op, comm, stream))
            ok(nccl.ncclRedOpDestroy(op, comm))
        assert array.read(stream) == [3 * value for value in values], element

    # In bfloat16, 1.5 and -2 times 3, by a factor that is read when the operation runs.
    pair, factor, op = Array([0xC0003FC0], U32), Array([0]), c_int()
    ok(nccl.ncclRedOpCreatePreMulSum(byref(op), factor, BF16, 0, comm))
    begin_capture(stream)
    ok(nccl.ncclAllReduce(pair, pair, c_size_t(2), BF16, op, comm, stream))
    graph = end_capture(stream)
    factor.write([0x4040])
    ok(cuda.cuGraphLaunch(graph, stream))
    assert pair.read(stream) == [0xC0C04090]

    target, other = Array([0] * 1001), new_stream()
    release = hold(stream)
    with group():
        ok(nccl.ncclRecv(target, target.count, I32, 0, comm, other))
        ok(nccl.ncclSend(source, source.count, I32, 0, comm, stream))
    assert cuda.cuStreamQuery(other) == NOT_READY
    release()
    assert target.read(other) == ODD

    child = c_void_p(1)
    ok(nccl.ncclCommSplit(comm, -1, 0, byref(child), None))
    assert not child
    ok(nccl.ncclCommSplit(comm, 5, 0, byref(child), None))
    assert answer(nccl.ncclCommCount, child) == 1
    memory = made(nccl.ncclMemAlloc, c_size_t(100))
    ok(cuda.cuMemsetD8_v2(memory, 0, c_size_t(100)))
    ok(nccl.ncclMemFree(memory))
    assert cuda.cuMemFree_v2(memory) != 0
    ok(nccl.ncclCommAbort(child))
    ok(nccl.ncclCommFinalize(comm))
    ok(nccl.ncclCommDestroy(comm))
    assert nccl.ncclCommCount(comm, byref(c_int())) == nccl.ncclCommDestroy(comm) == INVALID_ARGUMENT
    bad_arguments()


def bad_arguments():
    select(1)
    [comm], array, handle = init_all(1), Array(ODD), c_void_p()
    assert answer(nccl.ncclCommCuDevice, comm) == 1
    for count, element, op, root, reason in [
        (1, 12, SUM, 0, b"type"),
        (1, E4M3, SUM, 0, b"8-bit"),
        (1, I32, 77, 0, b"no such reduction"),
        (1, F32, scaled_sum(comm, 2), 0, b"another type"),
        (1, I32, SUM, 1, b"root"),
        (2**62, I32, SUM, 0, b"too large"),
    ]:
        assert nccl.ncclReduce(array, array, c_size_t(count), element, op, root, comm, None) == INVALID_ARGUMENT
        assert reason in nccl.ncclGetLastError(comm)

    with group(INVALID_ARGUMENT):
        ok(nccl.ncclAllReduce(array, array, array.count, I32, scaled_sum(comm, 2), comm, None))
        assert nccl.ncclBcast(array, array.count, I32, 0, None, None) == INVALID_ARGUMENT
    assert array.read() == ODD
    assert nccl.ncclSend(array, array.count, I32, 0, comm, None) == nccl.ncclGroupEnd() == INVALID_USAGE

    for bad in [bytearray(120), config(size=8), config(version=30000), config(blocking=2)]:
        assert nccl.ncclCommInitRankConfig(byref(handle), 1, unique_id(), 0, address(bad)) == INVALID_ARGUMENT
    assert nccl.ncclCommInitRank(byref(handle), 2, unique_id(), 2) == INVALID_ARGUMENT
    comms = (c_void_p * 3)()
    assert nccl.ncclCommInitAll(comms, 3, None) == INVALID_ARGUMENT
    assert nccl.ncclCommInitAll(comms, 2, (c_int * 2)(1, 1)) == INVALID_USAGE


def refused():
    """No rank ever comes to meet this one, so only a call that waits for none can return."""
    select(0)
    comms = (c_void_p * 2)()
    assert nccl.ncclCommInitRank(comms, 2, unique_id(), 1) == SYSTEM_ERROR
    assert nccl.ncclCommInitAll(comms, 2, None) == SYSTEM_ERROR
    assert not any(comms) and b"gloo" in nccl.ncclGetLastError(None)
    assert answer(nccl.ncclCommCount, made(nccl.ncclCommInitRank, 1, unique_id(), 0)) == 1


def configurations():
    select(0)
    name = b"Socket"
    newest, older, oldest = config(), config(21805, 48), config(21403, 24, blocking=1)
    struct.pack_into("=iQii", newest, 28, 8, cast(name, c_void_p).value, 1, 3)
    struct.pack_into("=ii", older, 40, 1, 0x5555)
    struct.pack_into("=i", oldest, 20, 0x5555)
    for each in newest, older, oldest:
        ok(nccl.ncclCommDestroy(made(nccl.ncclCommInitRankConfig, 2, unique_id(), 0, address(each))))
    comm = made(nccl.ncclCommInitRank, 2, unique_id(), 0)
    assert nccl.ncclCommSplit(comm, 0, 0, byref(c_void_p()), None) == INVALID_USAGE


def order():
    """The mock's all-reduce is a copy, and it prints each one's count."""
    select(0)
    comm, first, second = made(nccl.ncclCommInitRank, 2, unique_id(), 0), new_stream(), new_stream()
    source, middle, target = Array([1, 2, 3, 4]), Array([0] * 4), Array([0] * 4)

    def all_reduce(count, stream):
        ok(nccl.ncclAllReduce(middle, target, c_size_t(count), I32, SUM, comm, stream))

    release = hold(first)
    middle.copy(source, first)
    all_reduce(1, first)
    all_reduce(2, second)
    time.sleep(0.05)
    assert cuda.cuStreamQuery(second) == NOT_READY
    release()
    assert target.read(second) == [1, 2, 0, 0]
    ok(cuda.cuCtxSynchronize())

    begin_capture(first)
    middle.copy(source, first)
    all_reduce(4, first)
    graph = end_capture(first)
    all_reduce(3, first)
    for values in [5, 6, 7, 8], [9, 8, 7, 6]:
        source.write(values)
        ok(cuda.cuGraphLaunch(graph, first))
        assert target.read(first) == values

    release = hold(first)
    all_reduce(1, first)
    ok(nccl.ncclCommAbort(comm))
    release()
    ok(cuda.cuCtxSynchronize())


def failure():
    """The mock refuses a count of 13."""
    select(1)
    foreign = new_stream()
    select(0)
    comm, stream, array = made(nccl.ncclCommInitRank, 2, unique_id(), 0), new_stream(), Array([0] * 13)
    assert nccl.ncclAllReduce(array, array, c_size_t(1), I32, SUM, comm, foreign) == CUDA_ERROR
    assert nccl.ncclAllReduce(array, array, array.count, I32, SUM, comm, stream) == SYSTEM_ERROR
    assert nccl.ncclGetLastError(comm) == b"unlucky"
    ok(cuda.cuStreamSynchronize(stream))

    release = hold(stream)
    ok(nccl.ncclAllReduce(array, array, array.count, I32, SUM, comm, stream))
    release()
    assert cuda.cuStreamSynchronize(stream) == LAUNCH_FAILED
    assert answer(nccl.ncclCommGetAsyncError, comm) == SYSTEM_ERROR
    ok(nccl.ncclCommAbort(comm))


globals()[sys.argv[1]]()
