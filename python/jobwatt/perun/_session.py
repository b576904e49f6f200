"""Runs the rounds of one measurement, with perun's barrier and callbacks."""

from __future__ import annotations

import collections
import contextlib
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ._regions import unmarked
from ._rounds import Answer, Rounds
from ._state import state

if TYPE_CHECKING:
    from ._live import Feed

_Result = TypeVar("_Result")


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
    """With `holds_markers`, the markers are read through all rounds, and so in warm-ups too."""

    def __init__(self, rounds: Rounds, greeting: Answer, *, holds_markers: bool = False) -> None:
        self._rounds = rounds
        self._greeting = greeting
        self._holds_markers = holds_markers
        self._feed: Feed | None = None

    def run(self, application: Callable[[], _Result]) -> _Result:
        """What the application raises is raised again, once the files are written."""
        state.is_measuring = True
        state.on_live_callback = self._start_feed
        results: collections.deque[_Result] = collections.deque(maxlen=1)
        try:
            if state.live_inits:
                self._start_feed()
            while self._rounds.is_ours and (number := self._begin()) is not None:
                results.append(self._run_round(number, application))
            if not results:  # jobwatt has ended, which is no reason not to do the work
                results.append(application())
        except BaseException as error:
            self._finish(succeeded=exit_status(error) == 0)
            raise
        self._finish(succeeded=True)
        return results[0]

    def _begin(self) -> int | None:
        if self._greeting["rounds"] > 1 and (world := _world()):
            world.Barrier()
        return self._rounds.begin()

    def _run_round(self, number: int, application: Callable[[], _Result]) -> _Result:
        try:
            with unmarked() if number < 0 and self._holds_markers else contextlib.nullcontext():
                result = application()
        except BaseException as error:
            self._rounds.end(exit_status(error), is_last=True)
            raise
        self._rounds.end(0)
        return result

    def _start_feed(self) -> None:
        if self._feed is None and self._greeting["is_first_on_node"] and self._rounds.is_ours:
            from ._live import Feed, feed_command

            program, recording = self._greeting["program"], self._greeting["recording"]
            now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
            self._feed = Feed(feed_command(program, recording, now))

    def _finish(self, *, succeeded: bool) -> None:
        state.is_measuring = False
        state.on_live_callback = None
        if not self._rounds.is_ours:
            return
        run = self._rounds.finish(wants_result=succeeded and bool(state.callbacks))
        if self._feed:
            self._feed.close()
        if run:
            from .data_model.data import DataNode

            node = DataNode.fromDict(run)
            for callback in list(state.callbacks.values()):
                callback(node)
