"""How well `jobwatt tune` searches: on equal settings, and on real sweeps with noise added."""

from __future__ import annotations

import csv
import itertools
import math
import os
import random
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.figures import Figure, at_most, shown
from bench.workbench import BUILD, BenchError, Workbench

NOISE = 0.03
SLOWDOWN = 0.05

Setting = tuple[str, ...]
Truth = dict[Setting, tuple[float, float]]


@dataclass(frozen=True)
class Sweep:
    """The first value of each knob is the baseline's. `truth` has seconds and joules."""

    knobs: list[list[str]]
    truth: Truth

    def figures(self) -> list[tuple[float, float]]:
        return [self.truth[each[::-1]] for each in itertools.product(*reversed(self.knobs))]


@dataclass(frozen=True)
class Search:
    excess: float  #: Energy above the true best that keeps to the slowdown.
    slowdown: float
    saves: bool
    runs_part: float  #: Of five runs of every setting.


def simulate(seed: int, sweep: Sweep, count: int) -> list[Search]:
    figures = sweep.figures()
    knobs = [f"K{number}={','.join(values)}" for number, values in enumerate(sweep.knobs)]
    output = subprocess.check_output(
        [BUILD / "bin/simulate_tuning", *map(str, (seed, count, NOISE, SLOWDOWN)), *knobs],
        input=" ".join(f"{seconds} {joules}" for seconds, joules in figures),
        text=True,
    )
    first_s = figures[0][0]
    least = min(joules for seconds, joules in figures if seconds <= first_s * (1 + SLOWDOWN))
    lines = [[int(word) for word in line.split()] for line in output.splitlines()]
    return [
        Search(
            figures[best][1] / least - 1,
            figures[best][0] / first_s - 1,
            saves == 1,
            runs / (5 * len(figures)),
        )
        for best, saves, runs in lines
    ]


def simulate_all(sweeps: Sequence[Sweep], count: int) -> list[Search]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(simulate, itertools.count(), sweeps, itertools.repeat(count))
        return list(itertools.chain.from_iterable(results))


def read_sweeps(name: str) -> list[dict[str, str]]:
    folder = os.environ.get("JOBWATT_TEST_SAMPLES")
    if not folder:
        raise BenchError("set JOBWATT_TEST_SAMPLES to the folder that has power/" + name)
    with (Path(folder) / "power" / name).open() as file:
        return list(csv.DictReader(file))


def whole_sweep(truth: Truth) -> Sweep:
    """The baseline is the highest of each knob, as it is for a user who has not tuned."""
    knobs = [sorted(set(values), key=float, reverse=True) for values in zip(*truth, strict=True)]
    return Sweep(knobs, truth)


def gpu_sweeps() -> list[Sweep]:
    truths: dict[tuple[str, ...], Truth] = defaultdict(dict)
    for row in read_sweeps("sweep-gpu-power-cap.csv"):
        job = tuple(row[key] for key in ("gpu", "dataset", "network", "batch_size", "optimizer"))
        seconds = float(row["seconds_per_epoch"])
        truths[job][row["cap_w"],] = (seconds, seconds * float(row["mean_gpu_w"]))
    return [whole_sweep(truth) for truth in truths.values()]


def cpu_sweeps() -> list[Sweep]:
    truths: dict[str, Truth] = defaultdict(dict)
    for row in read_sweeps("sweep-cpu-threads-frequency.csv"):
        figures = (float(row["seconds"]), float(row["package_j"]))
        truths[row["machine"]][row["threads"], row["set_mhz"]] = figures
    return [whole_sweep(truth) for truth in truths.values()]


def part_of(sweep: Sweep, sizes: Sequence[int], chance: random.Random) -> Sweep:
    """Some values of each knob, with any of them as the baseline."""
    knobs = [chance.sample(values, size) for values, size in zip(sweep.knobs, sizes, strict=True)]
    return Sweep(knobs, sweep.truth)


def smooth_sweep(chance: random.Random) -> Sweep:
    """Amdahl's law with a cost for each thread, and power that grows with the cube of the clock."""
    serial, overhead, memory = chance.uniform(0, 0.2), chance.uniform(0, 0.01), chance.random()
    truth: Truth = {}
    for threads, clock in itertools.product((1, 2, 4, 8, 16, 32), (1.2, 1.8, 2.4, 3.0)):
        work = serial + (1 - serial) / threads + overhead * threads
        seconds = 100 * work * (memory + (1 - memory) * 3 / clock)
        truth[str(threads), str(clock)] = (seconds, seconds * (60 + 6 * threads * (clock / 3) ** 3))
    return whole_sweep(truth)


def equal_sweep(sizes: Sequence[int]) -> Sweep:
    knobs = [[str(value + 1) for value in range(size)] for size in sizes]
    return Sweep(knobs, dict.fromkeys(itertools.product(*knobs), (100.0, 1e4)))


def run(bench: Workbench) -> Iterator[Figure]:
    scale = 1 if bench.quick else 5
    chance = random.Random(1)
    for sizes in ((2,), (6,), (5, 4)):
        searches = simulate_all([equal_sweep(sizes)] * 2, 100 * scale)
        part = 100 * statistics.mean(search.saves for search in searches)
        what = f"{math.prod(sizes)} equal settings called a saving"
        yield at_most(what, part, 5, "%", f"{len(searches):,} searches")

    cpus = cpu_sweeps()
    cases = {
        "GPU power caps": (gpu_sweeps(), scale),
        "Threads and clocks, whole grids": (cpus, 10 * scale),
        "Threads and clocks, 20 of the settings": (
            [part_of(each, (5, 4), chance) for each in cpus * 50],
            scale,
        ),
        "Smooth grids of 24": ([smooth_sweep(chance) for _ in range(100)], scale),
    }
    for name, (sweeps, count) in cases.items():
        searches = simulate_all(sweeps, count)
        excess = [100 * search.excess for search in searches]
        high = statistics.quantiles(excess, n=10)[-1]
        detail = f"90th percentile {high:.1f}%, {len(searches):,} searches"
        yield at_most(
            f"{name}: energy above the best, median", statistics.median(excess), 2, "%", detail
        )
        too_slow = statistics.mean(search.slowdown > SLOWDOWN for search in searches)
        worst = f"at worst {100 * max(search.slowdown for search in searches):.1f}% slower"
        yield shown(f"{name}: choices beyond the slowdown", 100 * too_slow, "%", worst)
        if len(sweeps[0].figures()) >= 20:
            parts = [100 * search.runs_part for search in searches]
            what = f"{name}: runs against five of each, at most"
            yield at_most(what, max(parts), 33.3, "%", f"mean {statistics.mean(parts):.1f}%")
