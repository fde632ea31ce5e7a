#!/usr/bin/env python3
"""Run the CUDA driver API scenarios against a libcuda.so.1, and compare or record the answers."""

import argparse
import difflib
import fnmatch
import functools
import importlib.util
import json
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True

from harness.probe import Abort, Probe, Scenario  # noqa: E402

HERE = Path(__file__).resolve().parent
DIFF_LINES = 12
# These change what a driver answers, so scenarios never inherit them.
UNSET = ("CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "CUDA_DEVICE_MAX_CONNECTIONS")

# By whether a scenario failed, and whether it is listed as an expected failure.
VERDICTS = {
    (False, False): "ok  ",
    (True, False): "FAIL",
    (True, True): "fails as expected:",
    (False, True): "PASSES, but is listed as an expected failure:",
}

Recording = dict[str, list[str]]


@dataclass(frozen=True)
class Outcome:
    lines: list[str]
    problem: str  # why the scenario did not reach its end; empty if it did
    stderr: str


def area_of(name: str) -> str:
    return name.partition("/")[0]


@functools.cache
def load_area(suite: Path, area: str) -> dict[str, Scenario]:
    spec = importlib.util.spec_from_file_location(area, suite / "scenarios" / f"{area}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {f"{area}/{name}": body for name, body in module.area.scenarios.items()}


def all_names(suite: Path) -> list[str]:
    modules = sorted((suite / "scenarios").glob("[a-z]*.py"))
    return [name for path in modules for name in load_area(suite, path.stem)]


def matches(name: str, patterns: list[str]) -> bool:
    return not patterns or any(p in name or fnmatch.fnmatchcase(name, p) for p in patterns)


def read_recording(suite: Path) -> Recording:
    files = sorted((suite / "expected").glob("*.json"))
    return {name: lines for f in files for name, lines in json.loads(f.read_text()).items()}


def write_recording(suite: Path, names: list[str], recording: Recording) -> None:
    (suite / "expected").mkdir(exist_ok=True)
    for area in {area_of(name) for name in names}:
        part = {n: recording[n] for n in names if area_of(n) == area and n in recording}
        (suite / "expected" / f"{area}.json").write_text(json.dumps(part, indent=1) + "\n")


def run_here(name: str, args: argparse.Namespace) -> int:
    """Run one scenario in this process: transcript on stdout, all other output on stderr."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    transcript = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        load_area(args.suite, area_of(name))[name](Probe(args.lib, transcript))
    except Abort as why:
        print(why, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def run_isolated(name: str, args: argparse.Namespace) -> Outcome:
    """Run one scenario in a child. This process never starts the driver, so a fork is as fresh as a new Python."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(out.fileno(), 1)
                os.dup2(err.fileno(), 2)
                signal.setitimer(signal.ITIMER_REAL, args.timeout)
                os._exit(run_here(name, args))
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        problem = f"crashed: {signal.strsignal(-code)}" if code < 0 else "stopped early" if code else ""
        if code == -signal.SIGALRM:
            problem = f"timed out after {args.timeout:g} s"
        out.seek(0)
        err.seek(0)
        return Outcome(out.read().decode(errors="replace").splitlines(), problem, err.read().decode(errors="replace"))


def run_repeatedly(times: int, args: argparse.Namespace, name: str) -> list[Outcome]:
    return [run_isolated(name, args) for _ in range(times)]


def run_all(names: list[str], times: int, args: argparse.Namespace) -> Iterator[tuple[str, list[Outcome]]]:
    for variable in UNSET:
        os.environ.pop(variable, None)
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("fork")) as pool:
        yield from zip(names, pool.map(functools.partial(run_repeatedly, times, args), names), strict=True)


def complaints(expected: list[str] | None, got: Outcome) -> list[str]:
    """Say how an outcome departs from the expected transcript; empty when it passes."""
    if expected is None:
        return ["no recording"]
    found = [got.problem, *(f"stderr   {line}" for line in got.stderr.splitlines()[-4:])] if got.problem else []
    for tag, a0, a1, b0, b1 in difflib.SequenceMatcher(None, expected, got.lines, autojunk=False).get_opcodes():
        if tag != "equal":
            for i in range(max(a1 - a0, b1 - b0)):
                found += [f"expected {line}" for line in expected[a0:a1][i : i + 1]]
                found += [f"got      {line}" for line in got.lines[b0:b1][i : i + 1]]
    return found


def read_expected_failures(path: Path | None) -> set[str]:
    """The names in a file of lines `NAME  # reason`."""
    lines = path.read_text().splitlines() if path else []
    return {name for line in lines if (name := line.partition("#")[0].strip())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="substring or glob of scenario names")
    parser.add_argument("--lib", default="libcuda.so.1", help="library to load (default: the loader's libcuda.so.1)")
    parser.add_argument("--suite", type=Path, default=HERE, help="directory holding scenarios/ and expected/")
    parser.add_argument("--jobs", "-j", type=int, default=os.cpu_count() or 1, help="scenarios run at once")
    parser.add_argument("--timeout", type=float, default=60, help="seconds per scenario (default: 60)")
    parser.add_argument("--list", action="store_true", help="print the scenario names and stop")
    parser.add_argument("--record", action="store_true", help="store this library's answers as the expected ones")
    parser.add_argument("--repeat", type=int, default=2, help="runs that must agree when recording (default: 2)")
    parser.add_argument("--verbose", "-v", action="store_true", help="name passing scenarios, print whole diffs")
    parser.add_argument("--one", metavar="NAME", help="run NAME in this process and print its transcript")
    parser.add_argument("--expected-failures", type=Path, metavar="FILE", help="scenarios that must fail, one a line")
    args = parser.parse_args()
    if os.path.isfile(args.lib) and args.lib != parser.get_default("lib"):
        args.lib = os.path.abspath(args.lib)
    if args.one:
        os._exit(run_here(args.one, args))  # scenarios leave callbacks and resources behind

    names = all_names(args.suite)
    chosen = [name for name in names if matches(name, args.filters)]
    if not chosen:
        parser.error("no scenario matches")
    if args.list:
        print("\n".join(chosen))
        return 0

    known = read_expected_failures(args.expected_failures)
    if unknown := known.difference(names):
        parser.error(f"{args.expected_failures} lists what is not a scenario: {', '.join(sorted(unknown))}")

    recording = read_recording(args.suite)
    surprises = 0
    passed: Counter[str] = Counter()
    total: Counter[str] = Counter()
    try:
        for name, outcomes in run_all(chosen, args.repeat if args.record else 1, args):
            expected = outcomes[0].lines if args.record else recording.get(name)
            found = next(filter(None, (complaints(expected, got) for got in outcomes)), [])
            total[area_of(name)] += 1
            passed[area_of(name)] += not found
            if args.record and found:
                recording.pop(name, None)
            elif args.record:
                recording[name] = outcomes[0].lines
            if len(found) > DIFF_LINES and not args.verbose:
                found[DIFF_LINES:] = [f"... {len(found) - DIFF_LINES} more lines (--verbose shows them)"]
            surprising = bool(found) != (name in known)
            surprises += surprising
            if surprising or args.verbose:
                print(f"{VERDICTS[bool(found), name in known]} {name}", *found, sep="\n    ", flush=True)
    finally:
        if args.record:
            write_recording(args.suite, names, recording)
    for area, count in total.items():
        print(f"{area:<10}{passed[area]:>4} /{count:>4}")
    failed = total.total() - passed.total()
    if args.expected_failures:
        print(f"{len(known.intersection(chosen))} expected to fail, {surprises} unexpected results")
    print(f"{passed.total()} passed, {failed} failed")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
