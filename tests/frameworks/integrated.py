"""Hugging Face's Trainer on a desktop with an integrated GPU beside the card: it trains on the card alone."""

import tempfile

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

config = LlamaConfig(vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
model, row, labels = LlamaForCausalLM(config), [1, 2, 3], [-100, 2, 3]
expected = model(input_ids=torch.tensor([row]), labels=torch.tensor([labels])).loss.item()
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(folder, max_steps=1, save_strategy="no", report_to=[])
    assert arguments.n_gpu == 1, f"{arguments.n_gpu} GPUs"
    loss = Trainer(model, arguments, train_dataset=[{"input_ids": row, "labels": labels}] * 8).train().training_loss
assert not torch.cuda.get_device_properties(model.device).is_integrated
assert abs(loss - expected) < 1e-4, (loss, expected)
print("one step on the card alone, with the CPU's loss")
