"""Runs scenarios in child processes, so that a crash or a hang fails only one.

This process never starts the driver, so a fork of it is as fresh as a new Python.
"""

import ctypes
import json
import os
import resource
import signal
import sys
import tempfile
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

#: A line of a transcript: anything that JSON can hold.
Line = Any
Note = Callable[[Line], None]
#: Runs the scenario of a name, which gives each line of its transcript to the `Note`.
Play = Callable[[str, Note], None]


class Abort(Exception):
    """A step that the scenario depends on failed."""


@dataclass
class Outcome:
    name: str
    lines: list[Line] = field(default_factory=list)
    #: Why the scenario did not reach its end; empty if it did.
    problem: str = ""
    #: What its process printed, if it was the last scenario there.
    output: str = ""


def run_batches(play: Play, batches: list[list[str]], jobs: int, seconds: float) -> Iterator[Outcome]:
    """Gives each batch a process. When a scenario does not reach its end, the rest of its batch get a new one."""
    waiting, running = deque(batches), dict[int, Child]()
    while waiting or running:
        while waiting and len(running) < jobs:
            child = Child(play, waiting.popleft(), seconds)
            running[child.pid] = child
        pid, status = os.wait()
        child = running.pop(pid)
        outcomes = child.outcomes(os.waitstatus_to_exitcode(status))
        if rest := child.names[len(outcomes) :]:
            waiting.appendleft(rest)
        yield from outcomes


class Child:
    """A process that runs scenarios in turn, and logs their progress as lines of JSON."""

    def __init__(self, play: Play, names: list[str], seconds: float) -> None:
        self.names, self._seconds = names, seconds
        self._events, self._output = (tempfile.TemporaryFile("a+", errors="replace") for _ in range(2))
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self._work(play)
            except BaseException as error:
                traceback.print_exc()
                self._log("stop", str(error) if isinstance(error, Abort) else repr(error))
            finally:
                os._exit(1)

    def _log(self, kind: str, value: Line = None) -> None:
        # One write, because a scenario may have several threads.
        os.write(self._events.fileno(), (json.dumps([kind, value]) + "\n").encode())

    def _work(self, play: Play) -> NoReturn:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for descriptor in (1, 2):
            os.dup2(self._output.fileno(), descriptor)
        for name in self.names:
            self._log("begin", name)
            signal.setitimer(signal.ITIMER_REAL, self._seconds)
            play(name, lambda line: self._log("line", line))
        self._log("end")
        # Scenarios that share a process clean up after themselves, so the libraries' exit handlers must work.
        # One that has a process to itself may leave callbacks and blocked streams behind.
        if len(self.names) > 1:
            ctypes.CDLL(None).exit(0)
        os._exit(0)

    def outcomes(self, code: int) -> list[Outcome]:
        """Those of the scenarios that began, once the process has ended with `code`."""
        outcomes: list[Outcome] = []
        problem = "the process ended early"
        with self._events, self._output:
            self._events.seek(0)
            self._output.seek(0)
            events, output = [json.loads(line) for line in self._events], self._output.read()
        for kind, value in events:
            if kind == "begin":
                outcomes.append(Outcome(value))
            elif kind == "line":
                outcomes[-1].lines.append(value)
            elif kind == "stop":
                problem = value or problem
            else:
                problem = f"exit status {code}" if code else ""
        if code == -signal.SIGALRM:
            problem = f"timed out after {self._seconds:g} s"
        elif code < 0:
            problem = f"crashed: {signal.strsignal(-code)}"
        outcomes = outcomes or [Outcome(self.names[0])]
        outcomes[-1].problem, outcomes[-1].output = problem, output
        return outcomes
