"""Scenarios of cuBLAS and cuBLASLt calls. A line is a status, exact values, or values with a tolerance."""

import ctypes
from pathlib import Path

from harness.children import Line, Note
from harness.suite import Options
from harness.transcripts import TranscriptSuite

from .scenarios import SCENARIOS
from .session import Session


class Blas(TranscriptSuite):
    def names(self) -> list[str]:
        return list(SCENARIOS)

    def play(self, name: str, note: Note, options: Options) -> None:
        sonames = ["libcuda.so.1", f"libcublas.so.{options.cuda}", f"libcublasLt.so.{options.cuda}"]
        cuda, blas, lt = map(ctypes.CDLL, sonames)
        with Session(cuda, blas, lt, note) as session:
            SCENARIOS[name](session)

    def file_of(self, name: str) -> Path:
        return Path(__file__).with_name("expected.json.xz")

    def mismatch(self, expected: Line, got: Line) -> str | None:
        if not isinstance(expected, dict) or not isinstance(got, dict):
            return super().mismatch(expected, got)
        pairs = enumerate(zip(expected["values"], got["values"], strict=True))
        wrong = [(at, a, b) for at, (a, b) in pairs if not abs(a - b) <= expected["tolerance"]]
        return f"(index, expected, got) {wrong[:3]}" if wrong else None
