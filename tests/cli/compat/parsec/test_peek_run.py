"""jobwatt peek RUN."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
from harness.peek import values
from harness.tool import wait_until

JOB = """
import threading, jobwatt
rank = int(os.environ.get("SLURM_PROCID", 0))
cells = jobwatt.Counter("app:step:cells", "int64")
with jobwatt.region("step"):
    cells.add(10 + rank)
jobwatt.Counter("app:step:residual").set(0.25)
other = threading.Thread(target=cells.add, args=[2**60 + 1])
other.start()
other.join()
sys.stdin.readline()
cells.add(100)
"""


def expected(rank, later=0):
    return {
        (rank, 0, "app:step:cells"): 10 + rank + later,
        (rank, 0, "app:step:residual"): 0.25,
        (rank, 1, "app:step:cells"): 2**60 + 1,
        (rank, 1, "app:step:residual"): 0,
    }


def look(jobwatt, *arguments):
    shown = jobwatt("peek", "data", "--once", "--format", "json", *arguments, status=None).stdout
    return shown and values(shown)


@pytest.fixture
def ranks(jobwatt, program):
    """Two, which have counted and now wait for a line."""
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    started = [
        jobwatt.start(
            "run", "--", *program(JOB), env={**step, "SLURM_PROCID": rank}, stdin=subprocess.PIPE
        )
        for rank in "01"
    ]
    wait_until(lambda: look(jobwatt) == expected(0) | expected(1))
    yield started
    for rank in started:
        with rank:
            rank.kill()


def test_prints_until_the_job_ends(jobwatt, ranks):
    with jobwatt.start("peek", jobwatt.runs, "data", "--every=20ms", "--format=json") as peek:
        assert all(json.loads(peek.stdout.readline())["running"] for _ in range(3))
        for rank in ranks:
            rank.communicate("\n")
        last = peek.stdout.readlines()[-1]
    assert peek.returncode == 0
    assert not json.loads(last)["running"]
    assert values(last) == expected(0, 100) | expected(1, 100)
    assert [each["regions"][0]["calls"] for each in json.loads(last)["ranks"]] == [1, 1]


def test_ends_when_the_job_and_its_sampler_are_killed(jobwatt, ranks):
    doomed = jobwatt.processes()
    with jobwatt.start("peek", "data", "--every=1h", "--format=json") as peek:
        assert json.loads(peek.stdout.readline())["running"]
        subprocess.run(["kill", "-STOP", *map(str, doomed)])
        subprocess.run(["kill", "-KILL", *map(str, doomed)])
        (last,) = peek.stdout.readlines()
    assert peek.returncode == 0
    assert values(last) == expected(0) | expected(1)


def test_layouts(jobwatt, ranks):
    header = json.loads(jobwatt("peek", "header", "--format", "json").stdout)
    assert [(each["rank"], each["threads"]) for each in header["ranks"]] == [(0, 2), (1, 2)]
    assert {each["name"]: each["type"] for each in header["counters"]} == {
        "app:step:cells": "int64",
        "app:step:residual": "double",
    }
    assert header["regions"] == ["step"]
    assert {"name": "process/job/cpu-time", "unit": "s"} in header["series"]
    assert "app:step:cells     int64   thread" in jobwatt("peek", "header").stdout

    rows = [row.split() for row in jobwatt("peek", "data", "--once").stdout.splitlines()]
    assert ["1", header["ranks"][1]["host"], "0", "app:step:cells", "11"] in rows

    xml = jobwatt("peek", "header", "--format", "xml", "--rank", "1").stdout
    application = ElementTree.fromstring(xml).find("application")
    assert [application.findtext(tag) for tag in ("prank", "psize", "nb_eu")] == ["1", "2", "2"]
    residual = application.find("per_eu_properties/app/step/residual")
    assert (residual.findtext("t"), residual.findtext("o")) == ("d", "8")

    text = jobwatt("peek", "data", "--once", "--format", "parsec").stdout
    assert text.startswith("{per_eu_properties}\n  {app}\n    {step}\nNode 0/2 {\n")
    assert (
        "Node 1/2 {\n  VP 0 {\n  }\n  EU 0 {\n"
        "    app:step:cells \t 11\n    app:step:residual \t 0.250000\n  }\n"
    ) in text

    assert look(jobwatt, "--rank", "1") == expected(1)
    assert "rank 2" in jobwatt("peek", "data", "--once", "--rank", "2", status=1).stderr


def test_only_the_latest_round(jobwatt, program):
    jobwatt("run", "--rounds", "2", "--warmup-rounds", "1", "--", *program(JOB))
    assert look(jobwatt) == expected(0, 100)


def test_names_cannot_break_the_xml_or_drive_the_terminal(jobwatt, program):
    job = program(r"import jobwatt; jobwatt.Counter('1 <a>:&:\x1b[2J').add(1)")
    jobwatt("run", "--", *job)
    ElementTree.fromstring(jobwatt("peek", "header", "--format", "xml").stdout)
    for layout in ("text", "parsec", "json"):
        shown = jobwatt("peek", "data", "--format", layout).stdout
        assert "1 <a>" in shown
        assert "\x1b" not in shown


def test_a_job_that_counts_nothing(jobwatt):
    assert "make a run" in jobwatt("peek", "data", status=1).stderr
    jobwatt("run", "true")
    assert "No counter" in jobwatt("peek", "data").stdout
