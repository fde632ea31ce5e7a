"""Kills one of two ranks. The other must get an error, and end."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from datetime import timedelta

from machines import machine

TIMEOUT = 10
# Far more than starting takes, so that only a hang reaches it.
PATIENCE = 900


def rank_main(rank, folder):
    import torch
    from torch import distributed

    torch.cuda.set_device(rank % torch.cuda.device_count())
    store = distributed.FileStore(f"{folder}/store", 2)
    distributed.init_process_group("nccl", store=store, rank=rank, world_size=2)
    ones = torch.ones(1001).cuda()
    distributed.all_reduce(ones)
    assert ones.cpu().eq(2).all()
    distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=TIMEOUT))
    store.set(f"ready {rank}", "")
    store.wait(["ready 0", "ready 1"])
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)

    start = time.monotonic()
    try:
        distributed.all_reduce(ones, async_op=True).wait()
        ones.cpu()
    except distributed.DistBackendError:
        print(f"caught after {time.monotonic() - start:.1f} s", file=sys.stderr)
        # The abort has ended RCCL's kernel, so the GPU can be used again.
        torch.cuda.synchronize()
        assert torch.arange(5).cuda().tolist() == [0, 1, 2, 3, 4]
    else:
        raise AssertionError("the all-reduce ended without its other rank")


def survivor(variables):
    """Gives its exit status, and what it printed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        script = [sys.executable, __file__, folder]
        ranks = [subprocess.Popen([*script, str(it)], env=os.environ | variables(it), stderr=log) for it in range(2)]
        try:
            statuses = [rank.wait(PATIENCE) for rank in ranks]
        finally:
            for rank in ranks:
                rank.kill()
            log.seek(0)
            sys.stderr.write(said := log.read())
    assert statuses[1] == -signal.SIGKILL, statuses
    return statuses[0], said


if len(sys.argv) > 1:
    rank_main(int(sys.argv[2]), sys.argv[1])
else:
    # By default PyTorch's watchdog ends the process, after a minute's wait for its other ranks' reports.
    status, said = survivor(lambda _: {"TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": "250"})
    noticed = re.search(r"ran for (\d+) milliseconds before timing out", said)
    assert status == -signal.SIGABRT and noticed, status
    status, said = survivor(lambda rank: machine(rank) | {"TORCH_NCCL_BLOCKING_WAIT": "1"})
    caught = re.search(r"caught after (\S+) s", said)
    assert status == 0 and caught, status
    seconds = int(noticed[1]) / 1000
    print(f"with a timeout of {TIMEOUT} s, an error came in {seconds:.1f} s on one machine and {caught[1]} s on two")
