"""DistributedDataParallel over gloo, one process on each of two GPUs."""

import copy
import tempfile

import torch
from compare import assert_close
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

RANKS = 2


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return list(model.parameters())


def rank_main(rank, folder):
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 40), nn.Tanh(), nn.Linear(40, 10))
    batches = torch.randn(3, RANKS, 8, 20)
    replica = DistributedDataParallel(copy.deepcopy(model).to(rank), device_ids=[rank])
    # Each rank sees its share alone, so only averaged gradients can match the whole batch's.
    assert_close(train(replica, batches[:, rank].to(rank)), train(model, batches.flatten(1, 2)), 1e-5)
    distributed.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(rank_main, (folder,), nprocs=RANKS)
    print(f"{RANKS} ranks match one CPU after three steps")
