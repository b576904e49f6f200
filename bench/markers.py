"""What markers cost, through the installed library, and what a flood of them does to a run."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.figures import Figure, at_least, at_most, number, shown
from bench.simulated_node import sysfs_with_rapl
from bench.subjects import JOB, Subject
from bench.workbench import BUILD, JOBWATT, PERUN, Command, Workbench

RUN: Command = [JOBWATT, "run", "--"]
PAIRS = {"region_pair": "Begin and end in C", "scoped_region": "Nested scoped region in C++"}
ADDS = {"add_real": "Adding a double", "add_integer": "Adding an integer"}


def costs(bench: Workbench, prefix: Command, pattern: str) -> dict[str, dict[int, float]]:
    """Nanoseconds of CPU time by benchmark and thread count: the median of its repetitions."""
    options = [
        f"--benchmark_filter={pattern}",
        "--benchmark_format=json",
        "--benchmark_enable_random_interleaving",
    ]
    found: dict[str, dict[int, float]] = {}
    for row in json.loads(bench.run([*prefix, BUILD / "bin/marker_costs", *options]))["benchmarks"]:
        if row.get("aggregate_name") == "median":
            found.setdefault(row["name"].partition("/")[0], {})[row["threads"]] = row["cpu_time"]
    return found


def by_threads(times: dict[int, float]) -> str:
    counts = sorted(times)
    spelled = ", ".join(number(times[count]) for count in counts)
    return f"{spelled} ns on {', '.join(map(str, counts))} threads"


def native(bench: Workbench) -> Iterator[Figure]:
    measured = costs(bench, RUN, "clock|region|add")
    clock = measured["two_clock_reads"]
    yield shown("Two `clock_gettime` calls", max(clock.values()), " ns", by_threads(clock))
    for name, what in PAIRS.items():
        worst = max(time / clock[threads] for threads, time in measured[name].items())
        yield at_most(f"{what}, against those", worst, 1, "x", by_threads(measured[name]))
    for name, what in ADDS.items():
        yield at_most(what, max(measured[name].values()), 6, " ns", by_threads(measured[name]))
    polls = costs(bench, [JOBWATT, "run", "--allow-control", "--"], "poll")["poll_worker"]
    yield at_most("A worker's poll", max(polls.values()), 2, " ns", by_threads(polls))
    unmeasured = costs(bench, [], "region|add")
    for name, what in {**PAIRS, **ADDS}.items():
        yield at_most(f"{what}, outside a run", max(unmeasured[name].values()), 2, " ns")


def python(bench: Workbench) -> Iterator[Figure]:
    script = Path(__file__).parent / "programs/marked_calls.py"

    def measure(command: Command) -> Any:
        bench.run(command)
        return json.loads((bench.folder / "costs.json").read_text())

    peruns = measure([PERUN, "monitor", script, "perun"])["call"]
    ours = measure([*RUN, "env", f"PYTHONPATH={BUILD}/python", sys.executable, script, "jobwatt"])
    for key, what in (("call", "Decorated Python call"), ("with", "Python `with` block")):
        detail = f"{number(ours[key])} ns; perun's decorator: {number(peruns)} ns"
        yield at_most(f"{what}, against perun", ours[key] / peruns, 1 / 8, "x", detail)
    monitor = [
        "env",
        f"PYTHONPATH={BUILD}/python",
        f"PATH={PERUN.parent}",
        JOBWATT,
        "perun",
        "monitor",
    ]
    unchanged = measure([*monitor, script, "perun"])["call"]
    what = "`@perun.monitor()` under `jobwatt perun monitor`, against perun"
    yield shown(what, unchanged / peruns, "x", f"{number(unchanged)} ns")


def flood(bench: Workbench, sysfs: Path, regions: int) -> tuple[Any, float, float, int]:
    """The report, the seconds by the job's own clock, jobwatt's MiB and the recording's bytes."""
    program = shlex.quote(str(BUILD / "bin/marker_flood"))
    script = f"{program} {regions} >seconds; exec {shlex.join(JOB)}"
    subject = Subject(bench, [JOBWATT, "run", "--sysfs", sysfs, "--", "sh", "-c", script])
    subject.await_job()
    memory = subject.pss_mib()
    subject.stop()
    report = json.loads(bench.run([JOBWATT, "report", "--format=json", subject.recording().parent]))
    seconds = float((subject.folder / "seconds").read_text())
    return report, seconds, memory, subject.recording().stat().st_size


def floods(bench: Workbench) -> Iterator[Figure]:
    count = 200_000_000 if bench.quick else 800_000_000
    with sysfs_with_rapl() as sysfs:
        _, _, early_mib, early_bytes = flood(bench, sysfs, count // 4)
        report, seconds, late_mib, late_bytes = flood(bench, sysfs, count)
    regions = {region["name"]: region for region in report["regions"]}
    timeline = report["timeline"]
    thinned = f"{timeline['thinned_events'] / timeline['events']:.2%} of the timeline left out"
    yield at_least("Flood of regions", count / seconds / 1e6, 10, " million a second", thinned)
    yield at_most("Flood, calls miscounted", abs(regions["task"]["calls"] - count), 0, "")
    error = abs(regions["flood"]["inclusive"]["duration_s"] / seconds - 1)
    yield at_most("Flood, time against the job's own clock", error * 1e6, 100, " ppm")
    yield shown("Flood, memory", late_mib, " MiB", f"a quarter as long: {number(early_mib)} MiB")
    detail = f"a quarter as long: {number(early_bytes / 1024)} KiB"
    yield shown("Flood, recording", late_bytes / 1024, " KiB", detail)


def run(bench: Workbench) -> Iterator[Figure]:
    prefix = bench.folder / "prefix"
    bench.run(["cmake", "--install", BUILD, "--prefix", prefix])
    bench.env["LD_LIBRARY_PATH"] = str(next(prefix.rglob("libjobwatt.so")).parent)
    yield from native(bench)
    yield from python(bench)
    yield from floods(bench)
