"""`jobwatt report` on generated runs of many nodes and of long jobs."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import machine
from bench.figures import Figure, at_least, at_most, number
from bench.subjects import count_readings
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def generate(bench: Workbench, nodes: int, seconds: int, rapl_ms: int = 100) -> Path:
    """With its summaries, after a check that jobwatt finds it whole."""
    run = bench.folder / f"runs-{nodes}-{seconds}-{rapl_ms}/slurm-4711.0"
    bench.run([BUILD / "bin/generate_run", run, nodes, seconds, rapl_ms])
    (entry,) = json.loads(bench.run([JOBWATT, "list", "--format", "json", run.parent]))
    found = (entry["state"], entry["energy"]["basis"], entry["node_count"], entry["duration_s"])
    if found[:3] != ("finished", "measured", nodes) or round(found[3]) != seconds:
        raise BenchError(f"{run} is not what was to be generated: {found}")
    os.sync()
    return run


def report_once(bench: Workbench, run: Path, layout: str, summaries: bool) -> Cost:
    if not summaries:
        for summary in run.glob("*.jws"):
            summary.unlink()
    command = [str(JOBWATT), "report", "--format", layout, str(run)]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=bench.folder, env=bench.env, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise BenchError(f"the report on {run} failed")
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def report(
    bench: Workbench, *runs: Path, layout: str = "text", summaries: bool = True
) -> list[Cost]:
    """The median cost for each run. They take turns."""
    trials = [
        [report_once(bench, run, layout, summaries) for run in runs]
        for _ in range(3 if bench.quick else 7)
    ]
    return [Cost(*map(median, zip(*costs))) for costs in zip(*trials)]


def tenfold(what: str, small: Cost, large: Cost) -> Figure:
    detail = f"{number(small.seconds)} to {number(large.seconds)} s"
    return at_most(f"Ten times the {what}", large.seconds / small.seconds, 11, "x", detail)


def throughput(bench: Workbench, what: str, run: Path, cost: Cost) -> Figure:
    readings, _ = count_readings(bench, sorted(run.glob("*.jwr")))
    detail = f"{number(readings / 1e6)} million in {number(cost.cpu_seconds)} s of CPU"
    rate = readings / 1e6 / cost.cpu_seconds
    return at_least(f"Readings a second per core, {what}", rate, 50, " million", detail)


def finished_nodes(bench: Workbench) -> Iterator[Figure]:
    nodes = 2000 if bench.quick else 10_000
    runs = generate(bench, nodes // 10, 5), generate(bench, nodes, 5)
    for layout in ("text", "json"):
        few, many = report(bench, *runs, layout=layout)
        what = f"Report on {nodes:,} finished nodes, {layout}"
        yield at_most(what, many.seconds, 2 * nodes / 10_000, " s")
        yield at_most(f"{what}, peak memory", many.peak_mib, 200 * nodes / 10_000, " MiB")
        yield tenfold(f"finished nodes, {layout}", few, many)


def without_summaries(bench: Workbench) -> Iterator[Figure]:
    cores = machine.cores()
    nodes = cores * (1 if bench.quick else 4)
    hour = 3600
    base, wide, long = runs = (
        generate(bench, nodes, hour),
        generate(bench, 10 * nodes, hour),
        generate(bench, nodes, 10 * hour),
    )
    costs = dict(zip(runs, report(bench, *runs, summaries=False)))
    yield throughput(bench, "jobs of one hour at defaults", wide, costs[wide])
    yield throughput(bench, "jobs of ten hours at defaults", long, costs[long])
    fast = generate(bench, nodes, 600, rapl_ms=1)
    yield throughput(
        bench, "ten minutes with RAPL at 1 ms", fast, *report(bench, fast, summaries=False)
    )
    busy = costs[wide].cpu_seconds / costs[wide].seconds
    yield at_least(f"Use of all {cores} cores", 100 * busy / cores, 90, "%")
    yield tenfold("nodes, with no summaries", costs[base], costs[wide])
    yield tenfold("duration, with no summaries", costs[base], costs[long])


def run(bench: Workbench) -> Iterator[Figure]:
    yield from finished_nodes(bench)
    yield from without_summaries(bench)
