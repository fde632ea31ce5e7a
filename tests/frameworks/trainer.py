"""Fine-tunes DistilBERT with Hugging Face's Trainer, evaluates it and saves it."""

import gc
import tempfile

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

MODEL = "distilbert/distilbert-base-uncased"
TEXTS = ["a fine film", "dull and far too long", "i loved it", "a waste of time", "warm and funny", "never again"]


def losses(on_gpu):
    """The loss of each step, then that of the evaluation."""
    torch.manual_seed(0)
    no_dropout = {"dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0}
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, **no_dropout)
    tokenize = AutoTokenizer.from_pretrained(MODEL)
    data = [{**tokenize(text, padding="max_length", max_length=8), "labels": at % 2} for at, text in enumerate(TEXTS)]
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            use_cpu=not on_gpu,
            max_steps=3,
            per_device_train_batch_size=2,
            logging_steps=1,
            save_strategy="no",
            report_to=[],
        )
        trainer = Trainer(model, arguments, train_dataset=data, eval_dataset=data)
        trainer.train()
        assert model.device.type == ("cuda" if on_gpu else "cpu")
        found = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
        found.append(trainer.evaluate()["eval_loss"])
        trainer.save_model()
        saved = AutoModelForSequenceClassification.from_pretrained(folder).state_dict()
        assert all(torch.equal(saved[name], value.cpu()) for name, value in model.state_dict().items())
        trainer.accelerator.state._reset_state(reset_partial_state=True)
    gc.collect()
    return found


if __name__ == "__main__":
    on_gpu, on_cpu = losses(on_gpu=True), losses(on_gpu=False)
    assert len(on_gpu) == 4, on_gpu
    differences = [abs(got - expected) for got, expected in zip(on_gpu, on_cpu, strict=True)]
    assert all(difference <= 1e-3 for difference in differences), (on_gpu, on_cpu)
    print(f"PyTorch {torch.__version__}, losses within {max(differences):.1e} of the CPU's")
