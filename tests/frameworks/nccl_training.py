"""Trains for three steps on two GPUs with NCCL, and compares the weights with those of one CPU.

Each rank sees its share of a batch alone, so only combined gradients can match.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from machines import leave_the_network, machine

leave_the_network()

import torch  # noqa: E402
from compare import assert_close  # noqa: E402
from distributed import train  # noqa: E402
from nccl_ranks import WAYS, problem, with_trainer  # noqa: E402


def on_cpu():
    model, batches = problem()
    return train(model, batches.flatten(1, 2))


def torchrun(folder, names, nodes):
    """Starts each node with its options and variables. Gives the transports that RCCL chose."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    logged = os.environ | {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": f"{folder}/%p.log"}
    started = [
        subprocess.Popen([*launcher, *options, "nccl_ranks.py", folder, *names], env=logged | variables)
        for options, variables in nodes
    ]
    assert [process.wait() for process in started] == [0] * len(nodes)
    for name in names:
        expected = with_trainer(folder, 4, use_cpu=True) if name == "Trainer" else on_cpu()
        for rank in range(2):
            assert_close(torch.load(f"{folder}/{rank}.pt")[name], expected, 1e-5)
    logs = "".join(log.read_text() for log in Path(folder).glob("*.log"))
    return set(re.findall(r" via (P2P|SHM|NET/\w+)", logs))


def one_machine(folder):
    names = [*WAYS, "Trainer"]
    transports = torchrun(folder, names, [(["--nproc-per-node", "2"], {})])
    model, batches = problem()
    assert_close(train(torch.nn.DataParallel(model.cuda()), batches.flatten(1, 2).cuda()), on_cpu(), 1e-5)
    assert "librccl" in Path("/proc/self/maps").read_text()
    assert transports in ({"P2P"}, {"SHM"}), transports
    return ["DataParallel", *names], transports


def two_machines(folder):
    nodes = [(["--nnodes", "2", "--node-rank", str(node)], machine(node)) for node in range(2)]
    transports = torchrun(folder, ["DDP", "FSDP"], nodes)
    assert transports == {"NET/Socket"}, transports
    return ["DDP", "FSDP"], transports


with tempfile.TemporaryDirectory() as folder:
    names, [transport] = {"one-machine": one_machine, "two-machines": two_machines}[sys.argv[1]](folder)
print(f"{', '.join(names)} match one CPU after three steps, over {transport}")
