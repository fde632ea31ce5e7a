#!/usr/bin/env python3
"""Runs the texture cases, all in one process, and compares them with the answers of NVIDIA's driver.

Transcripts are those of the driver conformance suite, whose harness this borrows. A line of the form
`WHAT within TOLERANCE -> WORDS` holds 32-bit floats that may differ by that much.
"""

import argparse
import importlib
import io
import json
import lzma
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

from cases.kit import reset

from harness.probe import Abort, Probe, Scenario

RECORDING = Path(__file__).with_name("recording.json.xz")
# A fault ends all use of the GPU, so `faults` comes last.
AREAS = ("calls", "references", "formats", "sampling", "levels", "surfaces", "faults")
WORDS = re.compile(r"(.*?)(?: within (\S+))? -> ((?:[0-9a-f]{8} ?)+)")


def cases(filters: list[str]) -> dict[str, Scenario]:
    found = {
        f"{area}/{name}": case
        for area in AREAS
        for name, case in importlib.import_module(f"cases.{area}").area.scenarios.items()
    }
    return {name: case for name, case in found.items() if not filters or any(part in name for part in filters)}


def transcript(case: Scenario) -> list[str]:
    lines = io.StringIO()
    probe = Probe("libcuda.so.1", lines)
    try:
        case(probe)
    except Abort as why:
        print(f"aborted: {why}", file=lines)
    reset(probe)
    return lines.getvalue().splitlines()


def record(name: str) -> list[str]:
    """Runs a case twice, each time in a process of its own, so that no other case can colour it."""
    command = [sys.executable, __file__, "--one", name]
    runs = [subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=60, check=True) for _ in range(2)]
    if runs[0].stdout != runs[1].stdout:
        raise SystemExit(f"{name} answers differently from run to run")
    return runs[0].stdout.splitlines()


def as_float(word: str) -> float:
    return float(struct.unpack(">f", bytes.fromhex(word))[0])


def difference(expected: str, got: str) -> str | None:
    if expected == got:
        return None
    wanted, found = WORDS.fullmatch(expected), WORDS.fullmatch(got)
    if not wanted or not found or wanted.group(1, 2) != found.group(1, 2) or len(expected) != len(got):
        return f"expected {expected[:200]}\n  got      {got[:200]}"
    wrong = [
        f"[{index // 4}].{'xyzw'[index % 4]} is {b} ({as_float(b):.6g}), not {a} ({as_float(a):.6g})"
        for index, (a, b) in enumerate(zip(wanted[3].split(), found[3].split(), strict=True))
        if a != b and not (wanted[2] and abs(as_float(a) - as_float(b)) <= float(wanted[2]))
    ]
    return f"{wanted[1]}: {len(wrong)} wrong: " + "; ".join(wrong[:3]) if wrong else None


def known_differences(path: Path | None) -> dict[str, list[str]]:
    """Reads lines `CASE: WHAT  # reason`. Only that line of the case's transcript may differ, and it must."""
    lines = (line.partition("#")[0].strip() for line in (path.read_text().splitlines() if path else []))
    return {name: [what] for name, _, what in (line.partition(": ") for line in lines if line)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run only the cases whose names contain one of these")
    parser.add_argument("--record", action="store_true", help="replace the recording; on NVIDIA's driver only")
    parser.add_argument("--expected-failures", type=Path, metavar="FILE", help="the known differences")
    parser.add_argument("--one", metavar="NAME", help="print the transcript of this case")
    options = parser.parse_args()
    if options.one:
        print(*transcript(cases([])[options.one]), sep="\n")
        return 0
    recorded = json.loads(lzma.decompress(RECORDING.read_bytes())) if RECORDING.exists() else {}
    selected = cases(options.filters)
    if options.record:
        with ThreadPoolExecutor() as pool:
            recorded.update(zip(selected, pool.map(record, selected), strict=True))
        kept = {name: recorded[name] for name in cases([]) if name in recorded}
        RECORDING.write_bytes(lzma.compress(json.dumps(kept, indent=0).encode()))
        return 0
    known = known_differences(options.expected_failures)
    if unknown := known.keys() - cases([]).keys():
        parser.error(f"these are not cases: {', '.join(sorted(unknown))}")
    failed = surprises = 0
    for name, case in selected.items():
        pairs = zip_longest(recorded.get(name, ["a recording"]), transcript(case), fillvalue="nothing")
        problems = [problem for pair in pairs if (problem := difference(*pair))]
        failed += bool(problems)
        if [problem.partition(":")[0] for problem in problems] != known.get(name, []):
            surprises += 1
            print(f"FAILED {name}", *problems[:8] or ["passes, but is listed as failing"], sep="\n  ", flush=True)
    if known:
        print(f"{len(known.keys() & selected.keys())} expected to fail, {surprises} unexpected results")
    print(f"{len(selected) - failed} passed, {failed} failed")
    return 1 if surprises or not selected else 0


if __name__ == "__main__":
    sys.exit(main())
