"""``@perun.perun``: measures a call from the inside."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from jobwatt._command import Child, Error, message_in

from ._session import Session

_Result = TypeVar("_Result")
_calls = itertools.count()


def _spelled(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def _answers(lines: Iterator[bytes], tell: Callable[[bytes], object]) -> Iterator[dict[str, Any]]:
    for line in lines:
        if not line.startswith(b"{"):
            tell(line)
        elif line.endswith(b"\n"):
            yield json.loads(line)


def _show(line: bytes) -> None:
    print(line.decode(errors="replace"), end="", file=sys.stderr)


def measure_call(
    call: Callable[[], _Result], name: str, configuration: str, settings: Mapping[str, object]
) -> _Result:
    """Raises `jobwatt.Error`, before the call, for a wrong setting."""
    choices = [f"--set={key}={_spelled(value)}" for key, value in settings.items()]
    options = ["-c", os.fspath(configuration), *choices]
    child = Child(["perun", "attach", *options, "--", name, str(next(_calls))])
    owner = os.getpid()
    try:
        lines = child.lines()
        early: list[bytes] = []
        greeting = next(_answers(lines, early.append), None)
        if greeting is None:
            reasons = filter(None, map(message_in, early))
            raise Error("; ".join(reasons) or "jobwatt ended unexpectedly")
        for line in early:
            _show(line)
        session = Session(greeting, _answers(lines, _show), child.input.write, times_calls=True)
        return session.run(call)
    finally:
        if os.getpid() == owner:
            child.wait()
