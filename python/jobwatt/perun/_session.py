"""Runs the rounds of one measurement. The other side is python_session.hpp in src/compat/perun."""

from __future__ import annotations

import array
import collections
import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, MutableSequence
from typing import TYPE_CHECKING, Any, TypeVar

from ._regions import unmarked
from ._state import state

if TYPE_CHECKING:
    from ._live import Feed

_Result = TypeVar("_Result")
_EDGES_PER_LINE = 2000


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def _world() -> Any:
    """The application's own communicator, if it has one. jobwatt never starts MPI."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi.COMM_WORLD if mpi and mpi.Is_initialized() and not mpi.Is_finalized() else None


def exit_status(error: BaseException) -> int:
    """As the interpreter would end."""
    if not isinstance(error, SystemExit):
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return error.code & 0xFF if isinstance(error.code, int) else int(error.code is not None)


class Session:
    """With `times_calls`, nobody reads this process's markers, so it times the regions itself."""

    def __init__(
        self,
        greeting: dict[str, Any],
        answers: Iterator[dict[str, Any]],
        write: Callable[[bytes], object],
        *,
        times_calls: bool,
    ) -> None:
        self._greeting = greeting
        self._answers = answers
        self._write = write
        self._times_calls = times_calls
        self._owner = os.getpid()
        self._feed: Feed | None = None
        self._calls: list[tuple[int, int, str, list[float]]] = []

    def run(self, application: Callable[[], _Result]) -> _Result:
        """What the application raises is raised again, once the files are written."""
        state.is_measuring = True
        state.on_live_callback = self._start_feed
        results: collections.deque[_Result] = collections.deque(maxlen=1)
        try:
            if state.live_inits:
                self._start_feed()
            while os.getpid() == self._owner and (number := self._begin()) is not None:
                results.append(self._run_round(number, application))
            if not results:  # jobwatt has ended, which is no reason not to do the work
                results.append(application())
        except BaseException as error:
            self._finish(succeeded=exit_status(error) == 0)
            raise
        self._finish(succeeded=True)
        return results[0]

    def _tell(self, order: str) -> None:
        # A child that the application has forked may get here too.
        if os.getpid() == self._owner:
            with contextlib.suppress(OSError):
                self._write(f"{order}\n".encode())

    def _ask(self, order: str) -> dict[str, Any]:
        self._tell(order)
        with contextlib.suppress(OSError):
            return next(self._answers, {})
        return {}

    def _begin(self) -> int | None:
        if self._greeting["rounds"] > 1 and (world := _world()):
            world.Barrier()
        number: int | None = self._ask("begin").get("round")
        return number

    def _run_round(self, number: int, application: Callable[[], _Result]) -> _Result:
        edges: dict[str, MutableSequence[float]] = collections.defaultdict(lambda: array.array("d"))
        state.edges = edges if self._times_calls and number >= 0 else None
        begin = time.monotonic()
        ending = "0"
        try:
            with unmarked() if number < 0 and not self._times_calls else contextlib.nullcontext():
                return application()
        except BaseException as error:
            ending = f"{exit_status(error)} last"
            raise
        finally:
            self._tell(f"end {_now()} {ending}")
            state.edges = None
            for name, times in list(edges.items()):
                seconds = [each - begin for each in times]
                self._calls.append((number, self._greeting["rank"], name, seconds))

    def _start_feed(self) -> None:
        if self._feed is None and self._greeting["feeds"] and os.getpid() == self._owner:
            from ._live import Feed, feed_command

            program, recording = self._greeting["program"], self._greeting["recording"]
            self._feed = Feed(feed_command(program, recording, _now()))

    def _send_calls(self, *, succeeded: bool) -> None:
        calls = self._calls
        # After a failure, the other ranks may never come.
        if self._times_calls and succeeded and (world := _world()):
            calls = [each for of_rank in world.gather(calls, root=0) or [] for each in of_rank]
        for number, rank, name, seconds in calls:
            for first in range(0, len(seconds), _EDGES_PER_LINE):
                some = seconds[first : first + _EDGES_PER_LINE]
                self._tell(f"calls {json.dumps([number, rank, name, some])}")

    def _finish(self, *, succeeded: bool) -> None:
        state.is_measuring = False
        state.on_live_callback = None
        if os.getpid() != self._owner:
            return
        self._send_calls(succeeded=succeeded)
        run = self._ask("finish run" if succeeded and state.callbacks else "finish").get("run")
        if self._feed:
            self._feed.close()
        if run:
            from .data_model.data import DataNode

            node = DataNode.fromDict(run)
            for callback in list(state.callbacks.values()):
                callback(node)
