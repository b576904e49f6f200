"""jobwatt on a real NVIDIA GPU, against NVML's energy counter and nvidia-smi's power readings.

It needs the GPU to itself, and a `python3` with PyTorch on the PATH.
"""

import json
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pynvml  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

from bench.cpu import CORE, percent_of_a_core
from bench.figures import Figure, at_most, number, shown
from bench.startup import added_seconds
from bench.subjects import JOB, Subject
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench

LOAD = f"python3 {Path(__file__).with_name('programs') / 'gpu_load.py'}"
JOBS = {
    "Idle": "sleep 20",
    "Matrix products": f"{LOAD} 20 2 multiply",
    "Phases of 2 s": f"{LOAD} 24 2 multiply copy sleep",
    "Phases of 30 ms": f"{LOAD} 20 0.03 multiply copy sleep",
}

#: Rows of a time in seconds since 1970, and the joules up to then.
Curve = NDArray[np.float64]


def joules_between(curve: Curve, start: float, end: float) -> float:
    return float(np.diff(np.interp([start, end], curve[:, 0], curve[:, 1]))[0])


@contextmanager
def references(bench: Workbench, curves: dict[str, Curve]) -> Iterator[None]:
    """Reads the GPU in two ways that share no code with jobwatt, and fills `curves` at the end."""
    gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
    counter: list[tuple[float, float]] = []
    done = threading.Event()

    def poll() -> None:
        while not done.wait(0.01):
            joules = pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1e3
            if not counter or joules != counter[-1][1]:
                counter.append((time.time(), joules))

    log = bench.folder / "power.csv"
    query = ["--id=0", "--query-gpu=timestamp,power.draw.instant", "--format=csv,noheader,nounits"]
    poller = threading.Thread(target=poll)
    with subprocess.Popen(["nvidia-smi", *query, "--loop-ms=50", f"--filename={log}"]) as smi:
        poller.start()
        try:
            time.sleep(1)
            yield
            time.sleep(1)
        finally:
            done.set()
            poller.join()
            smi.terminate()
    rows = [line.split(", ") for line in log.read_text().splitlines()[:-1]]
    times = np.array(
        [datetime.strptime(row[0], "%Y/%m/%d %H:%M:%S.%f").timestamp() for row in rows]
    )
    watts = np.array([float(row[1]) for row in rows])
    total = np.cumsum(np.diff(times) * (watts[1:] + watts[:-1]) / 2)
    curves["NVML's counter"] = np.array(counter)
    curves["nvidia-smi"] = np.column_stack([times[1:], total])


def gpu_joules(part: dict[str, Any]) -> float:
    return float(part["split"]["gpu"]["joules"])


def describe_power(region: dict[str, Any]) -> str:
    watts = gpu_joules(region["inclusive"]) / region["inclusive"]["duration_s"]
    return f"{region['name']} {number(watts)} W ({region['attribution']})"


def error(what: str, ours: float, theirs: float, limit: float | None = None) -> Figure:
    percent, detail = abs(ours / theirs - 1) * 100, f"{number(ours)} J for {number(theirs)} J"
    if limit is None:
        return shown(what, percent, "%", detail)
    return at_most(what, percent, limit, "%", detail)


def compare(bench: Workbench, name: str, job: str) -> Iterator[Figure]:
    curves: dict[str, Curve] = {}
    with references(bench, curves):
        script = f"date +%s.%N; {job}; date +%s.%N"
        start, *turns, end = bench.run([JOBWATT, "run", "--", "sh", "-c", script]).splitlines()
    report = json.loads(bench.run([JOBWATT, "report", "--format", "json"]))
    for (reference, curve), limit in zip(curves.items(), (1, None)):
        theirs = joules_between(curve, float(start), float(end))
        yield error(f"{name}, against {reference}", gpu_joules(report), theirs, limit)
    if name == "Phases of 2 s":
        for region in report["regions"]:
            spans = [turn.split()[1:] for turn in turns if turn.split()[0] == region["name"]]
            theirs = sum(joules_between(curves["NVML's counter"], *map(float, s)) for s in spans)
            yield error(f"Its region `{region['name']}`", gpu_joules(region["inclusive"]), theirs)
    if name.startswith("Phases"):
        watts = map(describe_power, report["regions"])
        yield Figure(f"{name}, power by region", ", ".join(sorted(watts)))
    if codes := [warning["code"] for warning in report["warnings"]]:
        yield Figure(f"{name}, warnings", ", ".join(codes))


def run(bench: Workbench) -> Iterator[Figure]:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as failure:
        raise BenchError(f"this benchmark needs an NVIDIA GPU: {failure}") from failure
    model = pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(0))
    yield Figure("GPU", f"{model}, driver {pynvml.nvmlSystemGetDriverVersion()}")
    bench.env["PYTHONPATH"] = str(BUILD / "python")
    for name, job in JOBS.items():
        yield from compare(bench, name, job)
    yield shown(
        "Time added to `true`", added_seconds(bench, [JOBWATT, "run", "--"], 9) * 1e3, " ms"
    )
    sampling = Subject(bench, [JOBWATT, "run", "--", *JOB])
    yield shown("CPU at defaults", percent_of_a_core(bench, 15, sampling)[0], CORE)
    yield shown("Memory at defaults", sampling.pss_mib(), " MiB")
