"""Runs the first samples of each operator in PyTorch's own database, in float32, on the GPU and the CPU.

Arguments choose operators by name. The operators run in a child process, which is replaced when
one crashes it, hangs or spoils its context, so that every operator gets a verdict.
"""

import collections
import faulthandler
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = 3
SECONDS_PER_OPERATOR = 600
# The libraries that Cuprite does not replace, as errors and its own messages spell them. An
# operator may fail only if both name the same one.
LIBRARIES = ["cufft", "cusolver", "cusparse", "magma"]


def listed(file):
    """The names in a file of `NAME...  # reason` lines."""
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return {name for line in lines for name in line.split("#")[0].split()}


def compare(operator):
    import torch
    from torch.utils._pytree import tree_map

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


def work(first, report, names):
    """Writes one line before each operator from number `first` on, and one with its verdict."""
    import torch
    from torch.testing._internal.common_methods_invocations import op_db

    excluded = listed("operators-excluded.txt")
    operators = [operator for operator in op_db if not names or operator.full_name in names]
    for operator in operators[first:]:
        print(json.dumps([operator.full_name, "crashed", ""]), file=report, flush=True)
        faulthandler.dump_traceback_later(SECONDS_PER_OPERATOR, exit=True)
        verdict, detail = "match", ""
        if not all(operator.supports_dtype(torch.float32, device) for device in ["cpu", "cuda"]):
            verdict = "without float32 on both"
        elif operator.full_name in excluded:
            verdict = "excluded"
        else:
            try:
                compare(operator)
            except Exception as error:
                detail = " ".join(str(error).split())[:300]
                said = Path(os.environ["OPERATORS_LOG"]).read_text(errors="replace").lower()
                named = [name for name in LIBRARIES if re.search(f"^cuprite: .*{name}", said, re.MULTILINE)]
                names_library = isinstance(error, RuntimeError) and any(name in detail.lower() for name in named)
                verdict = "name a missing library" if names_library else "wrong"
        print(json.dumps([operator.full_name, verdict, detail]), file=report, flush=True)
        print(operator.full_name, verdict, detail, file=sys.stderr, flush=True)
        torch.cuda.synchronize()


def main(names):
    verdicts = {}
    while True:
        done = len(verdicts)
        with tempfile.NamedTemporaryFile("r") as report, tempfile.NamedTemporaryFile("r") as log:
            command = [sys.executable, __file__, *names]
            settings = {"OPERATORS_FIRST": str(done), "OPERATORS_REPORT": report.name, "OPERATORS_LOG": log.name}
            with open(log.name, "a") as output:
                status = subprocess.run(command, env=os.environ | settings, stdout=output, stderr=output).returncode
            sys.stderr.write(log.read())
            verdicts |= {name: verdict for name, verdict, _ in map(json.loads, report)}
        if status == 0:
            break
        assert len(verdicts) > done, "the child fails outside any operator"

    failed = {name for name, verdict in verdicts.items() if verdict in ["wrong", "crashed"]}
    print("failed:", *sorted(failed), file=sys.stderr)
    print(", ".join(f"{count} {verdict}" for verdict, count in collections.Counter(verdicts.values()).most_common()))
    return 1 if failed or not verdicts else 0


if __name__ == "__main__":
    if "OPERATORS_REPORT" in os.environ:
        with open(os.environ["OPERATORS_REPORT"], "w") as report:
            work(int(os.environ["OPERATORS_FIRST"]), report, sys.argv[1:])
    else:
        sys.exit(main(sys.argv[1:]))
