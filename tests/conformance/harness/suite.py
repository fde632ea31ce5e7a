"""What a recorded suite is, and how a run of one is judged."""

import fnmatch
import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

SHOWN_DIFFERENCES = 8


@dataclass(frozen=True)
class Options:
    filters: tuple[str, ...] = ()
    jobs: int = 1
    #: The major version of the CUDA libraries to load.
    cuda: int = 12
    #: Whether to pass on what the scenarios print.
    show_output: bool = False
    #: At most so many are chosen, by lot.
    sample: int | None = None
    seed: str = ""

    def choose(self, names: Iterable[str]) -> list[str]:
        """The names that contain a filter or match it as a glob; all of them if there is no filter."""
        filters = self.filters or ("",)
        chosen = [name for name in names if any(part in name or fnmatch.fnmatchcase(name, part) for part in filters)]
        if self.sample is None or self.sample >= len(chosen):
            return chosen
        drawn = set(random.Random(self.seed).sample(chosen, self.sample))
        return [name for name in chosen if name in drawn]


@dataclass(frozen=True)
class Difference:
    """One line of a scenario's transcript that is not as recorded."""

    line: int
    #: What was given in its place. An excuse holds for this answer alone.
    answer: str
    explanation: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.answer.encode()).hexdigest()[:8]


#: A scenario's name, and how it departs from its recording.
Result = tuple[str, list[Difference]]


class Suite(Protocol):
    def names(self) -> list[str]:
        """Every scenario, each named `AREA/NAME` or `NAME`."""

    def check(self, options: Options) -> Iterator[Result]:
        """Runs the chosen scenarios against the recording."""

    def record(self, options: Options) -> Iterator[Result]:
        """Runs the chosen scenarios, and stores the answers of those that show no difference."""

    def show(self, name: str, options: Options) -> None:
        """Prints what one scenario does."""


def judge(chosen: list[str], results: Iterable[Result], excuses: dict[str, str]) -> bool:
    """Prints the results, and says whether every chosen scenario ran and differed exactly as excused.

    `excuses` maps `NAME:LINE` to the digest of the answer that is excused there.
    """
    verdicts: dict[str, str] = {}
    for name, differences in results:
        excused = {place: digest for place, digest in excuses.items() if scenario_of(place) == name}
        found = {f"{name}:{difference.line}": difference for difference in differences}
        complaints = [
            f'{difference.explanation}\n(gives.{difference.digest} = ["{place}"])'
            for place, difference in found.items()
            if excused.get(place) != difference.digest
        ]
        complaints += [f"{place} is as recorded: remove its excuse" for place in excused if place not in found]
        verdicts[name] = "failed" if complaints else "excused" if excused else "passed"
        if complaints:
            complain(name, complaints)
    for name in chosen:
        if name not in verdicts:
            verdicts[name] = "failed"
            complain(name, ["it did not run"])
    counts = Counter(verdicts.values())
    print(f"{counts['passed']} passed, {counts['excused']} known differences, {counts['failed']} failed")
    return bool(chosen) and not counts["failed"]


def scenario_of(place: str) -> str:
    return place.rpartition(":")[0]


def complain(name: str, complaints: list[str]) -> None:
    shown, others = complaints[:SHOWN_DIFFERENCES], complaints[SHOWN_DIFFERENCES:]
    lines = "\n".join(shown + ([f"and {len(others)} more"] if others else [])).splitlines()
    print(f"FAIL {name}", *lines, sep="\n    ", flush=True)
