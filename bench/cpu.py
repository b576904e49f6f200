"""The CPU time of sampling, beside perun and a bare loop that reads the same files."""

import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, at_most, number, shown
from bench.simulated_node import sysfs_with_rapl, sysfs_without_sensors
from bench.subjects import Subject, count_readings, start_bare_loop, start_jobwatt, start_perun
from bench.workbench import Workbench

CORE = "% of a core"
# The sampler repeats its description after 10 s, and is in its steady state from then on.
SETTLING_S = 12


def percent_of_a_core(bench: Workbench, seconds: float, *subjects: Subject) -> list[float]:
    """All at once, so that the machine's moods are the same for each."""
    time.sleep(SETTLING_S)
    before = [(subject.cpu_seconds(), time.monotonic()) for subject in subjects]
    time.sleep(seconds / 4 if bench.quick else seconds)
    return [
        100 * (subject.cpu_seconds() - used) / (time.monotonic() - then)
        for subject, (used, then) in zip(subjects, before)
    ]


def with_bare_loop(
    bench: Workbench, sysfs: Path, period_ms: int = 0, *options: str
) -> tuple[Subject, Subject]:
    period = ["--period", f"{period_ms}ms"] if period_ms else []
    ours = start_jobwatt(bench, sysfs, *period, *options)
    time.sleep(1.5)  # until it has found the job's process
    # It reads the lists of children only after a fork.
    files = [file for file in ours.sensor_files(sysfs) if file.name != "children"]
    return ours, start_bare_loop(bench, files, period_ms or 100, period_ms or 1000)


def against_bare_loop(what: str, ours: float, bare: float) -> Figure:
    detail = f"{number(ours)}% against {number(bare)}{CORE}"
    return at_most(f"{what}, against the bare loop", ours / bare, 1.5, "x", detail)


def stop(*subjects: Subject) -> None:
    # A bare loop reads the files of the job before it, so it goes first.
    for subject in reversed(subjects):
        subject.stop()


def at_defaults(bench: Workbench, rapl: Path, sensorless: Path) -> Iterator[Figure]:
    subjects = (
        start_perun(bench),
        *with_bare_loop(bench, rapl),
        *with_bare_loop(bench, sensorless),
    )
    perun, ours, bare, ours_without, bare_without = percent_of_a_core(bench, 60, *subjects)
    stop(*subjects)
    yield at_most("Defaults", ours, 0.1, CORE, f"perun, once a second: {number(perun)}%")
    yield against_bare_loop("Defaults", ours, bare)
    yield at_most("Defaults with no energy sensor", ours_without, 0.1, CORE)
    yield against_bare_loop("Defaults with no energy sensor", ours_without, bare_without)


def at_100_ms(bench: Workbench, rapl: Path) -> Iterator[Figure]:
    # Where the kernel has no cpufreq, perun parses /proc/cpuinfo and jobwatt has no such series.
    has_frequency = (rapl / "devices/system/cpu/cpu0/cpufreq").exists()
    unshared = [] if has_frequency else ["--exclude_sensors", "CPU_FREQ"]
    shared = ["--include-sources", "cpu,cpu-frequency,memory,disk,network"]
    subjects = (
        start_perun(bench, "--sampling_period", "0.1", *unshared),
        start_jobwatt(bench, rapl, "--period", "100ms", *shared),
        *with_bare_loop(bench, rapl, 100),
    )
    perun, same_series, ours, bare = percent_of_a_core(bench, 40, *subjects)
    stop(*subjects)
    detail = f"{number(same_series)}% against {number(perun)}{CORE}"
    yield at_most(
        "perun's series at 100 ms, against perun", same_series / perun, 1 / 8, "x", detail
    )
    yield shown("Every source at 100 ms, against perun with its fewer", ours / perun, "x")
    yield against_bare_loop("Every source at 100 ms", ours, bare)


def at_1_ms(bench: Workbench, rapl: Path) -> Iterator[Figure]:
    sampler, loop = with_bare_loop(bench, rapl, 1, "--include-sources", "powercap")
    ours, bare = percent_of_a_core(bench, 20, sampler, loop)
    bare_ticks = float(loop.stop())
    sampler.stop()
    _, ticks = count_readings(bench, [sampler.recording()])
    what = "Energy counters at 1 ms"
    yield Figure(
        f"{what}, ticks taken",
        f"{ticks:.2%} (bare loop: {bare_ticks:.2%})",
        "99% or more",
        ticks >= 0.99,
    )
    yield at_most(what, ours, 3, CORE, f"bare loop: {number(bare)}%")


def run(bench: Workbench) -> Iterator[Figure]:
    with sysfs_with_rapl() as rapl, sysfs_without_sensors() as sensorless:
        yield from at_defaults(bench, rapl, sensorless)
        yield from at_100_ms(bench, rapl)
        yield from at_1_ms(bench, rapl)
