"""On a node that others keep busy, whatever speaks of the job uses its share."""

import csv
import json
import re
import sys

import pytest
from harness.neighbours import node_with_busy_cpus
from harness.tool import BUILD

JOB = """
import sys, time, jobwatt
with jobwatt.region("work"):
    until = time.process_time() + float(sys.argv[1])
    while time.process_time() < until: pass
    jobwatt.Counter("app:work:items").add(1000)
with jobwatt.region("sleep"):
    time.sleep(float(sys.argv[2]))
"""
WATTS, BUSY_CPUS = 140, 7
JOULES_PER_CPU_SECOND = WATTS / BUSY_CPUS


@pytest.fixture
def measure(jobwatt, simulator, sysfs):
    simulator.package(sysfs, WATTS)
    busy = node_with_busy_cpus(simulator, jobwatt.folder / "proc", BUSY_CPUS)
    jobwatt.env["PYTHONPATH"] = str(BUILD / "python")

    def run(name, work_s, sleep_s, *flags):
        command = [sys.executable, "-Sc", JOB, work_s, sleep_s]
        return jobwatt.measure("--run-id", name, *busy, *flags, "--", *command)

    return run


def share(figures):
    return figures["job_share"]["energy"]["joules"]


def test_regions_rounds_and_work_per_joule(jobwatt, measure):
    report = measure("r", 1, 1.5, "--rounds", "2")
    assert share(report) == pytest.approx(report["cpu_s"] * JOULES_PER_CPU_SECOND, rel=0.05)
    assert sum(map(share, report["rounds"])) == pytest.approx(share(report))
    assert report["counters"][0]["per_joule"] == pytest.approx(2000 / share(report))

    work, sleep = (region["own"] for region in report["regions"])
    assert share(work) == pytest.approx(2 * JOULES_PER_CPU_SECOND, rel=0.1)
    assert share(sleep) < 0.1 * share(work)
    assert sleep["energy"]["joules"] == pytest.approx(WATTS * sleep["duration_s"], rel=0.05)
    unmarked = report["job_share"]["unmarked"]["joules"]
    assert unmarked < 0.15 * share(work)  # Python's start
    assert share(work) + share(sleep) + unmarked == pytest.approx(share(report))


def test_every_text_leads_with_one_figure(jobwatt, measure):
    report = measure("r", 1, 0.5)
    figure = re.search(r"job's share +(\S+ J)", jobwatt("report").stdout).group(1)
    assert float(figure.split()[0]) == pytest.approx(share(report), rel=0.006)
    for view in (["list"], ["report", "--format", "markdown"], ["compare", "r", "r"]):
        assert re.search(r"[\d.]+ k?J", jobwatt(*view).stdout).group() == figure, view
    methods = jobwatt("report", "--methods").stdout
    assert re.search(rf"{figure}.*CO2e", methods)
    script = "import jobwatt; print(jobwatt.load('r').job_share.joules)"
    assert float(jobwatt.shell(f'{sys.executable} -c "{script}"').stdout) == share(report)


def test_a_job_that_triples_its_work_in_the_same_time_fails_the_gate(jobwatt, measure):
    measure("before", 0.2, 0.6, "--rounds", "4")
    measure("after", 0.6, 0.2, "--rounds", "4")
    gates = "energy=5%,region:work=5%,cpu-time=5%,node-energy=150%,memory=50%"
    result = jobwatt("compare", "--format=json", "--fail-above", gates, "before", "after", status=3)
    failed = [gate["failed"] for gate in json.loads(result.stdout)["gates"]]
    assert failed == [True, True, True, False, False]


def test_a_share_too_small_to_resolve_is_not_zero_joules(jobwatt, simulator, sysfs):
    simulator.package(sysfs, WATTS)
    busy = node_with_busy_cpus(simulator, jobwatt.folder / "proc", BUSY_CPUS)
    summary = jobwatt("run", *busy, "sleep", "1").stderr
    assert "too small to resolve" in summary
    assert not re.search(r"\b0 J", summary + jobwatt("list").stdout)
    job_share = jobwatt.report()["job_share"]
    assert job_share["too_small_to_resolve"]
    assert job_share["energy"]["low_joules"] == 0 < job_share["energy"]["high_joules"] < 2
    for column, by in (
        ("too_small_to_resolve", ()),
        ("mean_too_small_to_resolve", ("--by", "name")),
    ):
        (row,) = csv.DictReader(jobwatt("list", "--format", "csv", *by).stdout.splitlines())
        assert row[column] == "true"


def test_methods_say_that_a_run_was_cut_short(jobwatt):
    jobwatt("run", "sh", "-c", "sleep 0.2; kill -TERM $$", status=None)
    assert "cut short" in jobwatt("report", "--methods").stdout
