"""Runs the rounds of one measurement, with perun's barrier and callbacks."""

from __future__ import annotations

import array
import collections
import contextlib
import sys
import time
from collections.abc import Callable, MutableSequence
from typing import TYPE_CHECKING, Any, TypeVar

from ._regions import unmarked
from ._rounds import Answer, Rounds
from ._state import state

if TYPE_CHECKING:
    from ._live import Feed

_Result = TypeVar("_Result")
_EDGES_PER_REQUEST = 2000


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
    """With `holds_markers`, the markers are read through all rounds, and so in warm-ups too.

    Otherwise it times perun's regions itself, since a timeline lacks calls that come fast.
    """

    def __init__(self, rounds: Rounds, greeting: Answer, *, holds_markers: bool = False) -> None:
        self._rounds = rounds
        self._greeting = greeting
        self._holds_markers = holds_markers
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
        edges: dict[str, MutableSequence[float]] = collections.defaultdict(lambda: array.array("d"))
        state.edges = None if self._holds_markers or number < 0 else edges
        begin = time.monotonic()
        failure: int | None = None
        try:
            with unmarked() if number < 0 and self._holds_markers else contextlib.nullcontext():
                return application()
        except BaseException as error:
            failure = exit_status(error)
            raise
        finally:
            self._rounds.end(failure or 0, is_last=failure is not None)
            state.edges = None
            for name, times in list(edges.items()):
                seconds = [each - begin for each in times]
                self._calls.append((number, self._greeting["rank"], name, seconds))

    def _send_calls(self, *, succeeded: bool) -> None:
        calls = self._calls
        # After a failure, the other ranks may never come.
        if not self._holds_markers and succeeded and (world := _world()):
            calls = [each for of_rank in world.gather(calls, root=0) or [] for each in of_rank]
        for number, rank, name, seconds in calls:
            for first in range(0, len(seconds), _EDGES_PER_REQUEST):
                edges = seconds[first : first + _EDGES_PER_REQUEST]
                self._rounds.tell("calls", round=number, rank=rank, region=name, edges_s=edges)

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
        self._send_calls(succeeded=succeeded)
        run = self._rounds.finish(wants_result=succeeded and bool(state.callbacks))
        if self._feed:
            self._feed.close()
        if run:
            from .data_model.data import DataNode

            node = DataNode.fromDict(run)
            for callback in list(state.callbacks.values()):
                callback(node)
