"""Reads a file of known differences. Each is pinned to a place, and to the answer that Cuprite gives there:

    [[excuse]]
    reason = "why Cuprite differs"
    gives.ANSWER = ["PLACE", "PLACE"]

Any other answer there fails, the right one included, so the file can neither hide a new fault nor go stale.
"""

import tomllib
from pathlib import Path


def read_excuses(file: Path) -> dict[str, str]:
    """Maps each place to its answer."""
    answers: dict[str, str] = {}
    for excuse in tomllib.loads(file.read_text())["excuse"]:
        if not excuse.get("reason"):
            raise ValueError(f"{file}: the excuse for {excuse['gives']} needs a reason")
        for answer, places in excuse["gives"].items():
            for place in places:
                if place in answers:
                    raise ValueError(f"{file}: {place} is excused twice")
                answers[place] = answer
    return answers
