"""What the first release wrote, every later one must read and add to. The files never change."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from harness.account import KWH, claiming_record, rur_lines, site_record
from harness.tool import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1"
KEYS = ("job_id", "restart", "started_at", "user", "account", "name", "route", "implausible")
JOBS = [
    ("7", 0, "2024-03-05T10:00:00Z", "1500", None, "./a", "rur", None),
    ("8", 0, "2024-03-05T10:00:00Z", "1501", None, "./a", "rur", "negative energy"),
    ("101", 0, "2026-12-25T12:45:50Z", "1500", "physics", "solver", "site", None),
    ("103", 0, "2026-12-25T12:45:55Z", "1501", None, "mesh", "run", None),
]
JOULES = [KWH, None, 453.243953, 200.969885]


@pytest.fixture
def old(account):
    if account.server:
        account.sql((FIXTURES / "account.sql").read_text())
    else:
        shutil.copyfile(FIXTURES / "account.db", account.name)
    return account


def names_of(jobs):
    return [tuple(job[key] for key in KEYS) for job in jobs]


def joules_of(rows):
    return pytest.approx([row["energy"]["joules"] for row in rows])


def test_the_account_gives_its_figures(old):
    jobs = old.jobs()
    assert (names_of(jobs), joules_of(jobs)) == (JOBS, JOULES)
    nodes = old.ask("--by", "node", "--in", "2026-12")["rows"]
    assert [row["node"] for row in nodes] == ["n1", "n2", "n3"]
    assert joules_of(nodes) == [228.867937, 224.376016, 200.969885]
    total = old.ask()["total"]
    assert total["coverages"] == [{"covers": ["cpu"], "jobs": 2}, {"covers": ["node"], "jobs": 1}]
    assert (total["facility"]["co2e_g"], total["facility"]["cost"]) == pytest.approx(
        (100.020691, 0.20004138)
    )
    assert (total["cpu_s"], total["node_s"]) == pytest.approx((180.00164, 14403.266038))


def test_the_account_knows_its_jobs_again_and_takes_more(old):
    again = rur_lines(7, 1) + rur_lines(101, 0, start="2026-12-25T12:45:50", seconds=3)
    assert "0 new jobs" in old.add_log(again, "--cluster", "alpha").stdout
    assert joules_of(old.jobs()) == JOULES

    assert "1 new job" in old.add_log(rur_lines(7, 3) + rur_lines(9, 4)).stdout
    old.add_from_site(site_record(103, {"n3": KWH}, cluster="alpha", start="2026-12-25T12:00:00"))
    assert [job["route"] for job in old.jobs("--job", "103")] == ["site"]
    assert old.ask()["total"]["energy"]["joules"] == pytest.approx(4 * KWH + JOULES[2], abs=1e-3)


def test_an_account_is_asked_as_it_is_and_brought_up_to_date_by_a_writer(old, jobwatt):
    questions = [("--by", "job"), ("--by", "node", "--job", "101"), ("--by", "user,month")]
    before = [old.ask(*question) for question in questions]
    jobwatt("acct", "flush")
    assert [old.ask(*question) for question in questions] == before

    claims = {"n1": [(0, 10, 1)]}
    old.add_from_site(*(claiming_record(job, claims, array_task=f"5_{job}") for job in (5, 6)))
    assert old.joules_by("job", "--job", "5") == {"5": 500, "6": 500}


def test_the_account_takes_tags_and_keeps_its_jobs(old):
    before = old.jobs()
    assert list(old.joules_by("tag:size")) == [None]
    old.add_from_site(site_record(9, {"n9": KWH}, tags={"size": "64"}, at_stake_joules=5))
    assert old.joules_by("tag:size") == {"64": KWH, None: pytest.approx(KWH + sum(JOULES[2:]))}
    assert [job for job in old.jobs() if job["job_id"] != "9"] == before
    assert old.ask()["total"]["at_stake"]["joules"] == pytest.approx(5)


def test_a_run_that_is_added_again_gets_todays_figures(old, jobwatt):
    run = shutil.copytree(FIXTURES / "run", jobwatt.folder / "run")
    jobwatt("acct", "add", run, "--database", "new.db")
    with contextlib.closing(sqlite3.connect(jobwatt.folder / "new.db")) as new:
        ((text,),) = new.execute("SELECT records FROM records")
    # The first release knew no more of a node than its figures, and some of those were wrong.
    record = {**json.loads(text), "joules": 0.024}
    for node in record["nodes"].values():
        del node["first_execution"], node["claims"]
    old.add_from_site(record)
    assert "0 new jobs" in jobwatt("acct", "add", run).stdout
    (job,) = old.jobs("--job", "stored")
    assert job["energy"] == jobwatt.report(run)["job_share"]["energy"]


def test_a_record_that_waits_in_the_spool_is_stored(old, jobwatt):
    old.spool.mkdir()
    shutil.copy(FIXTURES / "waiting.jobs", old.spool)
    assert "1 new job" in jobwatt("acct", "flush").stdout
    jobs = old.jobs("--job", "102")
    assert names_of(jobs) == [
        ("102", 1, "2026-12-25T12:45:53Z", "1501", "physics", "solver", "site", None)
    ]
    assert joules_of(jobs) == [439.527039]
    assert joules_of(old.ask("--by", "node", "--job", "102")["rows"]) == [224.047678, 215.479361]
    assert old.waiting() == []
