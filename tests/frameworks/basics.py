"""The first things that a PyTorch script does, with an integrated GPU listed before the card."""

import multiprocessing
import os

import pynvml
import torch
from torch.utils.data import DataLoader, TensorDataset


def first_tensor():
    assert repr(torch.zeros(1).cuda()) == "tensor([0.], device='cuda:0')"


def main():
    # Counting goes through NVML, and must leave a forked child able to start CUDA.
    assert torch.cuda.device_count() == 1
    for visible, count in [("1", 1), ("0,1", 2)]:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible
        assert torch.cuda.device_count() == count
    child = multiprocessing.get_context("fork").Process(target=first_tensor)
    child.start()
    child.join()
    assert child.exitcode == 0

    first_tensor()
    assert [torch.cuda.get_device_name(index) for index in range(2)] == [
        "AMD Radeon RX 7900 XTX",
        "AMD Radeon Graphics",
    ]
    values = torch.arange(1000.0)
    for device in ["cuda:0", "cuda:1"]:
        assert torch.equal((values.to(device) * 3 + 1).cpu(), values * 3 + 1)

    assert not values.is_pinned()
    pinned = values.pin_memory()
    assert pinned.is_pinned() and pinned[100:].is_pinned()
    assert torch.equal(pinned.cuda(non_blocking=True).cpu(), values)

    loader = DataLoader(TensorDataset(values), batch_size=250, num_workers=2, pin_memory=True)
    sums = [batch.cuda(non_blocking=True).sum().item() for (batch,) in loader]
    assert sums == values.view(4, 250).sum(1).tolist()

    free, total = torch.cuda.mem_get_info()
    assert 23 << 30 < free <= total == 24 << 30
    held = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    assert 1 << 30 <= free - torch.cuda.mem_get_info()[0] < 1.1 * (1 << 30)

    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)
    assert pynvml.nvmlDeviceGetUUID(card) == f"GPU-{torch.cuda.get_device_properties(0).uuid}"
    assert pynvml.nvmlDeviceGetMemoryInfo(card).used >= held.numel()
    assert 0 <= torch.cuda.utilization() <= 100 and torch.cuda.temperature() > 0 and torch.cuda.power_draw() > 0

    try:
        torch.empty(total, dtype=torch.uint8, device="cuda")
        raise AssertionError("all of the GPU's memory was handed out twice")
    except torch.OutOfMemoryError:
        first_tensor()
    print("tensors, pinned memory, DataLoader, NVML and out-of-memory")


if __name__ == "__main__":
    main()
