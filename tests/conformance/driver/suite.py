"""Short sequences of driver calls, each in a process of its own."""

import os
from pathlib import Path

from harness.children import Note
from harness.suite import Options
from harness.transcripts import TranscriptSuite

from .probe import Probe, gather

HERE = Path(__file__).parent
# These change what a driver answers, so scenarios never inherit them.
UNSET = ("CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "CUDA_DEVICE_MAX_CONNECTIONS")


class Driver(TranscriptSuite):
    isolates = True
    seconds = 60.0

    def __init__(self) -> None:
        self._scenarios = gather("driver.scenarios", sorted(file.stem for file in HERE.glob("scenarios/[a-z]*.py")))

    def names(self) -> list[str]:
        return list(self._scenarios)

    def play(self, name: str, note: Note, options: Options) -> None:
        for variable in UNSET:
            os.environ.pop(variable, None)
        os.environ["CUDA_CACHE_DISABLE"] = "1"
        self._scenarios[name](Probe(note))

    def file_of(self, name: str) -> Path:
        return HERE / "expected" / f"{name.partition('/')[0]}.json"
