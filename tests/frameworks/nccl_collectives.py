"""Each collective, in each type and reduction that PyTorch offers, in one process and in two.

The numbers are small integers, so every result is exact, and the CPU's is the only right one.
"""

import itertools
import tempfile

import torch
from torch import distributed
from torch.cuda import nccl
from torch.distributed import ReduceOp

INTEGERS = [torch.int8, torch.uint8, torch.int32, torch.int64]
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
ONLY_MOVED = [torch.bool, torch.complex64, torch.float8_e4m3fn, torch.float8_e5m2]
# RCCL has one protocol for small messages, and another for large ones.
SIZES = [1, 1001, 70_001]
# More than DistributedDataParallel's bucket of 25 MiB.
LARGE = 7_000_001
# In the order of NCCL's numbers.
REDUCTIONS = {
    ReduceOp.SUM: torch.add,
    ReduceOp.PRODUCT: torch.mul,
    ReduceOp.MAX: torch.maximum,
    ReduceOp.MIN: torch.minimum,
    ReduceOp.AVG: lambda a, b: ((a + b) / 2).to(a.dtype),
}
ROOT = 1


class Ranks:
    """Those that this process holds. Rank N is on device N."""

    def __init__(self, own):
        self.own, self.checked, self.random = own, 0, torch.Generator().manual_seed(0)

    def draw(self, dtype, size):
        """Every rank's input, on the CPU."""
        low, high = (0, 2) if dtype == torch.bool else (-9 if dtype.is_signed else 0, 10)
        return list(torch.randint(low, high, (2, size), generator=self.random).to(dtype))

    def place(self, tensors):
        return [tensors[rank].to(rank) for rank in self.own]

    def blank(self, like, size):
        return self.place([torch.full((size,), 77).to(like.dtype)] * 2)

    def expect(self, results, expected, *case):
        """`expected` has `None` for a rank whose result is undefined."""
        for rank, result in zip(self.own, results, strict=True):
            if expected[rank] is not None:
                pair = result.cpu(), expected[rank]
                got, wanted = (it.view(torch.uint8) if it.itemsize == 1 else it for it in pair)
                assert torch.equal(got, wanted), (rank, *case, got, wanted)
        self.checked += 1

    def own_halves(self, tensors):
        return [tensor.chunk(2)[rank] for rank, tensor in zip(self.own, tensors, strict=True)]


def check_reductions(ranks, calls, dtype, size, op, reference, in_place):
    for name, call in calls.items():
        inputs = ranks.draw(dtype, size * (2 if name == "reduce_scatter" else 1))
        total, sources = reference(*inputs), ranks.place(inputs)
        same = ranks.own_halves(sources) if name == "reduce_scatter" else sources
        targets = same if in_place else ranks.blank(total, size)
        call(sources, targets, op)
        expected = {"all_reduce": [total] * 2, "reduce": [None, total], "reduce_scatter": total.chunk(2)}[name]
        ranks.expect(targets, expected, name, dtype, size, op, in_place)
        if not in_place:
            assert all(torch.equal(it.cpu(), inputs[rank]) for rank, it in zip(ranks.own, sources, strict=True))


def check_moves(ranks, all_gather, broadcast, dtype, size):
    for in_place in False, True:
        inputs = ranks.draw(dtype, size)
        whole = torch.cat(inputs)
        targets = ranks.place([torch.cat([it, it]) for it in inputs]) if in_place else ranks.blank(whole, 2 * size)
        all_gather(ranks.own_halves(targets) if in_place else ranks.place(inputs), targets)
        ranks.expect(targets, [whole] * 2, "all_gather", dtype, size, in_place)
    buffers = ranks.place(inputs)
    broadcast(buffers)
    ranks.expect(buffers, [inputs[0]] * 2, "broadcast", dtype, size)


def check_torch_cuda_nccl(ranks, comms):
    """The interface that DataParallel uses. All but its all-reduce need every rank in the process."""
    calls = {"all_reduce": lambda sources, targets, op: nccl.all_reduce(sources, targets, op, comms=comms)}
    if not comms:
        calls["reduce"] = lambda sources, targets, op: nccl.reduce(sources, targets[ROOT], ROOT, op)
        calls["reduce_scatter"] = nccl.reduce_scatter
    for dtype, size in itertools.product(INTEGERS + REALS, SIZES):
        for (op, reference), in_place in itertools.product(enumerate(REDUCTIONS.values()), [False, True]):
            check_reductions(ranks, calls, dtype, size, op, reference, in_place)
        if not comms:
            check_moves(ranks, nccl.all_gather, nccl.broadcast, dtype, size)


