"""The decorators and callbacks."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._regions import region
from .._state import LiveInit, state

if TYPE_CHECKING:
    from ..data_model.data import DataNode

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Callback = TypeVar("_Callback", bound=Callable[["DataNode"], object])


def monitor(region_name: str | None = None) -> Callable[[_Function], _Function]:
    """Mark a function as a region, by default of its own name."""
    if callable(region_name):
        raise TypeError("perun.monitor needs parentheses: @perun.monitor()")

    def decorate(function: _Function) -> _Function:
        name = region_name or function.__name__
        marker = region(name)

        @functools.wraps(function)
        def marked(*args: Any, **kwargs: Any) -> Any:
            edges = state.edges
            if edges is None:
                with marker:
                    return function(*args, **kwargs)
            begin = time.monotonic()
            try:
                with marker:
                    return function(*args, **kwargs)
            finally:
                edges[name].extend((begin, time.monotonic()))

        return cast(_Function, marked)

    return decorate


def perun(
    configuration_file: str = "./.perun.ini", **settings: object
) -> Callable[[_Function], _Function]:
    """Measure each call of a function, with no launcher, and write perun's files.

    Keywords are the keys of ``.perun.ini``. The call returns the last round's value. Within another
    measurement of perun's, the function is only called.
    """
    if callable(configuration_file):
        raise TypeError("perun.perun needs parentheses: @perun.perun()")

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def measured(*args: Any, **kwargs: Any) -> Any:
            call = functools.partial(function, *args, **kwargs)
            if state.is_measuring or __name__.startswith("perun."):
                return call()
            from .._attached import measure_call

            return measure_call(call, function.__name__, configuration_file, settings)

        return cast(_Function, measured)

    return decorate


def register_callback(func: _Callback) -> _Callback:
    """Have `func` called with the run, on rank 0, once its files are written."""
    state.callbacks.setdefault(getattr(func, "__name__", repr(func)), func)
    return func


def register_live_callback(obj: LiveInit, id: str) -> None:
    """Have `obj` called once, and what it returns with ``{"HOST_SENSOR": value}`` for each sample.

    Both run on a thread of their own, in the first rank of each node.
    """
    if id not in state.live_inits:
        state.live_inits[id] = obj
        if state.on_live_callback:
            state.on_live_callback()
