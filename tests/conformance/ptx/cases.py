"""The case files: reading, choosing and writing cases. README.md describes the format."""

import hashlib
import json
import lzma
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

SUFFIX = ".jsonl.xz"
POISON = b"\xcd"
# Follows every buffer, and must survive the run.
GUARD = POISON * 64

Case = dict[str, Any]
Argument = dict[str, Any]
# For each argument, its buffer and guard after the launch; empty for a value.
Results = list[bytes]


def family_of(name: str) -> str:
    return name.split("/")[0]


def initial(argument: Argument) -> bytes:
    """An argument's bytes before the launch."""
    if argument["kind"] == "out":
        return POISON * int(argument["size"])
    return bytes.fromhex(argument["data"])


def load(folder: Path, families: list[str]) -> dict[str, list[Case]]:
    """The cases of these families, or of all if none is named."""
    present = sorted(path.name.removesuffix(SUFFIX) for path in folder.glob("*" + SUFFIX))
    if unknown := set(families) - set(present):
        sys.exit(f"no family {', '.join(sorted(unknown))}; there are: {', '.join(present)}")
    suite = {}
    for family in families or present:
        with lzma.open(folder / (family + SUFFIX), "rt") as lines:
            suite[family] = [json.loads(line) for line in lines]
    return suite


def select(suite: dict[str, list[Case]], patterns: list[str], sample: int | None) -> list[Case]:
    def wanted(name: str) -> bool:
        return not patterns or any(text in name or fnmatchcase(name, text) for text in patterns)

    def shuffled(family: list[Case]) -> list[str]:
        names = (case["name"] for case in family if wanted(case["name"]))
        return sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())

    ranked = sorted(entry for family in suite.values() for entry in enumerate(shuffled(family)))
    chosen = {name for _, name in ranked[:sample]}
    return [case for family in suite.values() for case in family if case["name"] in chosen]


def save(folder: Path, family: str, cases: list[Case]) -> None:
    partial = folder / f"{family}.part"
    with lzma.open(partial, "wt") as lines:
        lines.writelines(json.dumps(case, separators=(",", ":")) + "\n" for case in cases)
    partial.replace(folder / (family + SUFFIX))
