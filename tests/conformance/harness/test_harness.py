"""Shows that the harness fails what it must, on a made-up suite that needs no driver."""

import contextlib
import io
import os
import re
import signal
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from .children import Abort
from .excuses import read_excuses
from .operands import BF16, F16, F32, Operands
from .rounding import Sums
from .suite import Options, judge
from .transcripts import TranscriptSuite, read, write

RECORDED = {"first": ["a", "b", "c"], "second": ["d"]}


class MadeUp(TranscriptSuite):
    """Each scenario gives the lines that it was made with, and calls those that are functions."""

    def __init__(self, file, scenarios):
        self.file, self.scenarios = file, scenarios

    def names(self):
        return list(self.scenarios)

    def play(self, name, note, options):
        for line in self.scenarios[name]:
            note(line() if callable(line) else line)

    def file_of(self, name):
        return self.file


def abort():
    raise Abort("no device")


class Harness(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "expected.json.xz"
        write(self.file, RECORDED)

    def judged(self, chosen, results, excuses=None):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            passed = judge(chosen, results, excuses or {})
        return passed, printed.getvalue()

    def test_a_sample_depends_on_its_seed_alone(self):
        names = [f"{area}/{number}" for area in "ab" for number in range(50)]
        first, again, other = (Options(("a/",), sample=9, seed=seed).choose(names) for seed in "xxy")
        self.assertTrue(first == again != other)
        self.assertEqual(len(set(first) & set(names[:50])), 9)
        self.assertEqual(Options(sample=101).choose(names), names)

    def check(self, first, excuses=None, seconds=60):
        suite = MadeUp(self.file, RECORDED | {"first": first})
        suite.seconds = seconds
        return self.judged(suite.names(), suite.check(Options()), excuses)

    def assert_fails_alone(self, first, message, **options):
        passed, printed = self.check(first, **options)
        self.assertFalse(passed)
        self.assertIn(message, printed)
        self.assertTrue(printed.endswith("1 passed, 0 known differences, 1 failed\n"), printed)

    def excuses(self, text):
        (self.folder / "excuses.toml").write_text(text)
        return read_excuses(self.folder / "excuses.toml")

    def excuse_for(self, first):
        """Pastes what the harness printed into a file, as a developer would."""
        pin = re.search(r"\((gives\..*)\)", self.check(first)[1])[1]
        return self.excuses(f'[[excuse]]\nreason = "known"\n{pin}')

    def test_the_recorded_answers_pass(self):
        self.assertEqual(self.check(["a", "b", "c"]), (True, "2 passed, 0 known differences, 0 failed\n"))

    def test_a_wrong_missing_or_extra_line_fails(self):
        self.assert_fails_alone(["a", "x", "c"], "got      x")
        self.assert_fails_alone(["a", "b"], "it stopped at line 3")
        self.assert_fails_alone(["a", "b", "c", "x"], "not expected: x")

    def test_a_process_that_ends_fails_one_scenario_even_after_its_last_line(self):
        self.assert_fails_alone(["a", "b", "c", abort], "no device")
        self.assert_fails_alone(["a", "b", "c", lambda: os._exit(0)], "the process ended early")
        self.assert_fails_alone(["a", "b", "c", lambda: signal.raise_signal(signal.SIGSEGV)], "crashed")
        self.assert_fails_alone(["a", "b", "c", lambda: time.sleep(600)], "timed out", seconds=2)

    def test_an_excuse_covers_one_answer_at_one_line(self):
        excuses = self.excuse_for(["a", "x", "c"])
        self.assertEqual(self.check(["a", "x", "c"], excuses), (True, "1 passed, 1 known differences, 0 failed\n"))
        self.assert_fails_alone(["a", "x", "y"], "got      y", excuses=excuses)
        self.assert_fails_alone(["a", "y", "c"], "got      y", excuses=excuses)
        self.assert_fails_alone(["a", "x", abort], "no device", excuses=excuses)
        self.assert_fails_alone(["a", "b", "c"], "first:2 is as recorded: remove its excuse", excuses=excuses)

    def test_an_excuse_has_a_reason_and_stands_once(self):
        with self.assertRaisesRegex(ValueError, "needs a reason"):
            self.excuses('[[excuse]]\ngives.x = ["first:1"]')
        with self.assertRaisesRegex(ValueError, "first:1 is excused twice"):
            self.excuses('[[excuse]]\nreason = "r"\ngives.x = ["first:1"]\ngives.y = ["first:1"]')

    def test_what_did_not_run_or_has_no_recording_fails(self):
        self.assertFalse(self.judged([], [])[0])
        self.assertFalse(self.judged(["first", "second"], [("first", [])])[0])
        self.assertFalse(self.judged(["new"], MadeUp(self.file, {"new": []}).check(Options()))[0])

    def test_recording_stores_only_what_was_chosen_and_repeats(self):
        suite = MadeUp(self.file, {"first": ["other"], "second": [os.getpid], "new": ["n"], "broken": [abort]})
        chosen = ("second", "new", "broken")
        self.assertFalse(self.judged(list(chosen), suite.record(Options(chosen)))[0])
        self.assertEqual(read(self.file), RECORDED | {"new": ["n"]})


class OnHost(Operands):
    def library_of(self, name):
        raise NotImplementedError


class Rounding(unittest.TestCase):
    def passes(self, value, exact, *, on_rdna3=True, factors=F16, result=F32):
        lines = []
        s = OnHost(None, lines.append)
        s.exact(s.host(result, [exact]))
        with mock.patch("harness.rounding.is_rdna3", return_value=on_rdna3):
            s.summed(s.host(result, [value]), factors=factors, sums=Sums(16, alpha=0.25))
        return lines[0] == lines[1]

    def test_rdna3_may_err_up_to_the_bound_and_no_further(self):
        bound = 21 * 48 * 2**-24
        self.assertTrue(self.passes(0.25 - bound, 0.25))
        self.assertFalse(self.passes(0.25 - bound - 2**-24, 0.25))
        self.assertTrue(self.passes(2 * bound, 0, result=F16))
        self.assertFalse(self.passes(2 * bound + 2**-22, 0, result=F16))
        self.assertFalse(self.passes(0.5, 0.25))
        self.assertFalse(self.passes(float("nan"), 0))

    def test_other_gpus_and_wider_factors_get_no_bound(self):
        self.assertTrue(self.passes(-(2**-24), 0, factors=BF16))
        self.assertFalse(self.passes(-(2**-24), 0, on_rdna3=False))
        self.assertFalse(self.passes(-(2**-24), 0, factors=F32))
