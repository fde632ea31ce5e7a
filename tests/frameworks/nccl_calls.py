"""NCCL's C API on RCCL, where PyTorch does not go: backlogs, graphs, splits, aborts and calls that do not block."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "libraries/nccl"))
from nccl_api import (
    I32,
    IN_PROGRESS,
    MAXIMUM,
    NOT_READY,
    SUM,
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

COUNT = 1001


def values(rank, round=0):
    return [(at * 7 + round) % 100 + 1000 * rank for at in range(COUNT)]


def total(round=0, factors=(1, 1)):
    return [factors[0] * a + factors[1] * b for a, b in zip(values(0, round), values(1, round), strict=True)]


class Rank:
    def __init__(self, number, device, comm):
        select(device)
        self.number, self.device, self.comm = number, device, comm
        self.stream, self.other = new_stream(), new_stream()
        self.source, self.middle, self.target = Array(values(number)), Array([0] * COUNT), Array([0] * COUNT)

    def all_reduce(self, source, target, stream, op=SUM):
        ok(nccl.ncclAllReduce(source, target, source.count, I32, op, self.comm, stream))


def each(ranks):
    for rank in ranks:
        select(rank.device)
        yield rank


def start(comms):
    """The ranks are in the opposite order to the devices."""
    return [Rank(number, 1 - number, comm) for number, comm in enumerate(comms)]


def default_streams(ranks):
    """Stream 0 is that of the communicator's device, whichever is current."""
    with group():
        for rank in ranks:
            rank.all_reduce(rank.source, rank.target, None)
    assert all(rank.target.read() == total() for rank in each(ranks))


def threads(ranks):
    def work(rank):
        select(rank.device)
        for _ in range(3):
            rank.all_reduce(rank.source, rank.target, rank.stream, MAXIMUM)
        return rank.target.read(rank.stream)

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, ranks)) == [values(1)] * 2


def backlog(ranks):
    """Only one rank's stream is held. Its next operation, in a free stream, must not overtake."""
    release = hold(ranks[0].stream)
    with group():
        for rank in each(ranks):
            rank.middle.copy(rank.source, rank.stream)
            op = scaled_sum(rank.comm, 2 + rank.number)
            rank.all_reduce(rank.middle, rank.middle, rank.stream, op)
            ok(nccl.ncclRedOpDestroy(op, rank.comm))
    with group():
        for rank in ranks:
            rank.all_reduce(rank.source, rank.target, rank.other)
    time.sleep(0.1)
    assert all(cuda.cuStreamQuery(stream) == NOT_READY for rank in ranks for stream in (rank.stream, rank.other))
    release()
    for rank in each(ranks):
        assert rank.target.read(rank.other) == total() and rank.middle.read(rank.stream) == total(factors=(2, 3))


def two_streams(ranks):
    """A send and a receive in one group, each in a stream of its own."""
    release = hold(ranks[1].other)
    for rank in each(ranks):
        rank.middle.copy(rank.source, rank.other)
    with group():
        for rank in ranks:
            ok(nccl.ncclRecv(rank.target, rank.target.count, I32, 1 - rank.number, rank.comm, rank.stream))
            ok(nccl.ncclSend(rank.middle, rank.middle.count, I32, 1 - rank.number, rank.comm, rank.other))
    release()
    assert all(rank.target.read(rank.stream) == values(1 - rank.number) for rank in each(ranks))


def graphs(ranks):
    """One thread captures both ranks, and launches their graphs one after the other."""
    for rank in each(ranks):
        begin_capture(rank.stream)
        rank.middle.copy(rank.source, rank.stream)
    with group():
        for rank in ranks:
            rank.all_reduce(rank.middle, rank.middle, rank.stream)
    executables = []
    for rank in each(ranks):
        rank.target.copy(rank.middle, rank.stream)
        executables.append(end_capture(rank.stream))
    for round in 1, 2, 0:
        for rank in each(ranks):
            rank.source.write(values(rank.number, round))
        for rank, executable in zip(each(ranks), executables, strict=True):
            ok(cuda.cuGraphLaunch(executable, rank.stream))
        assert all(rank.target.read(rank.stream) == total(round) for rank in each(ranks))


