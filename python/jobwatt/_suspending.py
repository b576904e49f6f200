"""Wraps generators and coroutines so that a timer runs only while they do."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, Protocol

_Function = Callable[..., Any]


class Timer(Protocol):
    """Times one generator or coroutine."""

    def resume(self) -> None: ...
    def suspend(self, *, has_failed: bool) -> None: ...


#: Its context lasts from the first time that the generator or coroutine runs until it has ended.
MakeTimer = Callable[[], AbstractContextManager[Timer]]


class _Timed(Generator[Any, Any, Any]):
    """Stands for a generator or an awaitable in ``yield from`` and in ``await``."""

    def __init__(self, inner: Any, timer: Timer) -> None:
        self._inner = inner
        self._timer = timer

    def _run(self, method: _Function, *arguments: Any) -> Any:
        has_failed = False
        self._timer.resume()
        try:
            return method(*arguments)
        except BaseException as error:
            has_failed = not isinstance(error, (StopIteration, StopAsyncIteration))
            raise
        finally:
            self._timer.suspend(has_failed=has_failed)

    def send(self, value: Any) -> Any:
        return self._run(self._inner.send, value)

    def throw(self, kind: Any, error: Any = None, traceback: Any = None) -> Any:
        # The form with three arguments is deprecated.
        return self._run(self._inner.throw, error if isinstance(error, BaseException) else kind)

    def close(self) -> None:
        self._run(self._inner.close)

    def __await__(self) -> _Timed:
        return self


def _generator(function: _Function, make_timer: MakeTimer) -> _Function:
    def timed(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        inner = function(*arguments, **keywords)
        with make_timer() as timer:
            return (yield from _Timed(inner, timer))

    code = getattr(function, "__code__", None)
    is_awaitable = code and code.co_flags & inspect.CO_ITERABLE_COROUTINE
    return types.coroutine(timed) if is_awaitable else timed


def _coroutine(function: _Function, make_timer: MakeTimer) -> _Function:
    async def timed(*arguments: Any, **keywords: Any) -> Any:
        with make_timer() as timer:
            return await _Timed(function(*arguments, **keywords), timer)

    return timed


def _first_item(inner: AsyncGenerator[Any, Any]) -> Any:
    """The event loop must not learn of `inner`, or it would close both that and its wrapper."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _async_generator(function: _Function, make_timer: MakeTimer) -> _Function:
    async def timed(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*arguments, **keywords)
        with make_timer() as timer:
            next_item = _first_item(inner)
            while True:
                try:
                    item = await _Timed(next_item, timer)
                except StopAsyncIteration:
                    return
                try:
                    next_item = inner.asend((yield item))
                except BaseException as error:
                    next_item = inner.athrow(error)

    return timed


def timed_while_running(function: _Function, make_timer: MakeTimer) -> _Function | None:
    """A function of the same kind, or None if `function` does its work before it returns."""
    for is_of_kind, wrap in (
        (inspect.isgeneratorfunction, _generator),
        (inspect.iscoroutinefunction, _coroutine),
        (inspect.isasyncgenfunction, _async_generator),
    ):
        if is_of_kind(function) or is_of_kind(type(function).__call__):
            return functools.wraps(function)(wrap(function, make_timer))
    return None
