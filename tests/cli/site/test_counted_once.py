"""A job counts once, however often and by whichever route it arrives."""

import itertools
import json
import time
from datetime import datetime, timezone

import pytest
from harness.account import KWH, Account, rur_lines, site_record
from harness.tool import wait_until

JOB = {"SLURM_JOB_ID": "4711", "SLURM_CLUSTER_NAME": "lumi"}


def test_a_run_gives_its_share_and_its_factors(account, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    factors = ["--pue", "1.5", "--overhead-watts", "40", "--price", "2", "--carbon-intensity", "50"]
    busy = "import time\nwhile time.process_time() < 0.2: pass"
    report = jobwatt.measure(*factors, "--", "python3", "-c", busy)
    assert "1 new job" in jobwatt("acct", "add").stdout
    assert "0 new jobs" in jobwatt("acct", "add", report["id"], jobwatt.runs).stdout

    (job,) = account.ask("--job", report["id"])["rows"]
    assert (job["job_id"], job["name"], job["route"]) == (report["id"], "python3", "run")
    assert job["energy"] == report["job_share"]["energy"]
    assert job["energy"]["joules"] > 0
    for key in ("joules", "estimated_joules", "basis"):
        assert job["facility"]["energy"][key] == pytest.approx(report["facility"]["energy"][key])
    for key in ("co2e_g", "cost"):
        assert job["facility"][key] == pytest.approx(report["facility"][key])
    for key in ("duration_s", "cpu_s", "max_rss_bytes"):
        assert job[key] == pytest.approx(report[key])
    assert job["jobs_with_assumed_factors"] == 0


def test_the_runs_of_a_job_add_up_as_in_its_report(in_file, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    jobwatt.env.update(JOB)
    side_by_side = [
        jobwatt.start(
            "run",
            "--this-node",
            "--run-id",
            name,
            "--",
            "sh",
            "-c",
            f"touch {name}.began; until [ -e go ]; do :; done",
        )
        for name in "ab"
    ]
    wait_until(lambda: all((jobwatt.folder / f"{name}.began").exists() for name in "ab"))
    wait_until(lambda: "still running" in jobwatt("acct", "add", "a", status=None).stderr)
    time.sleep(0.3)
    (jobwatt.folder / "go").touch()
    for process in side_by_side:
        process.communicate()
    jobwatt(
        "run",
        "--this-node",
        "--run-id",
        "c",
        "--",
        "timeout",
        "0.2",
        "sh",
        "-c",
        "while :; do :; done",
        status=124,
    )
    whole = jobwatt.report("--job", "4711")["job_share"]["energy"]["joules"]

    for name in "cba":
        jobwatt("acct", "add", name)
    (job,) = in_file.jobs()
    assert job["energy"]["joules"] <= whole * (1 + 1e-9)
    assert job["incomplete_jobs"] == 1
    jobwatt("acct", "add")
    (job,) = in_file.jobs()
    assert (job["job_id"], job["cluster"]) == ("4711", "lumi")
    assert job["energy"]["joules"] == pytest.approx(whole)


def test_every_order_of_routes_gives_the_same_job(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    jobwatt("run", "--this-node", "--", "sleep", "0.1", env=JOB)
    began = time.time() - 100
    logged = f"{datetime.fromtimestamp(began + 1, timezone.utc):%Y-%m-%dT%H:%M:%S}"
    routes = {
        "site": lambda: account.add_from_site(
            site_record(4711, {"n1": 9000}, start=began, seconds=101, account="sea")
        ),
        "run": lambda: jobwatt("acct", "add"),
        "rur": lambda: account.add_log(rur_lines(4711, joules=8000, start=logged, seconds=100)),
    }
    answers = set()
    for number, order in enumerate(itertools.permutations(routes)):
        account = Account(jobwatt, jobwatt.folder / f"{number}.db")
        for route in order[:2]:
            routes[route]()
        # The log saw more of the job than the one run did.
        assert [job["route"] for job in account.jobs()] == ["rur" if order[2] == "site" else "site"]
        routes[order[2]]()
        routes[order[0]]()
        answers.add(json.dumps(account.jobs()))
    ((job,),) = map(json.loads, answers)
    assert (job["energy"]["joules"], job["account"], job["name"]) == (9000, "sea", "sleep")


def test_what_tells_jobs_apart(account):
    account.add_from_site(
        site_record(1, {"n1": KWH}),
        site_record(1, {"n1": 2 * KWH}, cluster="leo"),
        site_record(1, {"n1": 4 * KWH}, restart=1, start="2024-03-05T11:00:05"),
        site_record(1, {"n1": 8 * KWH}, start="2024-03-05T13:00:00"),
    )
    # The log knows no restart count: the time says that this is the second attempt.
    account.add_log(rur_lines(1, start="2024-03-05T11:00:06", seconds=60), "--cluster", "lumi")
    assert [job["energy"]["joules"] / KWH for job in account.jobs()] == [2, 1, 8, 4]


def test_late_nodes_amend_a_job(account):
    early = site_record(1, {"n1": KWH}, incomplete=True)
    account.add_from_site(early)
    assert account.ask()["total"]["incomplete_jobs"] == 1
    account.add_from_site(site_record(1, {"n1": KWH, "n2": KWH}, start="2024-03-05T09:59:58"))
    account.add_from_site(early)
    assert account.kwh_by("node") == {"n1": 1, "n2": 1}
    (job,) = account.jobs()
    assert (job["energy"]["joules"], job["incomplete_jobs"]) == (2 * KWH, 0)


def test_writers_at_once_make_one_account(account, jobwatt):
    for number in range(4):
        steps = (rur_lines(job, apid=1 + number // 2) for job in range(1, 51))
        (jobwatt.folder / f"{number}.log").write_text("".join(steps))
    writers = [jobwatt.start("acct", "add", f"{number}.log") for number in range(4)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 4
    total = account.ask()["total"]
    assert (total["jobs"], total["energy"]["joules"]) == (50, 100 * KWH)


@pytest.mark.parametrize("job", [{}, JOB], ids=["alone", "in a job"])
def test_a_run_and_its_rur_records_are_one_job(in_file, jobwatt, job):
    busy = "import time\nwhile time.process_time() < 0.3: pass"
    estimate = ["--estimate-busy-watts", "1000", "--this-node"]
    share = jobwatt.measure(*estimate, "--", "python3", "-c", busy, env=job)["job_share"]["energy"]
    in_file.add_log(jobwatt("export", "--to", "rur").stdout)
    (logged,) = in_file.jobs()
    assert (logged["energy"]["basis"], logged["energy"]["covers"]) == ("estimated", ["cpu"])
    assert logged["energy"]["estimated_joules"] == pytest.approx(share["joules"], abs=0.5)
    jobwatt("acct", "add")
    assert [(each["route"], each["energy"]) for each in in_file.jobs()] == [("run", share)]
