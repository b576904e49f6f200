"""A run is known by its recordings, wherever they lie and whatever its folder is called."""

import shutil

import pytest
from harness.account import Account


def copy_of(jobwatt, run, place):
    return shutil.copytree(jobwatt.runs / run, jobwatt.folder / place)


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "7"}], ids=["alone", "in a job"])
def test_a_run_and_its_copies_count_once(jobwatt, simulator, sysfs, job):
    simulator.package(sysfs, 100)
    spin = ["sh", "-c", "until [ -e go ]; do :; done; timeout 0.3 sh -c 'while :; do :; done'"]
    process = jobwatt.start("run", "--this-node", "--run-id", "a", "--", *spin, env=job)
    jobwatt.await_recording()
    early = copy_of(jobwatt, "a", "early/a")
    (jobwatt.folder / "go").touch()
    process.communicate()
    share = jobwatt.report("a")["job_share"]["energy"]["joules"]
    renamed = copy_of(jobwatt, "a", "backup/last-tuesday")
    paths = [jobwatt.runs / "a", renamed, early]

    for number, calls in enumerate(
        [[paths], [paths[::-1]], *([[p] for p in o] for o in (paths, paths[::-1]))]
    ):
        account = Account(jobwatt, jobwatt.folder / f"{number}.db")
        for call in calls:
            jobwatt("acct", "add", *call)
        (row,) = account.jobs()
        assert (row["jobs"], row["incomplete_jobs"], row["reduced_jobs"]) == (1, 0, 0)
        assert row["energy"]["joules"] == pytest.approx(share)


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "7"}], ids=["alone", "in a job"])
def test_a_run_that_is_replaced_is_the_same_and_its_successor_another(in_file, jobwatt, job):
    seconds = 0
    for _ in range(3):
        flags = ["--this-node", "--run-id", "after", "--replace"]
        jobwatt("run", *flags, "--", "sleep", "0.05", env=job)
        seconds += jobwatt.report("after")["duration_s"]
        jobwatt("acct", "add")
    total = in_file.ask()["total"]
    assert (total["jobs"], total["node_s"]) == (1 if job else 3, pytest.approx(seconds))


def test_two_runs_with_one_id_at_one_time_are_two_jobs(in_file, jobwatt):
    wait = "touch $0.began; until [ -e one.began -a -e two.began ]; do sleep 0.02; done; sleep 0.1"
    runs = [
        jobwatt.start("run", "--out", out, "--run-id", "test", "--", "sh", "-c", wait, out)
        for out in ("one", "two")
    ]
    for run in runs:
        run.communicate()
    for paths in (["one"], ["two"], ["one", "two"]):
        jobwatt("acct", "add", *paths)
    assert [job["job_id"] for job in in_file.jobs()] == ["test", "test"]
