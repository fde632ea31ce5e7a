#!/usr/bin/env python3
"""Checks cuBLAS and cuBLASLt against the answers that NVIDIA's libraries gave."""

import argparse
import ctypes
import itertools
import json
import lzma
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Session
from scenarios import SCENARIOS

RECORDING = Path(__file__).with_name("expected.json.xz")
KNOWN = Path(__file__).with_name("expected-failures.txt")


def differences(expected: list[Any], got: list[Any]) -> Iterator[str]:
    last_call = None
    for step, (want, have) in enumerate(itertools.zip_longest(expected, got)):
        last_call = want if isinstance(want, list) else last_call
        if isinstance(want, dict) and isinstance(have, dict):
            pairs = enumerate(zip(want["values"], have["values"], strict=True))
            wrong = [(at, a, b) for at, (a, b) in pairs if not abs(a - b) <= want["tolerance"]]
            if wrong:
                yield f"step {step}, after {last_call}: (index, expected, got) {wrong[:3]}"
        elif want != have:
            place = f"step {step}, {expected[step - 1 : step]!s:.60}, {last_call}"
            yield f"{place}: expected {want!s:.80}, got {have!s:.80}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run only the scenarios whose names hold one of these")
    parser.add_argument("--major", default="12", help="the major version of the libraries to load")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write the answers; on NVIDIA's libraries only")
    options = parser.parse_args()

    names = ["libcuda.so.1", f"libcublas.so.{options.major}", f"libcublasLt.so.{options.major}"]
    cuda, blas, lt = map(ctypes.CDLL, names)
    expected = {} if options.record else json.loads(lzma.decompress(RECORDING.read_bytes()))
    lines = KNOWN.read_text().splitlines()
    known = set() if options.record else {name for line in lines for name in line.split("#")[0].split()}
    transcripts, failed = {}, 0
    for name, scenario in SCENARIOS.items():
        if options.filters and not any(part in name for part in options.filters):
            continue
        session = Session(cuda, blas, lt)
        try:
            with session:
                scenario(session)
            problems = [] if options.record else list(differences(expected[name], session.transcript))
        except RuntimeError as error:
            problems = [str(error)]
        transcripts[name] = session.transcript
        if name in known:
            problems = [] if problems else [f"it passes: take it out of {KNOWN.name}"]
        if problems:
            failed += 1
            print(f"FAIL {name}", *problems[:12], sep="\n    ", flush=True)
    if options.record:
        options.record.write_bytes(lzma.compress(json.dumps(transcripts).encode()))
    listed = len(known & transcripts.keys())
    print(f"{len(transcripts) - failed - listed} passed, {listed} known differences, {failed} failed")
    return 1 if failed or not transcripts else 0


if __name__ == "__main__":
    sys.exit(main())
