"""The table of many runs."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Figure, at_most
from bench.workbench import JOBWATT, Workbench

COMMANDS = {
    "text": [],
    "CSV": ["--format", "csv"],
    "JSON": ["--format", "json"],
    "HTML": ["--format", "html"],
    "means by two tags": ["--where", "size>1", "--by", "size,solver", "--sort", "share"],
}


def add_runs(bench: Workbench, numbers: range) -> None:
    def measure(number: int) -> None:
        tags = [f"--tag=size={2 ** (number % 10)}", f"--tag=solver=s{number % 3}"]
        bench.run([JOBWATT, "run", "--quiet", *tags, "--", JOBWATT, "tag", f"seed={number}"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(measure, numbers))


def seconds_to_list(bench: Workbench, options: list[str]) -> float:
    return statistics.median(bench.seconds([JOBWATT, "list", *options]) for _ in range(7))


def run(bench: Workbench) -> Iterator[Figure]:
    add_runs(bench, range(500))
    tenth_s = seconds_to_list(bench, [])
    add_runs(bench, range(500, 5000))
    seconds = {name: seconds_to_list(bench, options) for name, options in COMMANDS.items()}
    for name, figure in seconds.items():
        yield at_most(f"5,000 runs, {name}", figure, 1, " s")
    yield at_most("Ten times the runs", seconds["text"] / tenth_s, 13, "x")
