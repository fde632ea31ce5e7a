"""Scenarios that make arrays and textures, and sample them.

A line of the form `WHAT within TOLERANCE -> WORDS` holds 32-bit floats that may differ by that much.
"""

import re
import struct
from pathlib import Path

from driver.probe import Probe, gather
from harness.children import Line, Note
from harness.suite import Options
from harness.transcripts import TranscriptSuite

from .scenarios.kit import reset

# A fault ends all use of the GPU, so `faults` comes last.
AREAS = ("calls", "references", "formats", "sampling", "levels", "surfaces", "faults")
WORDS = re.compile(r"(.*?)(?: within (\S+))? -> ((?:[0-9a-f]{8} ?)+)")


class Textures(TranscriptSuite):
    def __init__(self) -> None:
        self._scenarios = gather("textures.scenarios", AREAS)

    def names(self) -> list[str]:
        return list(self._scenarios)

    def play(self, name: str, note: Note, options: Options) -> None:
        probe = Probe(note)
        self._scenarios[name](probe)
        reset(probe)

    def file_of(self, name: str) -> Path:
        return Path(__file__).with_name("expected.json.xz")

    def mismatch(self, expected: Line, got: Line) -> str | None:
        wanted, found = WORDS.fullmatch(expected), WORDS.fullmatch(got)
        if not wanted or not found or wanted.group(1, 2) != found.group(1, 2) or len(expected) != len(got):
            return super().mismatch(expected, got)
        wrong = [
            f"[{index // 4}].{'xyzw'[index % 4]} is {b} ({as_float(b):.6g}), not {a} ({as_float(a):.6g})"
            for index, (a, b) in enumerate(zip(wanted[3].split(), found[3].split(), strict=True))
            if a != b and not (wanted[2] and abs(as_float(a) - as_float(b)) <= float(wanted[2]))
        ]
        return f"{wanted[1]}: {len(wrong)} wrong: " + "; ".join(wrong[:3]) if wrong else None


def as_float(word: str) -> float:
    return float(struct.unpack(">f", bytes.fromhex(word))[0])
