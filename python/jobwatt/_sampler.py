"""Measures this process from the inside."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import queue
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jobwatt._command import Child, Error, Setting, flags, message_in
from jobwatt._results import Node, Round, Sample, Summarised


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


class _Attachment:
    """The conversation with ``jobwatt attach``."""

    def __init__(self, options: list[str], on_sample: Callable[[Sample], object] | None) -> None:
        live = ["--live"] if on_sample else []
        self._owner = os.getpid()
        self._on_sample = on_sample
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._messages: list[str] = []
        command = sys.argv if sys.argv and sys.argv[0] not in ("", "-", "-c") else ["python"]
        self._child = Child(["attach", *options, *live, "--", *command])
        self._listener = threading.Thread(target=self._listen, name="jobwatt", daemon=True)
        self._listener.start()
        self.is_open = True
        atexit.register(self.close)

    def _listen(self) -> None:
        try:
            for line in self._child.lines():
                if not line.startswith(b"{"):
                    self._messages.append(message_in(line) or line.decode(errors="replace").strip())
                elif line.endswith(b"\n"):
                    self._take(json.loads(line))
        finally:
            self._child.wait()
            self._answers.put(None)

    def _take(self, answer: dict[str, Any]) -> None:
        if "sample" not in answer:
            self._answers.put(answer)
        elif self._on_sample:
            try:
                self._on_sample(Sample(**answer["sample"]))
            except BaseException:  # even SystemExit, which would end only this thread
                self._on_sample = None
                self._messages.append(
                    f"on_sample failed, and is not called again:\n{traceback.format_exc()}"
                )

    def _check_caller(self) -> None:
        if threading.current_thread() is self._listener:
            raise Error("on_sample cannot start, stop or close its own sampler")

    def tell(self, order: str) -> None:
        self._check_caller()
        if os.getpid() != self._owner:
            raise Error("this sampler belongs to the process that made it; make another here")
        if not self.is_open:
            raise Error("this sampler is closed")
        self._write(order)

    def _write(self, order: str) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has ended; `answer` says why
            self._child.input.write(f"{order}\n".encode())

    def answer(self) -> dict[str, Any]:
        try:
            answer = self._answers.get()
        except BaseException:  # after an interrupt, answers would no longer match their orders
            self.close()
            raise
        if answer is None:
            reason = "; ".join(self._messages) or "jobwatt ended unexpectedly"
            self._messages.clear()
            self.close()
            raise Error(reason)
        return answer

    def pass_on_messages(self) -> None:
        while self._messages:
            warnings.warn(f"jobwatt: {self._messages.pop(0)}", RuntimeWarning, stacklevel=3)

    def request_close(self) -> None:
        if self.is_open and os.getpid() == self._owner:
            self._write(f"close {_now()}")

    def close(self) -> None:
        if not self.is_open or os.getpid() != self._owner:
            return
        self._check_caller()
        self.request_close()
        self.is_open = False
        atexit.unregister(self.close)
        self._listener.join()


class Sampler:
    """Finds this node's sensors once, and then measures any number of rounds.

        with jobwatt.Sampler(period="50ms") as sampler:
            for size in sizes:
                sampler.start()
                solve(size)
                print(sampler.stop().energy)

    The job is this process with its descendants. Keywords are the settings of ``jobwatt run``, such
    as ``out``, ``name`` or ``exclude_sources``. `on_sample` is called on a thread of its own with
    each `Sample` of a round, and `on_result` with the `Round` before `stop` returns it.
    """

    def __init__(
        self,
        *,
        on_sample: Callable[[Sample], object] | None = None,
        on_result: Callable[[Round], object] | None = None,
        **settings: Setting,
    ) -> None:
        self._on_result = on_result
        self._is_started = False
        self._attachment = _Attachment(flags(settings), on_sample)
        #: The run that the rounds go to, for `load` and ``jobwatt report``.
        self.folder = Path(self._attachment.answer()["folder"])

    def start(self) -> None:
        if self._is_started:
            raise Error("this sampler is started already")
        self._attachment.tell("prepare")
        self._attachment.answer()
        self._attachment.tell(f"begin {_now()}")
        self._is_started = True

    def stop(self) -> Round:
        if not self._is_started:
            raise Error("this sampler is not started")
        self._attachment.tell(f"end {_now()}")
        self._is_started = False
        result = Round(self._attachment.answer(), self.folder)
        self._attachment.pass_on_messages()
        if self._on_result:
            self._on_result(result)
        return result

    def close(self) -> None:
        """Finish the run. A round that is open ends here, and is recorded."""
        self._attachment.close()
        self._is_started = False
        self._attachment.pass_on_messages()

    def __enter__(self) -> Sampler:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        # A notebook's cell that is run again drops its sampler. This may be any thread: no waiting.
        with contextlib.suppress(AttributeError):
            self._attachment.request_close()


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

    def __repr__(self) -> str:
        return super().__repr__() if self._result else "<jobwatt.Measurement: no result>"


@contextlib.contextmanager
def measure(
    *,
    on_sample: Callable[[Sample], object] | None = None,
    on_result: Callable[[Round], object] | None = None,
    **settings: Setting,
) -> Iterator[Measurement]:
    """Measure a block, with no launcher. The arguments are those of `Sampler`.

        with jobwatt.measure() as m:
            train()
        print(m.energy)

    A block that raises is measured up to then. If the measurement breaks down while the block runs,
    the program goes on with a warning, and there is no result.
    """
    with Sampler(on_sample=on_sample, on_result=None, **settings) as sampler:
        measurement = Measurement(sampler.folder)
        owner = os.getpid()
        sampler.start()
        try:
            yield measurement
        finally:
            if os.getpid() == owner:  # a forked child may leave the block too
                _finish(sampler, measurement, on_result)


def _finish(
    sampler: Sampler, measurement: Measurement, on_result: Callable[[Round], object] | None
) -> None:
    try:
        measurement._result = sampler.stop()
    except Error as error:
        measurement._absence = f"the measurement failed: {error}"
        warnings.warn(f"jobwatt: {measurement._absence}", RuntimeWarning, stacklevel=4)
        return
    sampler.close()
    if on_result:
        on_result(measurement._result)
