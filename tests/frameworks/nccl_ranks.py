"""An ordinary script for `torchrun`. Each rank saves what it has trained, in the folder that the argument names."""

import os
import sys

import torch
from distributed import train
from torch import distributed, nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard


def problem():
    """A model, and three steps' batches for each of two ranks."""
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(21, 41), nn.Tanh(), nn.Linear(41, 11)), torch.randn(3, 2, 8, 21)


def with_trainer(folder, batch, **options):
    from transformers import DistilBertConfig, DistilBertForSequenceClassification, Trainer, TrainingArguments

    torch.manual_seed(0)
    no_dropout = {"dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0}
    config = DistilBertConfig(vocab_size=50, dim=32, n_layers=1, n_heads=2, hidden_dim=64, **no_dropout)
    model = DistilBertForSequenceClassification(config)
    data = [{"input_ids": ids, "labels": at % 2} for at, ids in enumerate(torch.randint(1, 50, (12, 8)))]
    arguments = TrainingArguments(
        folder,
        max_steps=3,
        per_device_train_batch_size=batch,
        # Adam would magnify the noise in gradients that should be zero.
        optim="sgd",
        learning_rate=0.5,
        save_strategy="no",
        report_to=[],
        **options,
    )
    Trainer(model, arguments, train_dataset=data).train()
    return [torch.cat([it.detach().flatten() for it in model.parameters()])]


def with_ddp(model, batches):
    return train(nn.parallel.DistributedDataParallel(model), batches)


def with_fsdp(model, batches):
    sharded = FullyShardedDataParallel(model)
    train(sharded, batches)
    with FullyShardedDataParallel.summon_full_params(sharded):
        return [it.detach().clone() for it in sharded.parameters()]


def with_fully_shard(model, batches):
    return [it.full_tensor() for it in train(fully_shard(model), batches)]


WAYS = {"DDP": with_ddp, "FSDP": with_fsdp, "fully_shard": with_fully_shard}

if __name__ == "__main__":
    folder, names = sys.argv[1], sys.argv[2:]
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(backend="nccl")
    rank, results = distributed.get_rank(), {}
    for name in names:
        if name == "Trainer":
            results[name] = with_trainer(folder, 2, ddp_backend="nccl")
        else:
            model, batches = problem()
            results[name] = WAYS[name](model.cuda(), batches[:, rank].cuda())
    assert all(it.is_cuda for tensors in results.values() for it in tensors)
    torch.save(results, f"{folder}/{rank}.pt")
    distributed.destroy_process_group()
