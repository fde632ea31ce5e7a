#!/usr/bin/env python3
"""Runs a recorded suite on the CUDA libraries that the loader finds, and compares or records the answers."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from blas.suite import Blas
from convolution.suite import Convolution
from cudnn.suite import Cudnn
from driver.suite import Driver
from harness.excuses import read_excuses
from harness.suite import Options, Suite, judge, scenario_of
from ptx.suite import Ptx
from textures.suite import Textures

HERE = Path(__file__).parent
#: By the folder that holds the recordings.
SUITES: dict[str, Callable[[], Suite]] = {
    "blas": Blas,
    "convolution": Convolution,
    "cudnn": Cudnn,
    "driver": Driver,
    "ptx": Ptx,
    "ptx/more": lambda: Ptx("more"),
    "textures": Textures,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="a part of the names to run, or a glob")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes at once")
    parser.add_argument("--sample", type=int, metavar="N", help="run only so many of those, chosen by lot")
    parser.add_argument("--seed", default=Options.seed, help="any text, which decides that lot")
    parser.add_argument("--cuda", type=int, default=Options.cuda, help="the major version of the libraries to load")
    parser.add_argument("--show-output", action="store_true", help="pass on what the scenarios print")
    parser.add_argument("--excuses", type=Path, metavar="FILE", help="beside the suite's expected-failures.toml")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--list", action="store_true", help="print the chosen names")
    action.add_argument("--show", action="store_true", help="print the transcript or the PTX of the first one chosen")
    action.add_argument("--record", action="store_true", help="store the answers; only on NVIDIA's libraries")
    args = parser.parse_intermixed_args()
    if args.sample is not None and args.sample < 1:
        parser.error("--sample needs a positive number")

    suite = SUITES[args.suite]()
    options = Options(tuple(args.filters), args.jobs, args.cuda, args.show_output, args.sample, args.seed)
    names = suite.names()
    chosen = options.choose(names)
    if not chosen:
        parser.error("no scenario matches")
    if args.list:
        print(*chosen, sep="\n")
        return 0
    if args.show:
        suite.show(chosen[0], options)
        return 0
    if args.record:
        return 0 if judge(chosen, suite.record(options), {}) else 1

    own = HERE / args.suite / "expected-failures.toml"
    excuses = (read_excuses(own) if own.exists() else {}) | (read_excuses(args.excuses) if args.excuses else {})
    if unknown := set(map(scenario_of, excuses)).difference(names):
        parser.error(f"what is excused is not a scenario: {', '.join(sorted(unknown))}")
    return 0 if judge(chosen, suite.check(options), excuses) else 1


if __name__ == "__main__":
    sys.exit(main())
