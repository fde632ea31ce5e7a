"""llama.cpp with every layer on the GPU: generated text and perplexity, beside the CPU's."""

import os
import re
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEPS = Path(os.environ["DEPS"])
TOOLS = DEPS / "llama/bin"
PLACES = {"gpu": ["-ngl", "99"], "cpu": ["-ngl", "0", "--device", "none"]}
CONTEXT = 512
# With quantised weights both sides round activations to 8 bits, each in its own way. That noise alone
# is about 1% of the perplexity of one chunk, so those models get a longer text.
CHUNKS = {"F16": 1, "Q8_0": 3, "Q4_K_M": 3}


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL)
    print(done.stdout, done.stderr, file=sys.stderr, flush=True)
    done.check_returncode()
    return done


def model(kind):
    file = DEPS / f"models/smollm2-{kind}.gguf"
    partial = file.with_suffix(".partial")
    if not file.exists():
        if kind == "F16":
            folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"])
            run(sys.executable, TOOLS / "convert_hf_to_gguf.py", folder, "--outtype", "f16", "--outfile", partial)
        else:
            run(TOOLS / "llama-quantize", model("F16"), partial, kind)
        partial.rename(file)
    return file


def perplexity(kind, place):
    text = Path(__file__).parents[2] / "LICENSE-APACHE"
    sizes = ["-c", CONTEXT, "-b", CONTEXT, "--chunks", CHUNKS[kind]]
    done = run(TOOLS / "llama-perplexity", "-m", model(kind), "-f", text, *sizes, "--no-warmup", *PLACES[place])
    on_gpu, layers = re.search(r"offloaded (\d+)/(\d+) layers", done.stderr).groups()
    assert on_gpu == (layers if place == "gpu" else "0")
    return float(re.search(r"PPL = ([\d.]+)", done.stdout + done.stderr)[1])


def completion(kind):
    prompt = ["-p", "The capital of France is", "-n", 8, "--temp", 0, "-no-cnv", "--no-display-prompt"]
    return run(TOOLS / "llama-completion", "-m", model(kind), "-c", 256, *prompt, *PLACES["gpu"]).stdout


if __name__ == "__main__":
    summary = []
    for kind in sys.argv[1:] or CHUNKS:
        assert "Paris" in completion(kind)
        on_gpu, on_cpu = perplexity(kind, "gpu"), perplexity(kind, "cpu")
        assert abs(on_gpu / on_cpu - 1) <= 0.01, (kind, on_gpu, on_cpu)
        summary.append(f"{kind} {on_gpu:.2f} (CPU {on_cpu:.2f})")
    print("perplexity", ", ".join(summary))
