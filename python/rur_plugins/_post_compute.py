"""Adds up the lines that were gathered from the nodes."""

from __future__ import annotations

import ast
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator

_OPERATORS: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "mean": lambda values: sum(values) / len(values),
    "count": len,
}


def rur_errorlog(text: object) -> None:
    """Reports a problem with the job's results, whether or not the plugin goes on."""
    print("rur_errorlog:", *str(text).split(), file=sys.stderr)


def _number(value: object) -> float | None:
    for kind in (int, float):
        try:
            number = kind(str(value))
        except ValueError:
            continue
        return number if math.isfinite(number) else None
    return None


def _literal(line: str) -> object:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(line)
        except (ValueError, SyntaxError):
            continue
    return None


def _entries(line: str) -> Iterator[tuple[str, float]]:
    """Each key that a number follows."""
    literal = _literal(line)
    if isinstance(literal, dict):
        pairs = list(literal.items())
    else:
        words = literal if isinstance(literal, list) else re.findall(r"""[^][\s,:=(){}'"]+""", line)
        pairs = list(zip(words, words[1:]))
    for key, value in pairs:
        if _number(key) is None and (number := _number(value)) is not None:
            yield str(key), number


class PostCompute:
    """Lines may be `key 1 other 2`, `key=1, other: 2`, RUR's list form or a JSON object."""

    def __init__(self) -> None:
        self._values: dict[str, list[float]] = {}

    def process_file(self, path: str) -> None:
        with open(path, encoding="utf-8") as gathered:
            for line in gathered:
                for key, number in _entries(line.strip()):
                    self._values.setdefault(key, []).append(number)

    def present_entries(self, entries: Iterable[tuple[str, str]]) -> list[str | float]:
        """For pairs such as ("reads", "sum"), RUR's list form: ["reads", 12]."""
        presented: list[str | float] = []
        for key, operator in entries:
            if operator not in _OPERATORS:
                raise ValueError(f"there is no operator {operator!r}, only {', '.join(_OPERATORS)}")
            if key in self._values:
                presented += [key, _OPERATORS[operator](self._values[key])]
            else:
                rur_errorlog(f"no node has staged a number for {key!r}")
        return presented
