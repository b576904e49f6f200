"""Runs as EAR's files, which ear-job-visualizer judges."""

import json
import sys
from collections import Counter

import pytest
from harness.ear import (
    BATCH,
    T0,
    apps,
    daemon,
    imported,
    joules_of,
    loops,
    read_rows,
    trace_integral,
    visualizer,
)

BUSY = "import time\nend = time.time() + 3.5\nwhile time.time() < end: pass"


def export(jobwatt, *options):
    result = jobwatt("export", "--to", "ear", "--out", "ear", *options)
    folder = jobwatt.folder / "ear"
    return read_rows(folder / "out_jobs.loops.csv"), read_rows(folder / "loops.csv"), result


def reimported(jobwatt):
    jobwatt("import", "ear", "--out", "again")
    return jobwatt.report("again")["energy"]


def test_ranks_have_shares_that_add_up_to_their_node(jobwatt, simulator, sysfs, gpus):
    simulator.cray(sysfs, energy=9000, cpu_energy=3000)
    simulator.nvidia(gpus, 0, 400)
    jobwatt.shell(
        f"""export JOBWATT_RUN_ID=ours PMI_SIZE=3 JOBWATT_NODE_NAME=n1.cluster CUDA_VISIBLE_DEVICES=
        PMI_RANK=0 jobwatt run -- {sys.executable} -c '{BUSY}' &
        PMI_RANK=1 CUDA_VISIBLE_DEVICES=0 jobwatt run sleep 3.5 &
        PMI_RANK=2 JOBWATT_NODE_NAME=n2 jobwatt run sleep 3.5; wait"""
    )
    report = jobwatt.report()
    rows, windows, result = export(jobwatt, "--step", "2s")
    folder = jobwatt.folder / "ear"
    assert "stands for a whole node" not in result.stderr
    assert " TPI," in result.stderr
    assert "PCK_POWER_W" not in result.stderr
    assert len(rows) == len({row["APPID"] for row in rows}) == 3
    for node, name in zip(report["nodes"], ("n1", "n2"), strict=True):
        own = read_rows(folder / f"ear.{name}.time.csv")
        assert joules_of(own) == pytest.approx(node["energy"]["joules"], rel=1e-5)
        assert read_rows(folder / f"ear.{name}.time.loops.csv") == [
            window for window in windows if window["NODENAME"] == node["host"]
        ]
    package = report["split"]["cpu"]["joules"]
    assert joules_of(rows, "PCK_POWER_W") == pytest.approx(package, rel=1e-5)
    idle, busy = sorted(read_rows(folder / "ear.n1.time.csv"), key=lambda row: row["CPU_UTIL"])
    assert busy["DC_NODE_POWER_W"] > idle["DC_NODE_POWER_W"] > idle["GPU0_POWER_W"] > 300
    assert busy["GPU0_POWER_W"] < idle["GPU0_POWER_W"]
    assert (idle["GPU0_UTIL_PERC"], idle["GPU0_TEMP"]) == (90, 60)
    assert reimported(jobwatt)["joules"] == pytest.approx(report["energy"]["joules"], rel=1e-5)

    visualizer(folder, "--format", "ear2prv", "-o", "judged")
    # Under pandas 3, ear2prv writes whole watts rather than microwatts, for EAR's own files too.
    assert 1e6 * trace_integral(folder / "judged.prv", "DC_NODE_POWER_W") == pytest.approx(
        sum(int(window["DC_NODE_POWER_W"]) * window["ITER_TIME_SEC"] for window in windows)
    )
    visualizer(folder, "--format", "runtime", "-s", "0", "-m", "dc_power")
    assert (folder / "runtime_dc_power.png").exists()


def test_windows_of_a_node_add_up_to_its_power(jobwatt):
    counts = {"CYCLES": 3 * 10**12, "INSTRUCTIONS": 6 * 10**12}
    imported(
        jobwatt,
        apps(
            daemon(step=BATCH, seconds=45.5, watts=400.0),
            {"app": 1, "start": T0 + 5, "seconds": 40.0, "watts": 300.0, **counts},
            {"app": 2, "start": T0 + 5, "seconds": 40.0, "watts": 100.0, **counts},
        ),
        loops(
            {"app": 1, "TIMESTAMP": T0 + 25, "watts": 320.0},
            {"app": 2, "TIMESTAMP": T0 + 25, "watts": 80.0},
        ),
    )
    rows, windows, _ = export(jobwatt)
    assert [(row["JOBID"], row["START_TIME"] - T0) for row in rows] == [(7, 0), (7, 5), (7, 5)]
    assert joules_of(rows) == pytest.approx(45.5 * 400)
    assert rows[2]["CPI"] == 0.5
    watts = Counter()
    for window in windows:
        watts[window["TIMESTAMP"] - T0] += window["DC_NODE_POWER_W"]
    assert watts == pytest.approx(dict.fromkeys((5, 10, 20, 30, 40, 45), 400))
    first = [window["DC_NODE_POWER_W"] for window in windows if window["ELAPSED"] == 15]
    assert first == pytest.approx([320, 80])


def test_cpi_comes_from_cycles_and_instructions(jobwatt):
    row = {"seconds": 20.0, "watts": 100.0, "CPI": 0.0, "CYCLES": 3000, "INSTRUCTIONS": 4000}
    imported(jobwatt, apps(row))
    rows, windows, _ = export(jobwatt)
    assert [(row["CPI"], row["CYCLES"]) for row in rows + windows] == [
        (0.75, cycles) for cycles in (3000, 1500, 1500)
    ]


@pytest.mark.parametrize("basis", ["measured", "estimated"])
def test_less_than_a_nodes_measurement_says_so_and_stays_so(jobwatt, simulator, sysfs, basis):
    if basis == "measured":
        simulator.package(sysfs, 100)
    energy = jobwatt.measure("--rounds", "2", "sleep", "0.4")["energy"]
    rows, windows, result = export(jobwatt, "--ear-names", "5.1")
    assert f"DC_NODE_POWER_W stands for a whole node's measurement, but here it is: {basis}" in (
        result.stderr
    )
    assert json.loads((jobwatt.folder / "ear/ear.basis.json").read_text())["energy"] == energy
    assert [row["STEPID"] for row in rows] == [window["STEPID"] for window in windows] == [0, 1]
    assert all((row["PCK_POWER_W"] > 0) == (basis == "measured") for row in rows)
    assert sorted(path.name.rpartition("_")[2] for path in jobwatt.folder.glob("ear/ear_*")) == [
        "apps.csv",
        "loops.csv",
    ]
    again = reimported(jobwatt)
    assert (again["basis"], again["covers"]) == (basis, ["cpu"])
    assert again["joules"] == pytest.approx(energy["joules"], rel=1e-4)


def test_windows_are_whole_seconds(jobwatt):
    imported(jobwatt, apps({"seconds": 20.0, "watts": 100.0}))
    refusal = jobwatt("export", "--to", "ear", "--out", "ear", "--step", "500ms", status=2)
    assert "whole seconds" in refusal.stderr
    assert not (jobwatt.folder / "ear").exists()