def exchanges(ranks):
    """The collectives that PyTorch offers only between processes."""
    count = c_size_t(COUNT // 2)
    halves = [[values(rank)[at * count.value :][: count.value] for at in range(2)] for rank in range(2)]
    with group():
        for rank in ranks:
            ok(nccl.ncclGather(rank.source, rank.middle, count, I32, 1, rank.comm, rank.stream))
    with group():
        for rank in ranks:
            ok(nccl.ncclScatter(rank.source, rank.target, count, I32, 1, rank.comm, rank.stream))
    assert all(rank.target.read(rank.stream)[: count.value] == halves[1][rank.number] for rank in each(ranks))
    assert ranks[1].middle.read(ranks[1].stream)[:-1] == halves[0][0] + halves[1][0]
    with group():
        for rank in ranks:
            ok(nccl.ncclAlltoAll(rank.source, rank.target, count, I32, rank.comm, rank.stream))
    for rank in each(ranks):
        assert rank.target.read(rank.stream)[:-1] == halves[0][rank.number] + halves[1][rank.number]


def split(ranks):
    children = [c_void_p(), c_void_p()]
    with group():
        for rank, child in zip(ranks, children, strict=True):
            ok(nccl.ncclCommSplit(rank.comm, 0, -rank.number, byref(child), None))
    assert [answer(nccl.ncclCommUserRank, child) for child in children] == [1, 0]
    assert [answer(nccl.ncclCommCuDevice, child) for child in children] == [1, 0]
    with group():
        for rank, child in zip(ranks, children, strict=True):
            ok(nccl.ncclBroadcast(rank.source, rank.target, rank.source.count, I32, 0, child, rank.stream))
    assert all(rank.target.read(rank.stream) == values(1) for rank in each(ranks))
    for child in children:
        ok(nccl.ncclCommDestroy(child))

    alone = c_void_p()
    ok(nccl.ncclCommShrink(ranks[1].comm, byref(c_int(0)), 1, byref(alone), None, 0))
    assert [answer(nccl.ncclCommCount, alone), answer(nccl.ncclCommUserRank, alone)] == [1, 0]
    ok(nccl.ncclCommDestroy(alone))


def abort(ranks):
    """One operation waits on the GPU for a rank that never comes, and one waits in a backlog."""
    waiting = ranks[0]
    select(waiting.device)
    waiting.all_reduce(waiting.source, waiting.target, waiting.stream)
    release = hold(waiting.other)
    waiting.all_reduce(waiting.source, waiting.target, waiting.other)
    time.sleep(0.1)
    assert cuda.cuStreamQuery(waiting.stream) == NOT_READY
    for rank in ranks:
        ok(nccl.ncclCommAbort(rank.comm))
    release()
    ok(cuda.cuCtxSynchronize())


def without_blocking():
    comms, id = [c_void_p(), c_void_p()], unique_id()

    def settle():
        for comm in comms:
            while (state := answer(nccl.ncclCommGetAsyncError, comm)) == IN_PROGRESS:
                time.sleep(0.01)
            ok(state)

    ok(nccl.ncclGroupStart())
    for number, comm in enumerate(comms):
        select(1 - number)
        ok(nccl.ncclCommInitRankConfig(byref(comm), 2, id, number, address(config(blocking=0))))
    assert nccl.ncclGroupEnd() in (0, IN_PROGRESS)
    settle()
    ranks = start(comms)
    for case in default_streams, backlog, two_streams:
        case(ranks)
    for comm in comms:
        assert nccl.ncclCommFinalize(comm) in (0, IN_PROGRESS)
    settle()
    for comm in comms:
        ok(nccl.ncclCommDestroy(comm))


def one_rank():
    """RCCL listens for the ranks of each id. It must stop if there is only one."""

    def held():
        return [len(list(Path("/proc/self", folder).iterdir())) for folder in ("fd", "task")]

    before = held()
    for _ in range(20):
        ok(nccl.ncclCommDestroy(made(nccl.ncclCommInitRank, 1, unique_id(), 0)))
    deadline = time.monotonic() + 30
    while any(now > then for now, then in zip(held(), before, strict=True)):
        assert time.monotonic() < deadline, (before, held())
        time.sleep(0.01)


CASES = default_streams, threads, backlog, two_streams, graphs, exchanges, split, abort
both = start(init_all(1, 0))
for case in CASES:
    print(case.__name__, file=sys.stderr)
    case(both)
without_blocking()
one_rank()
print(f"{len(CASES) + 2} cases are right")
