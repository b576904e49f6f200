"""Files that EAR itself wrote, from the folder that JOBWATT_TEST_SAMPLES names."""

import os
from pathlib import Path

import pytest
from harness.ear import joules_of, read_rows
from harness.tool import codes, devices

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull), "ear")
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")


def test_a_database_export_counts_the_job_once(jobwatt):
    jobwatt("import", SAMPLES / "dgemm_1n")
    report = jobwatt.report()
    assert report["energy"]["joules"] == pytest.approx(110449.998, abs=1e-3)
    assert (report["duration_s"], report["peak_watts"]) == pytest.approx((327, 353.773041))
    assert devices(report)["step-1-app-3574071"]["energy"]["joules"] == pytest.approx(110051.434)
    assert not codes(report)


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
