"""Measures this process from the inside."""

from __future__ import annotations

import atexit
import contextlib
import os
import queue
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jobwatt._command import Child, Error, Setting, answers_in, assignments, flags, output_of
from jobwatt._marker_link import record_markers, release_name, take_name
from jobwatt._results import Node, Round, Sample, Summarised
from jobwatt.perun._rounds import Answer, Rounds

#: The runs of this process's samplers that are in a round.
_measuring: list[Path] = []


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
        self._rounds = Rounds(self._child.input.write, iter(self._answer, None), record_markers)
        self._listener = threading.Thread(target=self._listen, name="jobwatt", daemon=True)
        self._listener.start()
        self._is_open = True
        atexit.register(self.close)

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
        self._helper = _Helper(flags(settings), on_sample)
        #: The run that the rounds go to, for `load` and ``jobwatt report``.
        self.folder = Path(self._helper.rounds.greeting()["folder"])

    def start(self) -> None:
        if self._is_started:
            raise Error("this sampler is started already")
        self._helper.rounds.begin()
        self._is_started = True
        _measuring.append(self.folder)

    def stop(self) -> Round:
        if not self._is_started:
            raise Error("this sampler is not started")
        rounds = self._helper.rounds
        self._end_round()
        result = Round(rounds.end(), self.folder)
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
        if self._is_started:
            _measuring.remove(self.folder)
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


def tag(tags: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Label the run that is going on, as in ``jobwatt.tag(accuracy=0.93)``.

    That is the run of ``jobwatt run`` or ``jobwatt start``, and that of each open `measure`
    block. Outside a run it does nothing. A tag that cannot be stored gives a warning.
    """
    places = [["--run", str(folder)] for folder in _measuring]
    for place in [*places, ["--quiet"]]:
        try:
            output_of("tag", *place, "--", *assignments({**(tags or {}), **more}))
        except Error as error:
            warnings.warn(f"jobwatt: {error}", RuntimeWarning, stacklevel=2)
            return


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
