"""Notes the steps of a loop in the run's folder, each line as it happens.

A step is only two instants and some values. Its energy comes from the recording, when it is read.
"""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import json
import os
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jobwatt._open_runs import open_runs
from jobwatt._shares import boot_id, now_ns

_Item = TypeVar("_Item")
_STEM = os.urandom(4).hex()


class _StepFile:
    """A failure gives one warning, and the program goes on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = -1
        # A forked child may have closed the descriptor, and opened a file of its own in its place.
        self._opener: int | None = None

    def append(self, line: bytes) -> None:
        if self._path in _failed:
            return
        try:
            if self._opener != os.getpid():
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
                self._descriptor = os.open(self._path, flags, 0o666)
                self._opener = os.getpid()
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError as error:
            _failed.add(self._path)
            message = f"cannot write {self._path}: {error.strerror}; further steps are not stored"
            warnings.warn(f"jobwatt: {message}", RuntimeWarning, stacklevel=4)

    def __del__(self) -> None:
        if self._opener == os.getpid():
            with contextlib.suppress(OSError):
                os.close(self._descriptor)


#: A file is open while a step needs it.
_files: weakref.WeakValueDictionary[Path, _StepFile] = weakref.WeakValueDictionary()
_failed: set[Path] = set()
_numbers = itertools.count()


class _Step:
    def __init__(self, name: str, begin_ns: int) -> None:
        self._pid = os.getpid()
        paths = (run / f"steps-{_STEM}-{self._pid}.jsonl" for run in open_runs())
        self._files = [_files.setdefault(path, _StepFile(path)) for path in paths]
        self._number = next(_numbers)
        self.is_open = True
        self.outer = _innermost()
        _latest.set(self)
        self._write(name=name, pid=self._pid, boot_id=boot_id(), begin_ns=begin_ns)

    @property
    def is_stored(self) -> bool:
        return bool(self._files)

    def log(self, values: Mapping[str, object]) -> None:
        if self._files and values:  # reading a tensor waits for its GPU
            self._write(values={str(name): _plain(value) for name, value in values.items()})

    def end(self, end_ns: int) -> None:
        self.is_open = False
        if os.getpid() == self._pid:  # a forked child may leave the loop too
            self._write(end_ns=end_ns)

    def release(self) -> None:
        self._files = []

    def _write(self, **entries: object) -> None:
        if self._files:
            line = json.dumps({"id": self._number, **entries}).encode() + b"\n"
            for file in self._files:
                file.append(line)


#: Each thread and each asyncio task has its own.
_latest: contextvars.ContextVar[_Step | None] = contextvars.ContextVar("step", default=None)


def _innermost() -> _Step | None:
    step = _latest.get()
    while step and not step.is_open:
        step = step.outer
    return step


def _plain(value: Any) -> object:
    """A tensor or a NumPy scalar becomes its number, and anything that JSON lacks its text."""
    with contextlib.suppress(Exception):
        value = value.item() if hasattr(value, "item") else value
    return value if value is None or isinstance(value, (int, float, str)) else str(value)


def _check_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f'a step is named by a text such as "epoch", not by {name!r}')


def _each_a_step(items: Iterator[_Item], name: str) -> Iterator[_Item]:
    current = None
    open_runs()  # the first look takes some time, which is no step's
    edge_ns = now_ns()
    try:
        for item in items:
            current = _Step(name, edge_ns)
            try:
                yield item
            finally:
                edge_ns = now_ns()
                current.end(edge_ns)
    finally:
        if current:
            current.release()


def steps(items: Iterable[_Item], name: str = "step") -> Iterator[_Item]:
    """Make each turn of a loop a step, which includes the time to fetch its item.

        for epoch in jobwatt.steps(range(10), "epoch"):
            jobwatt.log(loss=train())

    Each is a row in the ``steps`` of the measurement or the run. Outside a run nothing is kept.
    """
    _check_name(name)
    return _each_a_step(iter(items), name)


@contextlib.contextmanager
def step(name: str = "step", **values: object) -> Iterator[None]:
    """Make a block a step, and `log` these values in it."""
    _check_name(name)
    open_runs()
    current = _Step(name, now_ns())
    try:
        current.log(values)
        yield
    finally:
        current.end(now_ns())
        current.release()


def log(values: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Give values to the innermost open step, as in ``jobwatt.log(loss=0.3)``."""
    if (current := _innermost()) and current.is_stored:
        current.log({**(values or {}), **more})
    elif open_runs():
        message = (
            "jobwatt: these values are not stored, since this thread is in no step that began in "
            "the run; loop over jobwatt.steps(...) there, or label the run with jobwatt.tag(...)"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
