"""Measures one block, or each call of a function."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from jobwatt._command import Error, Setting
from jobwatt._results import CounterResult, Node, Round, Sample, Summarised
from jobwatt._sampler import Sampler
from jobwatt._shares import Span
from jobwatt._suspending import timed_while_running

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Measurement(Summarised):
    """What `measure` gives. Its figures are there once the block has ended."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._result: Round | None = None
        self._absence = "there is no result until the block has ended; on_sample gets live values"

    @property
    def result(self) -> Round:
        if self._result is None:
            raise Error(self._absence)
        return self._result

    @property
    def summary(self) -> dict[str, Any]:
        return self.result.summary

    @property
    def node(self) -> Node:
        return self.result.node

    @property
    def counters(self) -> dict[str, CounterResult]:
        return self.result.counters

    def _words(self) -> dict[str, Any]:
        return self.result._words()

    def _span(self) -> Span:
        return self.result._span()

    def __repr__(self) -> str:
        return super().__repr__() if self._result else "<jobwatt.Measurement: no result>"

    def __str__(self) -> str:
        return super().__str__() if self._result else repr(self)

    # IPython would prefer this class's __repr__ to an inherited one.
    _repr_pretty_ = Summarised._repr_pretty_

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self._result else None


class _OneRound:
    """A sampler with a single round. Once that has begun, no failure of it reaches the program."""

    def __init__(self, sampler: Sampler, on_result: Callable[[Round], object] | None) -> None:
        self.measurement = Measurement(sampler.folder)
        self._sampler = sampler
        self._on_result = on_result
        self._owner = os.getpid()
        self._is_paused = self._has_failed = False

    def __enter__(self) -> _OneRound:
        try:
            self._sampler.start()
        except BaseException:
            self._sampler.close()
            raise
        return self

    def suspend(self, *, has_failed: bool) -> None:
        self._is_paused = True
        self._attempt(self._sampler._pause)

    def resume(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self._attempt(self._sampler._resume)

    def __exit__(self, *exception: object) -> None:
        with self._sampler:
            self.resume()
            result = self.measurement._result = self._attempt(self._sampler.stop)
        if result and self._on_result:
            self._on_result(result)

    def _attempt(self, action: Callable[[], Round | None]) -> Round | None:
        if self._has_failed or os.getpid() != self._owner:  # a forked child may leave the block too
            return None
        if sys.is_finalizing():  # a generator was left waiting, and its run is finished already
            return None
        try:
            return action()
        except Error as error:
            self._has_failed = True
            self.measurement._absence = f"the measurement failed: {error}"
            warnings.warn(f"jobwatt: {self.measurement._absence}", RuntimeWarning, stacklevel=4)
            return None


class _Measure:
    """A context manager, and a decorator."""

    def __init__(self, make_round: Callable[[], _OneRound]) -> None:
        self._make_round = make_round
        self._open: list[_OneRound] = []

    def __enter__(self) -> Measurement:
        self._open.append(self._make_round().__enter__())
        return self._open[-1].measurement

    def __exit__(self, *exception: object) -> None:
        self._open.pop().__exit__()

    def __call__(self, function: _Function, /) -> _Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast("_Function", type(function)(self(function.__func__)))

        @functools.wraps(function)
        def measured(*arguments: Any, **keywords: Any) -> Any:
            with self._make_round():
                return function(*arguments, **keywords)

        return cast("_Function", timed_while_running(function, self._make_round) or measured)


def measure(
    *,
    on_sample: Callable[[Sample], object] | None = None,
    on_result: Callable[[Round], object] | None = None,
    **settings: Setting,
) -> _Measure:
    """Measure a block, with no launcher. The arguments are those of `Sampler`.

        with jobwatt.measure() as m:
            train()
        print(m)

    As a decorator it makes a run of each call, and measures a generator or a coroutine only while
    that runs. A block that raises is measured up to then. If the measurement breaks down while the
    block runs, the program goes on with a warning, and there is no result.
    """
    return _Measure(
        lambda: _OneRound(Sampler(on_sample=on_sample, on_result=None, **settings), on_result)
    )
