"""The estimate's error on public measurements of package power, beside other tools' rules."""

from __future__ import annotations

import csv
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.figures import Figure, at_least, at_most
from bench.workbench import JOBWATT, Workbench

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

SMT_WEIGHT = 0.25
#: Classes of one group share the full power and the exponent, and each has its own idle power.
GROUPS = (("server", "older-server"), ("client",))
LAPTOP_NAME = re.compile(r"\d(M|U|P|G\d|H[QSKX]?)\b")


@dataclass
class Measurements:
    """An array for each column. The TDP, the class and the estimate are jobwatt's own answers."""

    model: NDArray[np.str_]
    cpu_class: NDArray[np.str_]
    cores: Numbers
    threads: Numbers
    load: Numbers
    watts: Numbers
    tdp: Numbers
    estimate: Numbers
    range_factor: Numbers

    @property
    def is_loaded(self) -> Mask:
        return self.load * self.threads >= 0.5

    @property
    def effective_load(self) -> Numbers:
        busy = self.load * self.threads
        counted = np.minimum(busy, self.cores) + SMT_WEIGHT * np.maximum(busy - self.cores, 0)
        return counted / (self.cores + SMT_WEIGHT * (self.threads - self.cores))

    def weights(self, rows: Mask) -> Numbers:
        """Each CPU model weighs the same."""
        _, index, counts = np.unique(self.model[rows], return_inverse=True, return_counts=True)
        return 1 / counts[index]

    def quantile(self, values: Numbers, rows: Mask, part: float) -> float:
        weights = self.weights(rows)
        return float(np.quantile(values[rows], part, weights=weights, method="inverted_cdf"))


def read_measurements(bench: Workbench, path: Path) -> Measurements:
    rows = []
    for row in csv.DictReader(path.read_text().splitlines()):
        sockets, cores, threads = (int(row[name]) for name in ("sockets", "cores", "threads"))
        command = [JOBWATT, "estimate", "--format", "json", "--cpu", row["model_name"]]
        command += ["--sockets", sockets, "--cores", cores // sockets, "--load", row["load"]]
        answer = json.loads(bench.run([*command, "--threads-per-core", threads // cores]))
        curve = answer["estimate"]
        measured = (cores, threads, float(row["load"]), float(row["watts"]))
        estimated = (curve["tdp_watts"], answer["mean_watts"], curve["range_factor"])
        rows.append((row["model_name"], answer["cpu_class"], *measured, *estimated))
    return Measurements(*map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Shape:
    """In parts of the TDP."""

    idle: float
    full: float
    exponent: float
    most_per_core: float  #: In watts. What a TDP has beyond that is for graphics.

    def watts(self, data: Measurements) -> Numbers:
        idle = self.idle * data.tdp
        full = self.full * np.minimum(data.tdp, self.most_per_core * data.cores)
        return idle + (full - idle) * data.effective_load**self.exponent


def fit_group(data: Measurements, rows: Mask, classes: tuple[str, ...]) -> dict[str, Shape]:
    """The idle power is a median, and the rest gives the least squared logarithm of the ratio."""
    of_class = {name: rows & (data.cpu_class == name) for name in classes}
    idle = {
        name: data.quantile(data.watts / data.tdp, chosen & ~data.is_loaded, 0.5)
        for name, chosen in of_class.items()
    }

    def loss(shapes: dict[str, Shape]) -> float:
        total = 0.0
        for name, shape in shapes.items():
            chosen = of_class[name] & data.is_loaded
            errors = np.log(shape.watts(data) / data.watts)[chosen]
            total += float(data.weights(chosen) @ errors**2)
        return total

    per_core = range(5, 16) if "client" in classes else [np.inf]
    grid = itertools.product(np.arange(0.6, 1.4, 0.02), np.arange(0.3, 1.2, 0.05), per_core)
    candidates = ({name: Shape(idle[name], *point) for name in classes} for point in grid)
    return min(candidates, key=loss)


def cross_validated(data: Measurements) -> Numbers:
    """Each model's power by a curve that was fitted to all the others."""
    watts = np.zeros_like(data.watts)
    for model, cpu_class in set(zip(data.model, data.cpu_class, strict=True)):
        (group,) = (classes for classes in GROUPS if cpu_class in classes)
        rows = data.model == model
        watts[rows] = fit_group(data, ~rows, group)[cpu_class].watts(data)[rows]
    return watts


def compare_rules(
    data: Measurements, ours: Numbers, name: str, rows: Mask, targets: tuple[int, int, int]
) -> Iterator[Figure]:
    def errors(watts: Numbers) -> tuple[float, float]:
        percent = 100 * abs(watts / data.watts - 1)
        return data.quantile(percent, rows, 0.5), data.quantile(percent, rows, 0.9)

    median, worst = errors(ours)
    models = f"{len(set(data.model[rows]))} models"
    yield at_most(f"{name}: median error", median, targets[0], "%", models)
    yield at_most(f"{name}: 90th percentile", worst, targets[1], "%")
    holds = abs(np.log(ours / data.watts)) <= np.log(data.range_factor)
    part = 100 * float(np.average(holds[rows], weights=data.weights(rows)))
    width = f"{data.range_factor[rows].max():g} either way"
    yield at_least(f"{name}: the range holds the truth", part, targets[2], "%", width)
    for rule, watts in {
        "jobwatt, fitted to these models too": data.estimate,
        "0.74 to 3.5 W a logical CPU": data.threads * (0.74 + (3.5 - 0.74) * data.load),
        "CodeCarbon": data.tdp * (0.1 + 0.9 * data.load**3),
        "Green Algorithms": data.tdp * data.load,
    }.items():
        yield Figure(
            f"{name}: {rule}", "{:.0f}% median, {:.0f}% at the 90th".format(*errors(watts))
        )


def run(bench: Workbench) -> Iterator[Figure]:
    path = Path(os.environ.get("JOBWATT_TEST_SAMPLES", "")) / "power/train-package.csv"
    if not path.exists():
        yield Figure("The estimate's error", "not measured: JOBWATT_TEST_SAMPLES names no data")
        return
    data = read_measurements(bench, path)
    ours = cross_validated(data)
    servers = np.isin(data.cpu_class, GROUPS[0])
    laptops = np.array([bool(LAPTOP_NAME.search(model)) for model in data.model]) & ~servers
    yield from compare_rules(data, ours, "Servers", servers & data.is_loaded, (20, 45, 85))
    yield from compare_rules(data, ours, "Laptops", laptops & data.is_loaded, (40, 75, 80))
    clients = ~servers & data.is_loaded
    yield from compare_rules(data, ours, "Laptops and desktops", clients, (40, 75, 80))
    for group in GROUPS:
        for name, shape in fit_group(data, np.ones_like(servers), group).items():
            fitted = f"{shape.idle:.2f} to {shape.full:.2f} of TDP, exponent {shape.exponent:.2f}"
            limit = f", at most {shape.most_per_core:g} W a core" if name == "client" else ""
            yield Figure(f"The curve of class {name}", fitted + limit)
