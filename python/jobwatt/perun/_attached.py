"""``@perun.perun``: measures a call from the inside."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

from jobwatt._command import Child, Error, answers_in
from jobwatt._marker_link import record_markers

from ._rounds import Rounds
from ._session import Session

_Result = TypeVar("_Result")
_calls = itertools.count()


def _spelled(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def _show(message: str) -> None:
    print(f"jobwatt: {message}", file=sys.stderr)


def measure_call(
    call: Callable[[], _Result], name: str, configuration: str, settings: Mapping[str, object]
) -> _Result:
    """Raises `jobwatt.Error`, before the call, for a wrong setting."""
    choices = [f"--set={key}={_spelled(value)}" for key, value in settings.items()]
    options = ["-c", os.fspath(configuration), *choices]
    child = Child(["perun", "attach", *options, "--", name, str(next(_calls))])
    owner = os.getpid()
    lines = child.lines()
    try:
        early: list[str] = []
        greeting = next(answers_in(lines, early.append), None)
        if greeting is None:
            raise Error("; ".join(early) or "jobwatt ended unexpectedly")
        for message in early:
            _show(message)
        rounds = Rounds(child.input.write, answers_in(lines, _show), record_markers)
        return Session(rounds, greeting).run(call)
    finally:
        if os.getpid() == owner:
            child.wait()
