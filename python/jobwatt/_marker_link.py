"""Gives this process's markers to a sampler that it has started itself."""

from __future__ import annotations

import contextlib
import itertools
import os
import warnings
from collections.abc import Iterator

from jobwatt._markers import _attach, _detach, measured

_STEM = os.urandom(6).hex()
_taken_names: dict[str, object] = {}
#: The variables of the rounds that are open. Programs can be given only one's, and get the first.
_open_rounds: list[dict[str, str]] = []


def take_name(owner: object) -> str:
    """For a sampler's socket. It is the first free one, so successive samplers share it."""
    names = (f"jw-{_STEM}-{os.getpid()}-{number}" for number in itertools.count())
    return next(name for name in names if _taken_names.setdefault(name, owner) is owner)


def release_name(name: str) -> None:
    _taken_names.pop(name, None)


@contextlib.contextmanager
def record_markers(variables: dict[str, str], run: str = "") -> Iterator[bool]:
    """Yield whether the process has marked before. Descendants put their steps in `run`."""
    owner = os.getpid()
    has_wrapper = not _open_rounds and (measured() or "JOBWATT_MARKERS" in os.environ)
    attached = _attach(variables["JOBWATT_MARKERS"], os.fsencode(run))
    if attached is None:
        message = (
            "jobwatt: this measurement lacks the process's regions and counters; import jobwatt "
            "before the first marker, leave its descriptor open, and nest at most 16 measurements"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    if not has_wrapper:
        _open_rounds.append(variables)
        os.environ.update(_open_rounds[0])
    try:
        yield attached is not None and attached[1]
    finally:
        if not has_wrapper:
            _open_rounds.remove(variables)
            for name in variables:
                os.environ.pop(name, None)
            os.environ.update(*_open_rounds[:1])
        if attached and os.getpid() == owner:
            _detach(attached[0])
