"""What the files of CodeCarbon's real releases must give.

tests/fixtures/codecarbon has what they wrote for PROGRAM, and tests/package/other_tools.py lets
them write it anew.
"""

import csv
import json

import pytest

from harness.marks import regions
from harness.tool import codes

RELEASES = ["1.2.0", "2.8.4", "3.2.9", "3.3.3"]
KWH = 3.6e6

# The offline tracker asks no server where it is.
PROGRAM = """
import sys, time
from codecarbon import OfflineEmissionsTracker

def started(name, **options):
    tracker = OfflineEmissionsTracker(country_iso_code="FRA", project_name=name, **options)
    tracker.start()
    time.sleep(1)
    return tracker

started('plain, "q"').stop()
if sys.argv[1] > "2":
    tracker = started("flush", pue=1.5)
    tracker.flush()
    time.sleep(1)
    tracker.stop()

    tracker = started("tasks", pue=1.5)
    for name, seconds in ("load", 0.5), ("train", 2), ("train", 0.2):
        tracker.start_task(name)
        time.sleep(seconds)
        tracker.stop_task()
        time.sleep(0.5)
    tracker.stop()

    tracker = started("again")
    tracker.stop()
    time.sleep(2)
    tracker.start()
    time.sleep(1.5)
    tracker.stop()
"""


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def imported(jobwatt, *paths, **options):
    """The reports of all runs, by name."""
    jobwatt("import", *paths, **options)
    listed = json.loads(jobwatt("list", "--format", "records").stdout)
    reports = {run["name"]: jobwatt.report(run["id"]) for run in listed}
    assert len(reports) == len(listed)
    return reports


def check_import(jobwatt, folder, release):
    reports = imported(jobwatt, folder / "emissions.csv")
    last_rows = {row["project_name"]: row for row in rows_of(folder / "emissions.csv")}
    assert reports.keys() == last_rows.keys()
    for name, report in reports.items():
        row = last_rows[name]
        joules = float(row["energy_consumed"]) * KWH
        pue = 1.5 if name in ("flush", "tasks") else 1
        assert report["facility"]["energy"]["joules"] == pytest.approx(joules)
        assert report["facility"]["co2e_g"] == pytest.approx(1000 * float(row["emissions"]))
        assert report["job_share"]["energy"]["joules"] == pytest.approx(joules / pue)
        assert report["energy"]["basis"] == "estimated"
        assert report["energy"]["covers"] == ["cpu", "gpu" if release < "2" else "dram"]
        assert report["tags"]["country"] == "FRA"
        assert report["tags"].get("codecarbon_version", "1.2.0") == release
        assert codes(report) <= ({"imported"} if name == "again" else set())
        if name in ('plain, "q"', "flush"):
            assert report["duration_s"] == pytest.approx(float(row["duration"]))
    if release > "2":
        check_tasks(reports["tasks"], folder)
        assert reports["again"]["duration_s"] > 2.5


def check_tasks(report, folder):
    (file,) = folder.glob("emissions_*.csv")
    load, *trains = rows_of(file)
    found = regions(report)
    assert found.keys() == {"load", "train"}
    for name, rows in ("load", [load]), ("train", trains):
        own = found[name]["own"]
        assert found[name]["calls"] == len(rows)
        assert own["duration_s"] == pytest.approx(sum(float(row["duration"]) for row in rows))
        kwh = sum(float(row["energy_consumed"]) for row in rows)
        assert own["job_share"]["energy"]["joules"] == pytest.approx(kwh * KWH / 1.5, rel=1e-5)
    assert report["duration_s"] > 2.7
