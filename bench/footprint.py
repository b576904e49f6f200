"""Memory and file size over a job of ten minutes."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, at_most, number
from bench.simulated_node import sysfs_with_rapl, sysfs_without_sensors
from bench.subjects import Subject, count_readings, start_jobwatt, start_perun
from bench.workbench import JOBWATT, Workbench


def start_unshared(bench: Workbench, sysfs: Path, *options: str) -> Subject:
    """From copies of the program and its libraries: pages that others map would lower its PSS."""
    copy = Path(tempfile.mkdtemp(dir=bench.folder))
    for file in [JOBWATT, *re.findall(r"=> (/\S+)", bench.run(["ldd", JOBWATT]))]:
        shutil.copy(file, copy)
    return start_jobwatt(bench, sysfs, *options, private_copy=copy)


def memory(what: str, early: float, late: float, beside: str = "") -> Iterator[Figure]:
    yield at_most(f"Memory {what}", max(early, late), 8, " MiB", beside)
    detail = f"{number(early)} to {number(late)} MiB"
    yield at_most(f"Memory {what}, after ten times as long", late / early, 1.1, "x", detail)


def size(bench: Workbench, what: str, subject: Subject, limit: float) -> Figure:
    readings, _ = count_readings(bench, [subject.recording()])
    length = subject.recording().stat().st_size
    detail = f"{readings:,} readings in {number(length / 1024)} KiB"
    return at_most(f"Size of a reading {what}", length / readings, limit, " B", detail)


def run(bench: Workbench) -> Iterator[Figure]:
    seconds = 60 if bench.quick else 600
    with sysfs_with_rapl() as rapl, sysfs_without_sensors() as none:
        perun = start_perun(bench)
        default = start_unshared(bench, rapl)
        fast = start_unshared(bench, rapl, "--period", "1ms")
        fast_energy = start_jobwatt(bench, rapl, "--period", "1ms", "--include-sources", "powercap")
        sensorless = start_jobwatt(bench, none)
        time.sleep(0.1 * seconds)
        early = {subject: subject.pss_mib() for subject in (default, fast)}
        time.sleep(0.9 * seconds)
        late = {subject: subject.pss_mib() for subject in (default, fast, perun)}
        for subject in (default, fast, fast_energy, sensorless, perun):
            subject.stop()
    yield from memory(
        "at defaults", early[default], late[default], f"perun: {number(late[perun])} MiB"
    )
    yield from memory("at 1 ms", early[fast], late[fast])
    yield size(bench, "at defaults", default, 8)
    yield size(bench, "at defaults with no energy sensor", sensorless, 8)
    yield size(bench, "at 1 ms, energy counters", fast_energy, 3)
    yield size(bench, "at 1 ms, every source", fast, 3)
