"""The page and the exports of long, wide and many runs: their cost grows no faster than these."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import machine
from bench.figures import Figure, at_most, number, shown
from bench.scale import Cost
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench

HOUR = 3600
# Ten times the input may cost a little more than ten times as much, since it fits no cache.
TENFOLD = 13


def cost_of(bench: Workbench, output: str, runs: Sequence[Path]) -> Cost:
    """Of the HTML report or an export, with the runs' summaries already there."""
    out = bench.folder / "exported"
    names = [str(run.relative_to(bench.folder)) for run in runs]
    bench.run([JOBWATT, "report", *names])
    arguments = ["export", "--to", output.lower(), "--out", str(out)]
    if output == "HTML":
        arguments = ["report", "--format", "html"]
    started = time.perf_counter()
    with subprocess.Popen(
        [str(JOBWATT), *arguments, *names],
        cwd=bench.folder,
        env=bench.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    shutil.rmtree(out, ignore_errors=True)
    if status != 0:
        raise BenchError(f"{output} of {names[0]} failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def generate(bench: Workbench, nodes: int, seconds: int, regions: int = 24) -> Path:
    """Nodes with two sockets, four GPUs, eight ranks and twelve counters."""
    run = bench.folder / f"run-{nodes}-{seconds}-{regions}"
    bench.run([BUILD / "bin/generate_run", run, nodes, seconds, 100, "marked", regions])
    return run


def tenfold(what: str, small: Cost, large: Cost) -> Iterator[Figure]:
    detail = f"{number(small.cpu_seconds)} to {number(large.cpu_seconds)} s"
    yield at_most(f"{what}, CPU", large.cpu_seconds / small.cpu_seconds, TENFOLD, "x", detail)
    detail = f"{number(small.peak_mib)} to {number(large.peak_mib)} MiB"
    yield at_most(f"{what}, memory", large.peak_mib / small.peak_mib, 10, "x", detail)


def many_regions(bench: Workbench) -> Iterator[Figure]:
    hours = 1 if bench.quick else 5
    usual = generate(bench, 1, hours * HOUR, 500)
    crowded = generate(bench, 1, hours * HOUR, 2000)
    large = generate(bench, 1, 10 * hours * HOUR, 5000)
    for output in ("HTML", "Paraver", "Perfetto"):
        cost = cost_of(bench, output, [usual])
        what = f"{output} of {hours} h with"
        yield at_most(f"{what} 500 regions", cost.peak_mib, 150, " MiB")
        peak_mib = cost_of(bench, output, [crowded]).peak_mib
        yield at_most(f"{what} 2,000 regions", peak_mib, 300, " MiB")
        yield from tenfold(
            f"{output} of ten times the hours and regions", cost, cost_of(bench, output, [large])
        )


def many_nodes(bench: Workbench) -> Iterator[Figure]:
    nodes = 100 if bench.quick else 1000
    cost = cost_of(bench, "HTML", [generate(bench, nodes, 359)])
    what = f"HTML of {nodes:,} nodes for 6 min"
    yield at_most(f"{what}, CPU", cost.cpu_seconds, 5 * nodes / 1000, " s")
    yield shown(f"{what}, memory", cost.peak_mib, " MiB")
    few, many = (cost_of(bench, "HTML", [generate(bench, n, 36)]) for n in (nodes, 10 * nodes))
    yield from tenfold(f"HTML of {10 * nodes:,} nodes against {nodes:,}, for 36 s", few, many)


def many_runs(bench: Workbench) -> Iterator[Figure]:
    """Real runs, several at a time, so that they overlap as those of a task farm do."""
    count = 200 if bench.quick else 2000
    runs = [bench.folder / f"runs/{index}" for index in range(10 * count)]

    def measure(run: Path) -> None:
        bench.run([JOBWATT, "run", "--quiet", "--out", run.parent, "--run-id", run.name, "true"])

    with ThreadPoolExecutor(2 * machine.cores()) as pool:
        list(pool.map(measure, runs))
    for output in ("HTML", "CSV"):
        few, many = cost_of(bench, output, runs[:count]), cost_of(bench, output, runs)
        yield at_most(
            f"{output} of {count:,} runs on one node", few.seconds, 3 * count / 2000, " s"
        )
        yield from tenfold(f"{output} of ten times the runs", few, many)


def run(bench: Workbench) -> Iterator[Figure]:
    yield from many_regions(bench)
    yield from many_nodes(bench)
    yield from many_runs(bench)
