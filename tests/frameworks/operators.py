"""Runs the first samples of each operator in PyTorch's own database, in float32, on the GPU and the CPU.

Arguments choose operators by name.
"""

import itertools
import re
import sys
from pathlib import Path

import torch
from isolated import printed, run_cases
from torch.utils._pytree import tree_map

SAMPLES = 3
# The libraries that Cuprite does not replace, as errors and its own messages spell them. An
# operator may fail only if both name the same one.
LIBRARIES = ["cufft", "cusolver", "cusparse", "magma"]
# Or else with the error that a refusal leaves in the context, right after a message that names one.
STICKY_ERRORS = re.compile("operation not supported|no kernel image is available")


def listed(file):
    """The names in a file of `NAME...  # reason` lines."""
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return {name for line in lines for name in line.split("#")[0].split()}


def compare(operator):
    def moved(value):
        if isinstance(value, torch.Tensor):
            return value.cpu()
        return "cpu" if isinstance(value, torch.device | str) and str(value).startswith("cuda") else value

    torch.manual_seed(0)
    samples = list(itertools.islice(operator.sample_inputs("cuda", torch.float32), SAMPLES))
    assert samples, "it has no samples"
    for sample in samples:
        on_cpu = sample.transform(moved)
        on_cpu.args, on_cpu.kwargs = tree_map(moved, (on_cpu.args, on_cpu.kwargs))
        expected = sample.output_process_fn_grad(operator(on_cpu.input, *on_cpu.args, **on_cpu.kwargs))
        got = sample.output_process_fn_grad(operator(sample.input, *sample.args, **sample.kwargs))
        torch.cuda.synchronize()
        # PyTorch's own test of this, test_compare_cpu, allows 1e-3.
        torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3, equal_nan=True, check_device=False)


def libraries_in(log):
    return [name for name in LIBRARIES if re.search(f"^cuprite: .*{name}", log.lower(), re.MULTILINE)]


def operators():
    from torch.testing._internal.common_methods_invocations import op_db

    names = sys.argv[1:]
    return [(operator.full_name, operator) for operator in op_db if not names or operator.full_name in names]


def judge(operator):
    if not all(operator.supports_dtype(torch.float32, device) for device in ["cpu", "cuda"]):
        return "without float32 on both"
    if operator.full_name in listed("operators-excluded.txt"):
        return "excluded"
    earlier = len(printed())
    try:
        compare(operator)
    except RuntimeError as error:
        in_error = any(name in str(error).lower() for name in libraries_in(printed()))
        if in_error or (STICKY_ERRORS.search(str(error)) and libraries_in(printed()[earlier:])):
            return "name a missing library"
        raise
    return "match"


if __name__ == "__main__":
    run_cases(operators, judge)
