"""The time that measuring adds to a command that does nothing."""

from collections.abc import Iterator
from statistics import median

from bench.figures import Figure, at_most, number, shown
from bench.workbench import JOBWATT, PERUN, Command, Workbench

# By its bare name: with a slash in it, perun cannot read its own results back.
TRUE = "true"


def added_seconds(bench: Workbench, prefix: Command, pairs: int) -> float:
    return median(bench.seconds([*prefix, TRUE]) - bench.seconds([TRUE]) for _ in range(pairs))


def run(bench: Workbench) -> Iterator[Figure]:
    ours = added_seconds(bench, [JOBWATT, "run", "--"], 30 if bench.quick else 200)
    peruns = added_seconds(bench, [PERUN, "monitor", "--binary"], 1 if bench.quick else 3)
    beside = f"perun: {number(peruns)} s, {number(peruns / ours)}x as much"
    yield at_most("Time added to `true`", ours * 1e3, 15, " ms", beside)
    monitor = [JOBWATT, "perun", "monitor", "--binary"]
    unchanged = added_seconds(bench, monitor, 5 if bench.quick else 20)
    detail = f"{number(unchanged * 1e3)} ms"
    yield shown(
        "The same by `jobwatt perun monitor`, against perun", unchanged / peruns, "x", detail
    )
