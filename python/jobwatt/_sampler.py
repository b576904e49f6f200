"""Measures this process from the inside."""

from __future__ import annotations

import atexit
import contextlib
import queue
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

from jobwatt._command import Child, Error, Setting, answers_in, flags
from jobwatt._marker_link import record_markers, release_name, take_name
from jobwatt._open_runs import measuring
from jobwatt._results import Round, Sample
from jobwatt._shares import Span, boot_id
from jobwatt.perun._rounds import Answer, Rounds


class _Helper:
    """``jobwatt attach``, and a thread that listens to it."""

    def __init__(self, options: list[str], on_sample: Callable[[Sample], object] | None) -> None:
        live = ["--live"] if on_sample else []
        self._on_sample = on_sample
        self._answers: queue.SimpleQueue[Answer | None] = queue.SimpleQueue()
        self._messages: list[str] = []
        command = sys.argv if sys.argv and sys.argv[0] not in ("", "-", "-c") else ["python"]
        self._name = take_name(self)
        self._child = Child(
            ["attach", *options, *live, "--marker-name", self._name, "--", *command]
        )
        self._rounds = Rounds(self._child.input.write, iter(self._answer, None), self._record)
        self._listener = threading.Thread(target=self._listen, name="jobwatt", daemon=True)
        self._listener.start()
        self._is_open = True
        atexit.register(self.close)
        self.folder = Path(self._rounds.greeting()["folder"])

    def _record(self, variables: dict[str, str]) -> contextlib.AbstractContextManager[bool]:
        return record_markers(variables, str(self.folder))

    def _listen(self) -> None:
        try:
            for answer in answers_in(self._child.lines(), self._messages.append):
                self._take(answer)
        finally:
            self._child.wait()
            release_name(self._name)
            self._answers.put(None)

    def _take(self, answer: Answer) -> None:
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

    def _answer(self) -> Answer:
        try:
            answer = self._answers.get()
        except BaseException:  # after an interrupt, the state of the round is unknown
            self.close()
            raise
        if answer is None:
            reason = "; ".join(self._messages) or "jobwatt ended unexpectedly"
            self._messages.clear()
            self.close()
            raise Error(reason)
        return answer

    def _check_caller(self) -> None:
        if threading.current_thread() is self._listener:
            raise Error("on_sample cannot start, stop or close its own sampler")

    @property
    def rounds(self) -> Rounds:
        self._check_caller()
        if not self._rounds.is_ours:
            raise Error("this sampler belongs to the process that made it; make another here")
        if not self._is_open:
            raise Error("this sampler is closed")
        return self._rounds

    def pass_on_messages(self) -> None:
        while self._messages:
            warnings.warn(f"jobwatt: {self._messages.pop(0)}", RuntimeWarning, stacklevel=3)

    def request_close(self) -> None:
        if self._is_open:
            self._rounds.finish(waits=False)

    def close(self) -> None:
        if not self._is_open or not self._rounds.is_ours:
            return
        self._check_caller()
        self.request_close()
        self._is_open = False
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
        self._begin_ns = 0
        self._helper = _Helper(flags(settings), on_sample)
        #: The run that the rounds go to, for `load` and ``jobwatt report``.
        self.folder = self._helper.folder

    def start(self) -> None:
        if self._is_started:
            raise Error("this sampler is started already")
        self._resume()
        self._begin_ns = self._helper.rounds.last_request_ns

    def _resume(self) -> None:
        self._helper.rounds.begin()
        self._is_started = True
        measuring.append(self.folder)

    def _pause(self) -> None:
        rounds = self._helper.rounds
        self._end_round()
        rounds.pause()

    def stop(self) -> Round:
        if not self._is_started:
            raise Error("this sampler is not started")
        rounds = self._helper.rounds
        self._end_round()
        answer = rounds.end()
        span = Span(boot_id(), self._begin_ns, rounds.last_request_ns)
        result = Round({**answer, "span": span}, self.folder)
        self._helper.pass_on_messages()
        if self._on_result:
            self._on_result(result)
        return result

    def close(self) -> None:
        """Finish the run. A round that is open ends here, and is recorded."""
        self._helper.close()
        self._end_round()
        self._helper.pass_on_messages()

    def _end_round(self) -> None:
        if self._is_started and self.folder in measuring:  # a forked child has none
            measuring.remove(self.folder)
        self._is_started = False

    def __enter__(self) -> Sampler:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        # A notebook's cell that is run again drops its sampler. This may be any thread: no waiting.
        with contextlib.suppress(AttributeError):
            self._end_round()
            self._helper.request_close()
