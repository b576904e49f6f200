"""The jobs on a node are billed no more than it drew, and a share that fits stays as it is."""

import itertools
import random

import pytest
from harness.account import Account, claiming_record
from harness.hardware import CpuTime
from harness.tool import wait_until


def test_jobs_that_wait_side_by_side_divide_their_node(account, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    idle = jobwatt.folder / "proc"
    CpuTime(idle, 0, cpus=4)
    wait = "touch {}.began; until [ -e go ]; do sleep 0.05; done; sleep 1"
    names = "abcd"
    jobs = [
        jobwatt.start(
            "run", "--procfs", idle, "--run-id", name, "--", "sh", "-c", wait.format(name)
        )
        for name in names
    ]
    wait_until(lambda: len(list(jobwatt.folder.glob("*.began"))) == len(names))
    (jobwatt.folder / "go").touch()
    for job in jobs:
        job.communicate()
    drawn = jobwatt.report(*names)["energy"]["joules"]
    assert sum(jobwatt.report(name)["job_share"]["energy"]["joules"] for name in names) > 2 * drawn

    for name in names:
        jobwatt("acct", "add", name)
    one_by_one = account.joules_by("job")
    # Each run has readings of its own, from a simulator that may lag on a busy machine.
    assert sum(one_by_one.values()) == pytest.approx(drawn, rel=0.03)
    assert sum(account.joules_by("node").values()) == pytest.approx(sum(one_by_one.values()))
    assert "The share of 4 jobs is reduced" in jobwatt("acct").stdout

    at_once = Account(jobwatt, jobwatt.folder / "other.db")
    jobwatt("acct", "add")
    assert at_once.joules_by("job") == pytest.approx(one_by_one)


def test_every_order_of_arrival_gives_the_same_shares(jobwatt):
    records = [
        claiming_record(1, {"n1": [(0, 30, 1)], "n2": [(0, 30, 1)]}),
        claiming_record(2, {"n1": [(20, 40, 1)]}, uid=1501, user="bob"),
        claiming_record(3, {"n2": [(10, 20, 0.25)]}),
    ]
    for number, order in enumerate(itertools.permutations(records)):
        account = Account(jobwatt, jobwatt.folder / f"{number}.db")
        for record in [*order, order[0]]:
            account.add_from_site(record)
        assert account.joules_by("job") == pytest.approx({"1": 5250, "2": 1500, "3": 250})
    assert account.joules_by("node") == pytest.approx({"n1": 4000, "n2": 3000})
    assert [job["reduced_jobs"] for job in account.jobs()] == [1, 1, 0]
    facility = account.ask("--job", "2")["total"]["facility"]
    assert facility["cost"] == pytest.approx(1500 / 3.6e6 * 0.5)


def test_a_job_that_arrives_late_changes_all_that_it_would_have(jobwatt):
    chance = random.Random(1)
    records = []
    for job in range(1, 41):
        begin = chance.uniform(0, 200)
        claim = (begin, begin + chance.uniform(3, 30), chance.choice([1, 1, 0.3, 0.6]))
        records.append(claiming_record(job, {"n1": [claim]}))
    at_once = Account(jobwatt, jobwatt.folder / "at-once.db")
    at_once.add_from_site(*records)
    expected = at_once.joules_by("job")
    assert sum(expected.values()) < 100 * 230 < sum(record["joules"] for record in records)

    one_by_one = Account(jobwatt, jobwatt.folder / "one-by-one.db")
    for record in records:
        one_by_one.add_from_site(record)
    assert one_by_one.joules_by("job") == pytest.approx(expected, abs=1e-4)


def test_a_share_is_restored_when_the_other_claim_is_corrected(account):
    account.add_from_site(*(claiming_record(job, {"n1": [(0, 10, 1)]}) for job in (1, 2)))
    assert account.joules_by("job") == {"1": 500, "2": 500}
    account.add_from_site(claiming_record(2, {"n1": [(0, 10, 0)]}))
    assert account.joules_by("job") == {"1": 1000, "2": 0}
    assert account.ask()["total"]["reduced_jobs"] == 0


def test_machines_with_one_name_share_nothing(in_file):
    claims = {"localhost": [(0, 10, 1)]}
    in_file.add_from_site(claiming_record(1, claims), claiming_record(2, claims, boot="other"))
    assert in_file.joules_by("job") == {"1": 1000, "2": 1000}


def test_a_share_too_small_to_resolve_is_not_called_nothing(in_file, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    busy = simulator.add(CpuTime(jobwatt.folder / "proc", 4000, cpus=4000))
    jobwatt("run", "--procfs", jobwatt.folder / "proc", "--", "sleep", "0.5")
    simulator.counters.remove(busy)
    jobwatt("acct", "add")
    (job,) = in_file.jobs()
    assert job["energy"] == jobwatt.report()["job_share"]["energy"]
    assert job["energy"]["high_joules"] > 2 * job["energy"]["joules"]
    (row,) = (
        line for line in jobwatt("acct").stdout.splitlines() if "too small to resolve" in line
    )
    assert " < " in row
