"""The parts of the extension that need not be fast."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from jobwatt._markers import Region, region

_Function = Callable[..., Any]


def wrap(function: _Function, mark: Callable[[_Function, str, bool], _Function]) -> Any:
    """Decorate `function` by calling `mark` with it, its default name and whether it binds."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(wrap(function.__func__, mark))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"jobwatt.region takes a name or a function, not {function!r}")
    name = _default_name(function)
    if (
        inspect.isgeneratorfunction(function)
        or inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
    ):
        raise TypeError(
            f"jobwatt.region cannot time {name}, whose work is done after the call has returned; "
            'put "with jobwatt.region(NAME):" around the work between its yields or awaits'
        )
    binds = hasattr(type(function), "__get__") and not inspect.ismethod(function)
    marked = mark(function, name, binds)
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
