"""Job arrays and heterogeneous jobs, whose tasks and components have ids of their own."""

import csv

from harness.account import KWH, rur_lines, site_record


def test_an_array_gives_its_tasks_and_a_task_itself(account, jobwatt):
    account.add_from_site(
        site_record(2, {"n1": KWH}, array_task="1_0"),
        site_record(3, {"n1": 2 * KWH}, array_task="1_1"),
        site_record(1, {"n2": 4 * KWH}, array_task="1_2"),
        site_record(11, {"n1": 8 * KWH}, array_task="11_1"),
        site_record("88[1]", {"n1": KWH / 2}),
        site_record("88[2]", {"n1": KWH / 4}),
    )
    kwh = {"1": 7, "1_1": 2, "2": 1, "1_0,11": 9, "88[].srv": 0.75, "88": 0.75, "88[2].srv": 0.25}
    for ids, expected in kwh.items():
        assert account.ask("--job", ids)["total"]["energy"]["joules"] == expected * KWH, ids
    assert account.kwh_by("node", "--job", "1") == {"n1": 3, "n2": 4}
    assert " 1_1 " in jobwatt("acct", "--job", "1").stdout
    rows = csv.DictReader(jobwatt("acct", "--job", "1", "--format", "csv").stdout.splitlines())
    assert {row["job_id"]: row["array_task"] for row in rows} == {
        "1": "1_2",
        "2": "1_0",
        "3": "1_1",
    }


def test_a_users_own_runs_name_their_array(in_file, jobwatt):
    for job, task in (("6", "0"), ("5", "1")):
        task_of = {"SLURM_JOB_ID": job, "SLURM_ARRAY_JOB_ID": "5", "SLURM_ARRAY_TASK_ID": task}
        jobwatt("run", "--this-node", "--", "true", env=task_of)
    jobwatt("acct", "add")
    assert [job["array_task"] for job in in_file.jobs("--job", "5")] == ["5_1", "5_0"]
    assert [job["job_id"] for job in in_file.jobs("--job", "5_0")] == ["6"]


def test_a_heterogeneous_job_is_one_job(account):
    account.add_from_site(
        site_record(20, {"n1": KWH}, het_job="20", partition="cpu"),
        site_record(
            21, {"n2": 2 * KWH}, het_job="20", partition="gpu", start="2024-03-05T10:00:01"
        ),
        site_record(21, {"n1": 4 * KWH}, cluster="leo"),
    )
    # A log knows a component by its own id.
    account.add_log(rur_lines(21, 0), "--cluster", "lumi")
    (job,) = account.jobs("--job", "20")
    assert (job["job_id"], job["jobs"], job["energy"]["joules"]) == ("20", 1, 3 * KWH)
    assert (job["partition"], job["node_s"], job["duration_s"]) == ("cpu+gpu", 7200, 3600)
    assert (job["started_at"], job["ended_at"]) == ("2024-03-05T10:00:00Z", "2024-03-05T11:00:01Z")
    assert account.kwh_by("partition", "--cluster", "lumi") == {"cpu": 1, "gpu": 2}
    assert account.kwh_by("partition", "--cluster", "lumi", "--job", "20+1") == {"gpu": 2}
    for key in ("user", "partition", "node", "job"):
        total = account.ask("--by", key)["total"]
        assert (total["jobs"], total["energy"]["joules"]) == (2, 7 * KWH)
