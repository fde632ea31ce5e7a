"""One Trainer step and an evaluation of a small DistilBERT, or with the path of HIP only HIP's start.

Prints by how many megabytes the process grows from before the GPU is first used to its peak.
"""

# PyTorch is installed only for this benchmark, and not for the linters.
# mypy: disable-error-code="import-not-found"

import ctypes
import sys
import tempfile
from pathlib import Path


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def before_the_gpu() -> float:
    assert "libamdhip64" not in Path("/proc/self/maps").read_text(), "HIP has started already"
    return megabytes("VmRSS")


def hip_alone(path: str) -> float:
    start, hip = before_the_gpu(), ctypes.CDLL(path)
    stream, memory, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(4096)
    assert hip.hipStreamCreate(ctypes.byref(stream)) == 0
    assert hip.hipMalloc(ctypes.byref(memory), size) == 0
    assert hip.hipMemsetAsync(memory, 1, size, stream) == 0
    assert hip.hipStreamSynchronize(stream) == 0
    return start


def step() -> float:
    import torch
    from transformers import DistilBertConfig, DistilBertForSequenceClassification, Trainer, TrainingArguments

    torch.manual_seed(0)
    # Heads of the real model's size get its kernels; the rest is small, to spare the emulator.
    config = DistilBertConfig(vocab_size=1000, n_layers=1, dim=128, n_heads=2, hidden_dim=256)
    model = DistilBertForSequenceClassification(config)
    data = [{"input_ids": [at + 1] * 8, "attention_mask": [1] * 6 + [0] * 2, "labels": at % 2} for at in range(2)]
    start = before_the_gpu()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, max_steps=1, save_strategy="no", report_to=[], disable_tqdm=True)
        trainer = Trainer(model, arguments, train_dataset=data, eval_dataset=data)
        trainer.train()
        assert model.device.type == "cuda" and 0 < trainer.evaluate()["eval_loss"] < 2
    return start


if __name__ == "__main__":
    resident = hip_alone(sys.argv[1]) if sys.argv[1:] else step()
    print(megabytes("VmHWM") - resident)
