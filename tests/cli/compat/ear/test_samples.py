"""Files that EAR itself wrote, from the folder that JOBWATT_TEST_SAMPLES names."""

import os
from pathlib import Path

import pytest
from harness.ear import joules_of, printed_totals, read_rows, trace_integral
from harness.tool import codes, devices

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull), "ear")
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")


def lines(path):
    return path.read_text().splitlines()


def test_a_database_export_counts_the_job_once(jobwatt):
    jobwatt("import", SAMPLES / "dgemm_1n")
    report = jobwatt.report()
    assert report["energy"]["joules"] == pytest.approx(110449.998, abs=1e-3)
    assert (report["duration_s"], report["peak_watts"]) == pytest.approx((327, 353.773041))
    assert devices(report)["step-1-app-3574071"]["energy"]["joules"] == pytest.approx(110051.434)
    assert not codes(report)


@pytest.mark.parametrize(
    ("name", "joules", "watts"), [("dgemm_1n", 110449.998, 337.768), ("bqcd", 1459118.758, 1136.26)]
)
def test_the_ear_command_joins_rows_unchanged(jobwatt, name, joules, watts):
    text = jobwatt("ear", SAMPLES / name, "--out", ".").stdout
    assert printed_totals(text) == (watts, joules)
    integral = trace_integral(jobwatt.folder / "loops.prv", "DC_NODE_POWER_W")
    assert integral == pytest.approx(joules)
    originals = {line for path in SAMPLES.glob(f"{name}/*.csv") for line in lines(path)}
    assert {line for path in jobwatt.folder.glob("*.csv") for line in lines(path)} >= originals


def test_loops_alone_lack_their_first_window(jobwatt):
    jobwatt("import", *SAMPLES.glob("dgemm_1n/*loop*.csv"))
    assert jobwatt.report()["energy"]["joules"] == pytest.approx(108499.251 - 13 * 347.799683)


def test_steps_without_a_clock_follow_each_other(jobwatt):
    jobwatt("import", SAMPLES / "bqcd")
    report = jobwatt.report()
    assert [node["energy"]["joules"] for node in report["nodes"]] == pytest.approx(
        [367151.293, 353856.130, 372229.233, 365882.102], abs=1e-3
    )
    assert report["mean_watts"] == pytest.approx(1136.3, abs=0.05)
    jobwatt("export", "--to", "ear", "--out", "ear")
    rows = read_rows(jobwatt.folder / "ear/out_jobs.loops.csv")
    assert (len(rows), joules_of(rows)) == (40, pytest.approx(1459118.758))
    jobwatt("import", "ear", "--out", "again")
    again = jobwatt.report("again")
    assert (again["energy"]["joules"], again["started_at"]) == (pytest.approx(1459118.758), None)
