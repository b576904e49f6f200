"""Programs that run in the background while their cost is watched from outside."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench.workbench import BUILD, JOBWATT, PERUN, BenchError, Command, Workbench

JOB = ["/bin/sleep", "3600"]


class Subject:
    """A command and all that it starts, which are known by their working folder."""

    def __init__(
        self,
        bench: Workbench,
        command: Command,
        env: Mapping[str, str] | None = None,
        job: Sequence[str] = ("sleep",),
    ) -> None:
        """`job` has the names of the processes that are the job's own."""
        self.folder = Path(tempfile.mkdtemp(dir=bench.folder)).resolve()
        self.folder.chmod(bench.folder.stat().st_mode)
        self._job = job
        self._log = self.folder / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env={**bench.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # As the sampler has: the scheduler may share the CPU out by session.
                start_new_session=True,
            )
        bench.at_end.callback(self._kill)

    def await_job(self) -> None:
        deadline = time.monotonic() + 60
        while not any(self._processes(of_job=True)):
            if time.monotonic() > deadline or self._process.poll() is not None:
                raise self._failure("did not start its job")
            time.sleep(0.05)

    def cpu_seconds(self) -> float:
        """Of all living threads, by the scheduler's count of nanoseconds."""
        files = (file for entry in self._own() for file in entry.glob("task/*/schedstat"))
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    def pss_mib(self) -> float:
        text = "".join((entry / "smaps_rollup").read_text() for entry in self._own())
        return sum(map(int, re.findall(r"^Pss: *(\d+)", text, re.MULTILINE))) / 1024

    def sensor_files(self, sysfs: Path) -> list[Path]:
        """Those that it holds open."""
        files = (link.readlink() for entry in self._own() for link in entry.glob("fd/*"))
        return [file for file in files if {sysfs, Path("/proc"), Path("/sys")} & set(file.parents)]

    def recording(self) -> Path:
        (path,) = self.folder.glob("jobwatt-runs/*/*.jwr")
        return path

    def stop(self) -> str:
        """Ends its job or, if it has none, itself. Returns what it printed."""
        for entry in list(self._processes(of_job=True)) or self._own():
            os.kill(int(entry.name), signal.SIGTERM)
        self._process.wait()
        return self._log.read_text()

    def _own(self) -> list[Path]:
        if self._process.poll() is not None:
            raise self._failure("ended early")
        return list(self._processes(of_job=False))

    def _processes(self, of_job: bool) -> Iterator[Path]:
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "cwd").readlink() != self.folder:
                    continue
                if ((entry / "comm").read_text().strip() in self._job) == of_job:
                    yield entry

    def _failure(self, what: str) -> BenchError:
        return BenchError(f"{self._process.args!r} {what}:\n{self._log.read_text()}")

    def _kill(self) -> None:
        for entry in [*self._processes(of_job=False), *self._processes(of_job=True)]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(entry.name), signal.SIGKILL)
        self._process.wait()


def start_jobwatt(
    bench: Workbench, sysfs: Path, *options: str, private_copy: Path | None = None
) -> Subject:
    """With no sensors but those of `sysfs`, and no vendor library."""
    program = private_copy / "jobwatt" if private_copy else JOBWATT
    sensors = ["--sysfs", sysfs, "--devfs", sysfs / "none", "--exclude-sources", "nvml*"]
    env = {"LD_LIBRARY_PATH": str(private_copy)} if private_copy else {}
    subject = Subject(bench, [program, "run", *sensors, *options, "--", *JOB], env)
    subject.await_job()
    return subject


def start_perun(bench: Workbench, *options: str) -> Subject:
    subject = Subject(
        bench, [PERUN, "monitor", "--include_backends", "psutil", *options, "--binary", *JOB]
    )
    subject.await_job()
    return subject


def start_bare_loop(
    bench: Workbench, files: Sequence[Path], energy_ms: int, other_ms: int
) -> Subject:
    command: list[object] = [BUILD / "bin/bare_loop"]
    for file in files:
        command += [energy_ms if file.name == "energy_uj" else other_ms, file]
    return Subject(bench, command)


def count_readings(bench: Workbench, recordings: Sequence[Path]) -> tuple[int, float]:
    """How many there are, and the part of its ticks at which energy was read."""
    readings, ticks_taken = bench.run([BUILD / "bin/count_readings", *recordings]).split()
    return int(readings), float(ticks_taken)
