"""PyTorch's NCCL on a machine without RCCL: one rank trains, and two are refused with advice."""

import copy
import tempfile
import time
from pathlib import Path

import torch
from compare import assert_close
from distributed import train
from torch import distributed, nn

torch.manual_seed(0)
model, batches = nn.Sequential(nn.Linear(20, 40), nn.Tanh(), nn.Linear(40, 10)), torch.randn(3, 8, 20)
with tempfile.TemporaryDirectory() as folder:
    distributed.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
    replica = nn.parallel.DistributedDataParallel(copy.deepcopy(model).cuda())
    assert_close(train(replica, batches.cuda()), train(model, batches), 1e-5)
    distributed.destroy_process_group()

pair = [torch.ones(3).to(device) for device in range(2)]
start = time.monotonic()
try:
    torch.cuda.nccl.all_reduce(pair)
except RuntimeError as error:
    seconds = time.monotonic() - start
    assert "NCCL Error 2" in str(error), error
else:
    raise AssertionError("two ranks were not refused")
mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libnccl" in line}
assert any((Path(file).parent / "cuprite").is_dir() for file in mapped), mapped
print(f"one rank matches the CPU after three steps, and two are refused in {seconds:.3f} s")
