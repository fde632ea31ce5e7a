"""The recorded kernels. `cuprite selftest` runs and compares them, because users run them too, without Python."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.suite import Difference, Options, Result

HERE = Path(__file__).parent
CUPRITE = HERE.parents[2] / "target/dist/bin/cuprite"
FAILURE = re.compile(r"^FAIL (\S+): (.*(?:\n .*)*)", re.MULTILINE)


class Ptx:
    def __init__(self, folder: str = ".") -> None:
        self._command = [str(CUPRITE), "selftest", "--lib=libcuda.so.1", f"--suite={HERE / folder}"]

    def names(self) -> list[str]:
        return subprocess.check_output([*self._command, "--list"], text=True).split()

    def check(self, options: Options) -> Iterator[Result]:
        return self._run(options)

    def record(self, options: Options) -> Iterator[Result]:
        return self._run(options, "--record")

    def show(self, name: str, options: Options) -> None:
        subprocess.check_call([*self._command, "--show", f"--name={name}"])

    def _run(self, options: Options, *more: str) -> Iterator[Result]:
        every = self.names()
        names = options.choose(every)
        # The command takes a name as a filter, so a sample also runs the cases whose names hold one of its own.
        filters = options.filters if options.sample is None else tuple(names)
        count = len(Options(filters).choose(every))
        choice = [f"--jobs={options.jobs}", *(f"--name={part}" for part in filters)]
        with tempfile.NamedTemporaryFile("r") as file:
            subprocess.run([*self._command, *choice, *more, f"--report={file.name}"], stdout=subprocess.DEVNULL)
            report = file.read()
        failures = dict(FAILURE.findall(report))
        # The report names only the failures, so its tally is what shows that the others ran.
        if not report.endswith(f"\n{count - len(failures)} passed, {len(failures)} failed\n"):
            raise RuntimeError(f"`cuprite selftest` did not run the {count} cases:\n{report}")
        for name in names:
            yield name, [Difference(1, failures[name], failures[name])] if name in failures else []
