"""The account by tag, by name, and by the energy at stake."""

import csv
import io

from harness.account import KWH, site_record
from harness.sweep import import_runs


def test_jobs_are_summed_by_tag_and_by_name(account, jobwatt):
    odd = "x'); DROP TABLE jobs; --"
    runs = [
        (10, 100, {"size": 64, odd: 1}),
        (10, 200, {"size": 64, "a": 1}),
        (10, 400, {"resize": 1}),
    ]
    ids = import_runs(jobwatt, runs)
    jobwatt("acct", "add")
    assert account.joules_by("tag:size") == {"64": 3000, None: 4000}
    assert account.joules_by(f"tag:{odd}") == {"1": 1000, None: 6000}
    jobwatt("tag", "--run", ids[2], "size=8")
    jobwatt("acct", "add")
    assert account.joules_by("tag:size") == {"64": 3000, "8": 4000}

    names = enumerate(("solver", "mesh", "solver"), start=10)
    account.add_from_site(*(site_record(job, {f"n{job}": KWH}, name=name) for job, name in names))
    assert account.kwh_by("name", "--user", "ada") == {"mesh": 1, "solver": 2}


def test_a_job_whose_steps_differ_has_all_their_values(in_file, jobwatt):
    for size in (128, 64):
        jobwatt(
            "run", "--this-node", "--tag", f"size={size}", "--", "true", env={"SLURM_JOB_ID": "5"}
        )
    jobwatt("acct", "add")
    assert list(in_file.joules_by("tag:size")) == ["64+128"]


def test_users_are_ranked_by_what_is_at_stake(account, jobwatt):
    account.add_from_site(
        site_record(1, {"n1": 9 * KWH}, user="u1", at_stake_joules=KWH, advice="io-wait"),
        site_record(2, {"n2": 3 * KWH}, user="u2", at_stake_joules=2 * KWH, advice="idle-gpus"),
        site_record(3, {"n3": 5 * KWH}, user="u3"),
    )
    rows = account.ask("--by", "user,advice", "--sort", "at-stake")["rows"]
    ranking = [(row["user"], row["advice"], row["at_stake"]["joules"]) for row in rows]
    assert ranking == [("u2", "idle-gpus", 2 * KWH), ("u1", "io-wait", KWH), ("u3", None, None)]
    assert [row["user"] for row in account.ask("--sort", "energy")["rows"]] == ["u1", "u3", "u2"]
    text = jobwatt("acct", "--sort", "at-stake", "--top", 1, "--format", "csv").stdout
    (first,) = csv.DictReader(io.StringIO(text))
    assert (first["user"], float(first["at_stake_joules"])) == ("u2", 2 * KWH)
