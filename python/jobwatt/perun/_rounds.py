"""Asks jobwatt to measure rounds. The other side, with the protocol, is round_server.hpp.

`jobwatt.Sampler` uses it too. It is in this package because ``jobwatt perun monitor`` gives that,
and nothing else, to a Python in which jobwatt is not installed.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

Answer = dict[str, Any]
#: Takes a round's variables, and has its markers recorded until it is left. Its value says whether
#: the process has marked before.
RecordMarkers = Callable[[dict[str, str]], contextlib.AbstractContextManager[bool]]


class Rounds:
    """Once `answers` has run out, every answer is empty."""

    def __init__(
        self,
        write: Callable[[bytes], object],
        answers: Iterator[Answer],
        record_markers: RecordMarkers | None = None,
    ) -> None:
        self._write = write
        self._answers = answers
        self._record_markers = record_markers
        self._markers = contextlib.ExitStack()
        self._owner = os.getpid()
        self.last_request_ns = 0

    @property
    def is_ours(self) -> bool:
        """False in a child that the program has forked, which must leave the pipes alone."""
        return os.getpid() == self._owner

    def greeting(self) -> Answer:
        return self._answer_to("greeting")

    def begin(self) -> int | None:
        """Return the round's number, or None if none is left."""
        answer = self._ask("prepare")
        number: int | None = answer.get("round")
        if number is None:
            return None
        if self._record_markers and self._markers.enter_context(
            self._record_markers(answer["variables"])
        ):
            self._ask("read")
        self.tell("begin")
        return number

    def pause(self) -> None:
        """`begin` then goes on with the same round."""
        with self._markers:
            self._ask("pause")

    def end(self, exit_code: int | None = None, *, is_last: bool = False) -> Any:
        with self._markers:
            return self._ask("end", exit_code=exit_code, is_last=is_last).get("result")

    def finish(self, *, wants_result: bool = False, waits: bool = True) -> Any:
        with self._markers:
            self.tell("finish", wants_result=wants_result)
            return self._answer_to("finish").get("result") if waits else None

    def tell(self, request: str, **details: object) -> None:
        now = self.last_request_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        if self.is_ours:
            with contextlib.suppress(OSError, ValueError):  # jobwatt has ended, as its answer shows
                self._write(json.dumps({"do": request, "time_ns": now, **details}).encode() + b"\n")

    def _ask(self, request: str, **details: object) -> Answer:
        self.tell(request, **details)
        return self._answer_to(request)

    def _answer_to(self, request: str) -> Answer:
        if self.is_ours:
            with contextlib.suppress(ConnectionError):
                # An interrupt may have left the answer to an earlier request unread.
                return next((each for each in self._answers if each["to"] == request), {})
        return {}
