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

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from harness.excuses import read_excuses

SAMPLES = 3
EXCUSES = read_excuses(Path(__file__).with_name("operators.toml"))
# The errors that a refusal leaves in the context.
STICKY_ERRORS = re.compile("operation not supported|no kernel image is available")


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


def is_blamed(library, error, earlier):
    """Whether Cuprite has named the library, and the error names it too or is the sticky one that follows."""
    message = re.compile(f"^cuprite: .*{library}", re.MULTILINE | re.IGNORECASE)
    if library in str(error).lower():
        return message.search(printed())
    return STICKY_ERRORS.search(str(error)) and message.search(printed()[earlier:])


def operators():
    from torch.testing._internal.common_methods_invocations import op_db

    unknown = EXCUSES.keys() - {operator.full_name for operator in op_db}
    assert not unknown, f"operators.toml lists what is no operator: {unknown}"
    names = sys.argv[1:]
    return [(operator.full_name, operator) for operator in op_db if not names or operator.full_name in names]


def judge(operator):
    if not all(operator.supports_dtype(torch.float32, device) for device in ["cpu", "cuda"]):
        return "without float32 on both"
    excuse = EXCUSES.get(operator.full_name)
    if excuse == "incomparable":
        return "excluded"
    earlier = len(printed())
    try:
        compare(operator)
    except RuntimeError as error:
        if excuse and is_blamed(excuse, error, earlier):
            return "name a missing library"
        raise
    assert not excuse, "it matches: take it out of operators.toml"
    return "match"


if __name__ == "__main__":
    run_cases(operators, judge)
