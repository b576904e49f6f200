"""Paraver's own reader as the judge. This runs only if JOBWATT_TEST_PARAMEDIR names `paramedir`."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from harness.marks import regions

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull))
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")


@pytest.fixture
def paramedir(jobwatt):
    """The rows of a view's last window. It exits with 0 whatever happens, so its words count."""

    def run(trace, view):
        table = jobwatt.folder / "table.csv"
        done = subprocess.run(
            [os.environ["JOBWATT_TEST_PARAMEDIR"], trace, view, table],
            cwd=jobwatt.folder,
            env=jobwatt.env,
            capture_output=True,
            text=True,
            check=True,
        )
        assert (done.stdout + done.stderr).strip() in ("", f"{table} file written.")
        rows = [line.split("\t") for line in table.read_text().splitlines() if "\t" in line]
        table.unlink()
        return rows

    return run


def joules_in(rows, names):
    return {row[0]: float(row[1].replace(",", "")) for row in rows if row[0] in names}


def test_our_views(jobwatt, solver, paramedir):
    jobwatt("export", solver.run, "--to", "paraver")
    table = paramedir("solver.prv", "solver-power.cfg")
    assert joules_in(table, solver.joules) == pytest.approx(solver.joules, abs=0.01)
    devices = solver.nodes["n1"]["devices"]
    gpus = {
        f"{each['name']} @ n1": each["energy"]["joules"]
        for each in devices
        if each["kind"] == "gpu"
    }
    table = paramedir("solver.prv", "solver-gpus.cfg")
    assert joules_in(table, gpus) == pytest.approx(gpus, abs=0.01)

    seconds = defaultdict(float)
    for _, _, duration, value in paramedir("solver.prv", "solver-tasks.cfg"):
        seconds[value] += float(duration)
    hot = regions(solver.report)["hot"]["own"]["duration_s"]
    assert pytest.approx(hot, abs=0.05) in seconds.values()


@needs_samples
def test_every_window_of_ears_views(jobwatt, solver, paramedir):
    jobwatt("export", solver.run, "--to", "paraver")
    opening, *windows = re.split(
        "(?=< NEW DISPLAYING)", (SAMPLES / "ear/basic_metrics_5.0.cfg").read_text()
    )
    integrals = {}
    for window in windows:
        (jobwatt.folder / "one.cfg").write_text(
            opening + re.sub(r"window_units \w+", "window_units Milliseconds", window)
        )
        rows = paramedir("solver.prv", "one.cfg")
        integrals[re.search("window_name (.*)", window)[1]] = sum(
            float(row[2]) * float(row[3]) / 1000 for row in rows
        )
    assert len(integrals) == 13
    report = solver.report
    assert integrals["DC Node power (W)"] == pytest.approx(report["energy"]["joules"], rel=1e-3)
    assert integrals["CPU power"] == pytest.approx(report["split"]["cpu"]["joules"], rel=1e-3)
    assert integrals["DRAM power"] == pytest.approx(report["split"]["dram"]["joules"], rel=1e-3)
    assert integrals["RUN"] == pytest.approx(
        sum(n["duration_s"] for n in report["nodes"]), rel=1e-3
    )
    assert integrals["L3 misses"] == 0


@pytest.mark.parametrize("unit", ["_ns", ""])
def test_a_merged_trace(jobwatt, solver, paramedir, traced, unit):
    jobwatt("merge-trace", solver.run, traced(clock=None, hosts=("n1-ib0", "n3"), unit=unit))
    table = paramedir("final_trace/app.prv", "final_trace/app-power.cfg")
    assert joules_in(table, solver.joules) == pytest.approx(solver.joules, abs=0.01)
    tasks = paramedir("final_trace/app.prv", "final_trace/app-tasks.cfg")
    assert sum(float(row[3]) > 0 for row in tasks) == 16


@needs_samples
def test_a_merged_extrae_trace(jobwatt, solver, paramedir):
    jobwatt(
        "merge-trace", solver.run, SAMPLES / "paraver/epoch_2proc.prv", "--host-map=s01r2b02=n1"
    )
    table = paramedir("final_trace/epoch_2proc.prv", "final_trace/epoch_2proc-power.cfg")
    assert joules_in(table, solver.joules) == pytest.approx(solver.joules, abs=0.01)