def check_torch_distributed(ranks, rank):
    in_place_only = {
        "all_reduce": lambda _, targets, op: distributed.all_reduce(*targets, op),
        "reduce": lambda _, targets, op: distributed.reduce(*targets, ROOT, op),
    }
    either = {"reduce_scatter": lambda sources, targets, op: distributed.reduce_scatter_tensor(*targets, *sources, op)}

    def reductions(dtype):
        if dtype == torch.bool:
            return [(op, REDUCTIONS[op]) for op in REDUCTIONS if op != ReduceOp.AVG]
        if dtype in INTEGERS:
            return REDUCTIONS.items()
        factors = [2.0 + rank, torch.tensor([2.0 + rank], dtype=dtype).to(rank)] if dtype != torch.bfloat16 else []
        scaled = [(distributed._make_nccl_premul_sum(it), lambda a, b: 2 * a + 3 * b) for it in factors]
        return [*REDUCTIONS.items(), *scaled]

    for dtype, size in itertools.product([*INTEGERS, *REALS, torch.bool], SIZES):
        for op, reference in reductions(dtype):
            check_reductions(ranks, in_place_only | either, dtype, size, op, reference, in_place=True)
            check_reductions(ranks, either, dtype, size, op, reference, in_place=False)
    check_reductions(ranks, in_place_only, torch.complex64, SIZES[-1], ReduceOp.SUM, torch.add, True)
    check_reductions(ranks, in_place_only, torch.float32, LARGE, ReduceOp.SUM, torch.add, True)

    for dtype, size in itertools.product(INTEGERS + REALS + ONLY_MOVED, SIZES):
        check_moves(
            ranks,
            lambda sources, targets: distributed.all_gather_into_tensor(*targets, *sources),
            lambda buffers: distributed.broadcast(*buffers, 0),
            dtype,
            size,
        )
        if not dtype.is_complex:
            check_exchanges(ranks, rank, dtype, size)
    distributed.barrier()


def check_exchanges(ranks, rank, dtype, size):
    inputs = ranks.draw(dtype, 2 * size)
    halves, [source] = [it.chunk(2) for it in inputs], ranks.place(inputs)

    def check(name, expected, call):
        [target] = ranks.blank(source, 2 * size)
        call(target)
        ranks.expect([target], expected, name, dtype, size)

    def swap(target):
        pair = [(distributed.isend, source), (distributed.irecv, target)]
        for work in distributed.batch_isend_irecv([distributed.P2POp(*it, 1 - rank) for it in pair]):
            work.wait()

    def pieces(tensor):
        return list(tensor.chunk(2)) if rank == ROOT else None

    columns = [torch.cat(column) for column in zip(*halves, strict=True)]
    check("all_to_all", columns, lambda target: distributed.all_to_all_single(target, source))
    check("send and receive", inputs[::-1], swap)
    check("gather", [None, columns[0]], lambda target: distributed.gather(source[:size], pieces(target), ROOT))
    [target] = ranks.blank(source, size)
    distributed.scatter(target, pieces(source), ROOT)
    ranks.expect([target], halves[ROOT], "scatter", dtype, size)


def rank_main(rank, folder, counts):
    torch.cuda.set_device(rank)
    device, ranks = torch.device("cuda", rank), Ranks([rank])
    distributed.init_process_group("nccl", f"file://{folder}/store", rank=rank, world_size=2, device_id=device)
    check_torch_distributed(ranks, rank)
    shared = [nccl.unique_id() if rank == 0 else None]
    distributed.broadcast_object_list(shared)
    check_torch_cuda_nccl(ranks, [nccl.init_rank(2, shared[0], rank)])
    distributed.destroy_process_group()
    counts.put(ranks.checked)


if __name__ == "__main__":
    counts = torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(rank_main, (folder, counts), nprocs=2)
    both = Ranks([0, 1])
    check_torch_cuda_nccl(both, None)
    print(f"{both.checked} collectives in one process and {counts.get()} in two equal the CPU's")
