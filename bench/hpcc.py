"""How much jobwatt slows a real MPI program that keeps every core busy."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from bench import machine
from bench.figures import Figure, number
from bench.workbench import JOBWATT, BenchError, Command, Workbench

EXAMPLE_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
TARGET = 0.005


def write_input(folder: Path, ranks: int, size: int) -> None:
    text = EXAMPLE_INPUT.read_text()
    for key, value in {"Ns": size, "Ps": 1, "Qs": ranks}.items():
        text = re.sub(rf"^\d+(?= +{key}$)", str(value), text, flags=re.MULTILINE)
    (folder / "hpccinf.txt").write_text(text)


def time_hpcc(bench: Workbench, ranks: int, wrapper: Command) -> float:
    output = bench.folder / "hpccoutf.txt"
    output.unlink(missing_ok=True)
    launch = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "-n", ranks]
    seconds = bench.seconds([*launch, *wrapper, "hpcc"])
    if "Success=1" not in output.read_text():
        raise BenchError("hpcc did not pass its own checks")
    return seconds


def interval_of_median(values: Sequence[float]) -> tuple[float, float]:
    """With 95% confidence or more, whatever their distribution. It takes six values."""
    count = len(values)
    beyond = 0
    while sum(math.comb(count, k) for k in range(beyond + 2)) <= 0.025 * 2**count:
        beyond += 1
    ordered = sorted(values)
    return ordered[beyond], ordered[-1 - beyond]


def run(bench: Workbench) -> Iterator[Figure]:
    ranks = machine.cores()
    write_input(bench.folder, ranks, round((500 if bench.quick else 1000) * math.sqrt(ranks)))
    wrapper = [JOBWATT, "run", "--"]
    time_hpcc(bench, ranks, wrapper)
    report = json.loads(bench.run([JOBWATT, "report", "--format", "json"]))
    if (report["state"], len(report["ranks"])) != ("finished", ranks):
        raise BenchError("jobwatt did not measure every rank of hpcc")

    plain: list[float] = []
    wrapped: list[float] = []
    turns: list[tuple[list[float], Command]] = [(plain, []), (wrapped, wrapper)]
    for _ in range(6 if bench.quick else 30):
        for times, prefix in turns:
            times.append(time_hpcc(bench, ranks, prefix))
        turns.reverse()
    slowdowns = [after / before - 1 for before, after in zip(plain, wrapped)]
    low, high = interval_of_median(slowdowns)
    interval = f"{low:+.2%} to {high:+.2%}, {100 * (high - low):.2f} points wide"
    yield Figure(
        f"Slowdown of hpcc on {ranks} ranks, {len(plain)} pairs of {number(median(plain))} s",
        f"{median(slowdowns):+.2%} (95% interval {interval})",
        f"{TARGET:.1%} or less" if high <= TARGET else f"the interval reaches {TARGET:.1%} or less",
        low <= TARGET,
    )
