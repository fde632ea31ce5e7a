"""A suite of Python scenarios. Each gives a transcript, which is compared line by line with the one recorded."""

import json
import lzma
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .children import Line, Note, Outcome, run_batches
from .suite import Difference, Options, Result

Recording = dict[str, list[Line]]
SHOWN_OUTPUT_LINES = 4


class TranscriptSuite(ABC):
    #: Whether each scenario gets a process of its own. While recording, it always does.
    isolates = False
    #: The time that one scenario may take.
    seconds = 300.0

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def play(self, name: str, note: Note, options: Options) -> None:
        """Runs a scenario in this process."""

    @abstractmethod
    def file_of(self, name: str) -> Path:
        """Where a scenario's recording is: a `.json` or `.json.xz` that maps names to transcripts."""

    def mismatch(self, expected: Line, got: Line) -> str | None:
        """How a line departs from its recording, if it does. A suite with tolerances extends this."""
        return None if expected == got else f"expected {expected!s:.200}\ngot      {got!s:.200}"

    def check(self, options: Options) -> Iterator[Result]:
        names = options.choose(self.names())
        recording = {name: lines for file in set(map(self.file_of, names)) for name, lines in read(file).items()}
        for outcome in self._run([[name] for name in names] if self.isolates else [names], options):
            if outcome.name in recording:
                yield outcome.name, self._differences(recording[outcome.name], outcome)
            else:
                yield outcome.name, [Difference(0, "", "it has no recording")]

    def record(self, options: Options) -> Iterator[Result]:
        """Each scenario runs twice, and the runs must agree."""
        alone = [[name] for name in options.choose(self.names())]
        first = {outcome.name: outcome for outcome in self._run(alone, options)}
        new: dict[Path, Recording] = {}
        for second in self._run(alone, options):
            name, lines = second.name, first[second.name].lines
            differences = self._differences(lines, first[name]) or self._differences(lines, second)
            if not differences:
                new.setdefault(self.file_of(name), {})[name] = lines
            yield name, differences
        for file, transcripts in new.items():
            both = read(file) | transcripts
            write(file, {name: both[name] for name in self.names() if name in both})

    def show(self, name: str, options: Options) -> None:
        """Runs in this process, for a debugger."""
        self.play(name, partial(print, flush=True), options)
        os._exit(0)

    def _run(self, batches: list[list[str]], options: Options) -> Iterator[Outcome]:
        for outcome in run_batches(partial(self.play, options=options), batches, options.jobs, self.seconds):
            if options.show_output:
                sys.stderr.write(outcome.output)
            yield outcome

    def _differences(self, expected: list[Line], outcome: Outcome) -> list[Difference]:
        got, found = outcome.lines, []
        for at, line in enumerate(got):
            problem = self.mismatch(expected[at], line) if at < len(expected) else f"not expected: {line!s:.200}"
            if problem:
                place = f"line {at + 1}" + (f", after {got[at - 1]!s:.80}" if at else "")
                found.append(Difference(at + 1, json.dumps(line), f"{place}:\n{problem}"))
        if outcome.problem or len(got) < len(expected):
            problem = outcome.problem or f"expected {expected[len(got)]!s:.200}"
            output = outcome.output.splitlines()[-SHOWN_OUTPUT_LINES:]
            explanation = "\n".join([f"it stopped at line {len(got) + 1}: {problem}", *output])
            found.append(Difference(len(got) + 1, problem, explanation))
        return found


def read(file: Path) -> Recording:
    if not file.exists():
        return {}
    with (lzma.open if file.suffix == ".xz" else open)(file, "rt") as text:
        return dict(json.load(text))


def write(file: Path, recording: Recording) -> None:
    with (lzma.open if file.suffix == ".xz" else open)(file, "wt") as text:
        print(json.dumps(recording, indent=1), file=text)
