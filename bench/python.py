"""The time that `jobwatt.measure()` adds to a short block, beside CodeCarbon's tracker."""

import collections
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.figures import Figure, at_most, number, shown
from bench.workbench import BUILD, Workbench

PROGRAM = Path(__file__).parent / "programs/short_blocks.py"
# Neither tool needs a network, and in a namespace of its own neither can reach one.
OFFLINE = ["unshare", "--map-current-user", "--net", "env", f"PYTHONPATH={BUILD}/python"]
BLOCKS = {"jobwatt": 20, "codecarbon": 3}


def run(bench: Workbench) -> Iterator[Figure]:
    seconds: dict[tuple[str, str], list[float]] = collections.defaultdict(list)
    for _ in range(3 if bench.quick else 9):
        for tool, blocks in BLOCKS.items():
            printed = bench.run([*OFFLINE, sys.executable, PROGRAM, tool, blocks])
            for key, times in json.loads(printed).items():
                seconds[tool, key] += times

    def compared(key: str) -> tuple[float, str]:
        ours, theirs = (median(seconds[tool, key]) * 1e3 for tool in BLOCKS)
        return ours, f"CodeCarbon: {number(theirs)} ms, {number(theirs / ours)}x as much"

    for key, what in (("first", "The first `measure()` of a process"), ("later", "Each later one")):
        ours, beside = compared(key)
        yield at_most(what, ours, 30, " ms", beside)
    ours, beside = compared("import")
    yield shown("The import, with all that `measure()` needs", ours, " ms", beside)
