#!/usr/bin/env python3
"""Runs the PTX conformance suite against a CUDA driver library. See README.md."""

import argparse
import os
import sys
from collections import Counter
from json import dumps
from pathlib import Path

import cases as suite
import judge
from cases import Case
from execute import execute


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite", metavar="DIR", type=Path, default=Path(__file__).parent, help="case files")
    add("--lib", metavar="PATH", default="libcuda.so.1", help="the driver library")
    add("--family", action="append", default=[], help="only these (repeat, or use commas)")
    add("--name", action="append", default=[], help="only names with this text or glob (repeat)")
    add("--sample", metavar="N", type=int, help="always the same N, spread over the families")
    add("--jobs", metavar="N", type=int, default=min(8, os.cpu_count() or 1), help="processes")
    add("--timeout", metavar="SECONDS", type=float, default=120, help="limit for one case")
    add("--expected-failures", metavar="FILE", type=Path, help="the cases that must fail")
    add("--gpu", help="the GPU's name, for expected failures that list GPUs")
    add("--max-failures", metavar="N", type=int, default=10, help="printed for each family")
    add("--report", metavar="FILE", type=Path, help="write every verdict there, as JSON Lines")
    add("--list", action="store_true", help="print the selected names and stop")
    add("--show", action="store_true", help="print the selected cases' PTX and stop")
    add("--jit-level", metavar="N", type=int, help="load at this JIT optimisation level")
    add("--record", action="store_true", help="store the results (on NVIDIA's driver only)")
    options = parser.parse_args()
    options.family = [name for names in options.family for name in names.split(",")]
    if options.jobs < 1 or options.timeout <= 0 or (options.sample is not None and options.sample < 1):
        parser.error("--jobs, --timeout and --sample must be positive")
    if not options.suite.is_dir():
        parser.error(f"{options.suite} is not a folder")
    # `cuprite run --emulate` names the GPUs here, and the cases run on the first.
    options.gpu = options.gpu or os.environ.get("CUPRITE_EMULATE", "").split(",")[0]
    return options


def read_expected_failures(path: Path, gpu: str) -> set[str]:
    """The names on lines `NAME [GPU...]  # reason` that apply to this GPU."""
    try:
        lines = path.read_text().splitlines()
    except OSError as error:
        sys.exit(str(error))
    names = set()
    for number, line in enumerate(lines, 1):
        entry, _, reason = line.partition("#")
        if not entry.strip():
            continue
        name, *gpus = entry.split()
        if not reason.strip():
            sys.exit(f"{path}:{number}: {name} needs a reason")
        if not gpus or gpu in gpus:
            names.add(name)
    return names


def run(cases: list[Case], expected: set[str], options: argparse.Namespace) -> dict[str, str | None]:
    """Each case's error, or None if it passed. Prints the surprises as they come."""
    verdicts: dict[str, str | None] = {}
    printed: Counter[str] = Counter()
    for case, results in execute(cases, options.lib, options.jit_level, options.jobs, options.timeout):
        name = case["name"]
        if isinstance(results, str):
            error: str | None = results
        elif options.record:
            error = judge.stray_write(case, results) or judge.record(case, results)
        else:
            error = judge.mismatch(case, results) or judge.stray_write(case, results)
        verdicts[name] = error
        if name in expected and not error:
            print(f"PASS {name}: take it off the expected failures", flush=True)
        elif error and name not in expected:
            printed[suite.family_of(name)] += 1
            if printed[suite.family_of(name)] <= options.max_failures:
                print(f"FAIL {name}: {error}", flush=True)
    return verdicts


def summarise(verdicts: dict[str, str | None], expected: set[str]) -> None:
    passed = Counter(suite.family_of(name) for name, error in verdicts.items() if not error)
    failed = Counter(suite.family_of(name) for name, error in verdicts.items() if error)
    print(f"\n{'family':<14}{'passed':>8}{'failed':>8}")
    for family in sorted(passed + failed):
        print(f"{family:<14}{passed[family]:>8}{failed[family]:>8}")
    if known := sum(1 for name in expected if verdicts.get(name)):
        print(f"{known} of the failures are expected")
    print(f"{passed.total()} passed, {failed.total()} failed")


def main() -> int:
    options = parse_options()
    families = suite.load(options.suite, options.family)
    cases = suite.select(families, options.name, options.sample)
    if not cases:
        sys.exit("no case is selected")
    if options.list or options.show:
        for case in cases:
            print(f"// {case['name']}\n{case['ptx']}" if options.show else case["name"])
        return 0

    expected: set[str] = set()
    if options.expected_failures:
        expected = read_expected_failures(options.expected_failures, options.gpu)
        unknown = expected - {case["name"] for family in families.values() for case in family}
        if options.family:
            unknown = {name for name in unknown if suite.family_of(name) in families}
        if unknown:
            sys.exit(f"{options.expected_failures} lists no such case: {', '.join(sorted(unknown))}")

    verdicts = run(cases, expected, options)
    if options.record:
        for family in {suite.family_of(name) for name, error in verdicts.items() if not error}:
            suite.save(options.suite, family, families[family])
    if options.report:
        lines = (dumps({"name": name, "error": verdicts[name]}) + "\n" for name in sorted(verdicts))
        options.report.write_text("".join(lines))
    summarise(verdicts, expected)
    return 0 if all(bool(error) == (name in expected) for name, error in verdicts.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
