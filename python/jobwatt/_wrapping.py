"""The parts of the extension that need not be fast."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from jobwatt._markers import Region, region
from jobwatt._suspending import timed_while_running

_Function = Callable[..., Any]


class _RegionTimer:
    """One call of a region, which a generator or a coroutine leaves whenever it waits."""

    def __init__(self, marker: Region) -> None:
        self._marker = marker
        self._inner: list[int] | None = None
        self._depth = 0

    def resume(self) -> None:
        self._depth = self._marker._resume(self._inner)

    def suspend(self, *, has_failed: bool) -> None:
        self._inner = []
        self._marker._suspend(self._depth, self._inner, has_failed)


def mark(function: _Function, marker: Region) -> Any:
    """Decorate `function`. A region without a name takes the function's."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(mark(function.__func__, marker))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"jobwatt.region takes a name or a function, not {function!r}")
    named = marker._or_named(_default_name(function))
    if timed := timed_while_running(function, lambda: contextlib.nullcontext(_RegionTimer(named))):
        return timed
    binds = hasattr(type(function), "__get__") and not inspect.ismethod(function)
    marked = named._mark(function, binds)
    return functools.update_wrapper(marked, function, updated=_updated(function))


def remake_region(name: str | None, sync: Callable[[], object] | None) -> Region:
    """Unpickle a region."""
    return region(name, sync=sync)


def _default_name(function: _Function) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.replace("<locals>.", "")


def _updated(function: _Function) -> tuple[str, ...]:
    """A callable object's attributes are its state, and a copy of them would go stale."""
    return ("__dict__",) if inspect.isroutine(function) else ()
