"""Compares a case's results with the recorded ones. Each check gives a complaint, or None."""

import math
from collections.abc import Iterator
from typing import Any

from cases import GUARD, Case, Results, initial

# Exponent and fraction bits.
FLOATS = {
    "f16": (5, 10),
    "bf16": (8, 7),
    "f32": (8, 23),
    "f64": (11, 52),
    "e4m3": (4, 3),
    "e5m2": (5, 2),
}


def elements(kind: str, data: bytes) -> list[int]:
    size = (1 + sum(FLOATS[kind]) if kind in FLOATS else int(kind[1:])) // 8
    return [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]


def to_float(kind: str, bits: int) -> float:
    e, m = FLOATS[kind]
    sign = -1.0 if bits >> (e + m) else 1.0
    exponent, fraction = (bits >> m) % (1 << e), bits % (1 << m)
    if exponent == (1 << e) - 1 and (kind != "e4m3" or fraction == 7):
        return math.nan if fraction else sign * math.inf
    significand = fraction + (1 << m if exponent else 0)
    return sign * math.ldexp(significand, max(exponent, 1) - (1 << (e - 1)) + 1 - m)


def agree(kind: str, rule: dict[str, Any], expected: int, got: int) -> bool:
    if expected == got or rule["cmp"] == "bits":
        return expected == got
    x, y = to_float(kind, expected), to_float(kind, got)
    if math.isnan(x) and math.isnan(y):
        return True
    if rule["cmp"] == "float" or not (math.isfinite(x) and math.isfinite(y)):
        return False
    sign = 1 << sum(FLOATS[kind])
    a, b = (sign - bits if bits & sign else bits for bits in (expected, got))
    return bool(abs(a - b) <= rule["ulp"] or abs(x - y) <= rule["abs"] + rule["rel"] * abs(x))


def show(kind: str, bits: int) -> str:
    return f"{bits:#x} ({to_float(kind, bits):.9g})" if kind in FLOATS else f"{bits:#x}"


def row_inputs(case: Case, row: int) -> Iterator[str]:
    for index, argument in enumerate(case["args"]):
        if argument["kind"] in ("in", "inout"):
            items = elements(argument["type"], initial(argument))
            each, rest = divmod(len(items), case["rows"])
            if not rest and each <= 8:
                mine = items[row * each : (row + 1) * each]
                yield f"arg {index} = " + " ".join(show(argument["type"], bits) for bits in mine)


def stray_write(case: Case, results: Results) -> str | None:
    for index, (argument, data) in enumerate(zip(case["args"], results, strict=True)):
        if argument["kind"] != "value" and not data.endswith(GUARD):
            return f"arg {index}: written past its end"
        if argument["kind"] == "in" and data != initial(argument) + GUARD:
            return f"arg {index}: the input does not read back unchanged"
    return None


def mismatch(case: Case, results: Results) -> str | None:
    for index, (argument, guarded) in enumerate(zip(case["args"], results, strict=True)):
        if "rule" not in argument:
            continue
        if "expect" not in argument:
            return "no recorded result"
        kind, data = argument["type"], guarded[: -len(GUARD)]
        if data.hex() == argument["expect"]:
            continue
        expected, got = elements(kind, bytes.fromhex(argument["expect"])), elements(kind, data)
        pairs = enumerate(zip(expected, got, strict=True))
        if wrong := [i for i, pair in pairs if not agree(kind, argument["rule"], *pair)]:
            i = wrong[0]
            text = f"arg {index}[{i}]: expected {show(kind, expected[i])}, got {show(kind, got[i])}"
            text += f"; {len(wrong)} of {len(got)} differ"
            if len(got) % case["rows"] == 0:
                row = i // (len(got) // case["rows"])
                if inputs := "; ".join(row_inputs(case, row)):
                    text += f"\n       row {row}: {inputs}"
            return text
    return None


def record(case: Case, results: Results) -> str | None:
    """Makes these results the expected ones."""
    pairs = zip(case["args"], results, strict=True)
    outputs = [(argument, data[: -len(GUARD)]) for argument, data in pairs if "rule" in argument]
    if all(data == initial(argument) for argument, data in outputs):
        return "the kernel changed no output"
    for argument, data in outputs:
        argument["expect"] = data.hex()
    return None
