"""Slurm's own pm_counters plugin, on laid-out files, as the meter of a job that can read none."""

import time

import pytest
from harness.cluster import NODE_WATTS
from harness.hardware import write
from harness.tool import codes, wait_until

pytestmark = pytest.mark.clusters("energy")

RUN = "jobwatt run --sysfs /tmp/unreadable"


def replace_sstat(login, body):
    write(login.folder / "bin/sstat", f"#!/bin/sh\n{body}").chmod(0o755)
    login.job_env["PATH"] = f"{login.folder}/bin:{login.job_env['PATH']}"


def log_questions(login):
    replace_sstat(login, f'echo "$1" >> {login.folder}/asked; exec /usr/bin/sstat "$@"')
    return lambda: (login.folder / "asked").read_text().split()


def watts_of(report, energy=None):
    """Over the time that is not missing, of which each node has an equal part."""
    energy = energy or report["energy"]
    return energy["joules"] / (report["duration_s"] - energy["missing_s"] / len(report["nodes"]))


def test_exclusive_jobs_of_a_minute(login):
    asked = log_questions(login)
    ranks = login.submit("--exclusive -w n1,n2", f"srun -n4 {RUN} --run-id ranks -- sleep 63")
    script = login.submit("--exclusive -w n3", f"{RUN} --run-id script -- sleep 63")
    login.await_idle()
    for name, hosts in {"ranks": ["n1", "n2"], "script": ["n3"]}.items():
        report = login.report(name)
        truth = sum(NODE_WATTS[node["host"]] * node["duration_s"] for node in report["nodes"])
        assert [node["host"] for node in report["nodes"]] == hosts
        assert report["energy"]["joules"] == pytest.approx(truth, rel=0.02)
        assert (report["energy"]["basis"], report["energy"]["covers"]) == ("measured", ["node"])
        assert (report["slurm"]["plugin"], report["slurm"]["counted"]) == ("pm_counters", True)
        assert ("nodes-averaged" in codes(report)) == (len(hosts) > 1)
    assert login.output().count("the energy is from Slurm's pm_counters plugin") == 2
    # At the start, after a minute and at the end.
    assert sorted(asked()) == [f"--jobs={ranks}.extern"] * 3 + [f"--jobs={script}.batch"] * 3


def test_allocations_parts_of_them_and_runs_with_meters_of_their_own(login):
    script = f"""srun --overlap -N2 -n2 -w n2,n3 {RUN} --run-id part -- sleep 12 &
        srun --overlap -N1 -n1 -w n1 jobwatt run --run-id own -- sleep 12 &
        {RUN} --run-id whole -- sleep 12; wait
        timeout 30 sh -c 'while squeue -hs -o %j | grep -q jobwatt; do sleep 0.2; done' &&
            echo gone"""
    assert "gone" in login.batch("--exclusive -N3", script)
    assert watts_of(login.report("whole")) == pytest.approx(sum(NODE_WATTS.values()), rel=0.05)
    part = NODE_WATTS["n2"] + NODE_WATTS["n3"]
    assert watts_of(login.report("part")) == pytest.approx(part, rel=0.05)

    own = login.report("own")
    assert (own["energy"]["covers"], own["slurm"]["counted"]) == (["cpu"], False)
    assert watts_of(own, own["slurm"]["energy"]) == pytest.approx(NODE_WATTS["n1"], rel=0.05)
    assert "whole node" in login("report", "own").stdout.partition("Slurm")[2].splitlines()[0]


def test_a_shared_job_gets_only_its_share(login):
    login.submit("-w n1 -c1", "timeout 13 sh -c 'while :; do :; done'")
    login.batch("-w n1 -c1", f"{RUN} -- sleep 12")
    report = login.report()
    assert watts_of(report) == pytest.approx(NODE_WATTS["n1"], rel=0.05)
    assert report["job_share"]["energy"]["joules"] < 0.1 * report["energy"]["joules"]


def test_a_slurm_that_hangs_holds_nothing_up(login):
    replace_sstat(login, "exec sleep 1000")
    began = time.monotonic()
    login.type(f"srun {RUN} -- sleep 11")
    assert time.monotonic() - began < 25  # sstat is given 30 s
    assert login.report()["energy"]["basis"] == "estimated"


def test_many_short_runs_do_not_ask_each(login):
    asked = log_questions(login)
    login.batch("", f"for run in $(seq 8); do {RUN} -- sleep 0.5; done")
    assert len(asked()) == 3


def test_sacct_fills_in_afterwards(login):
    unasked = f"{RUN} --exclude-sources slurm --run-id"
    part = f"{unasked} part --this-node -- sleep 10"
    beside = f"srun -N1 -n1 -w n1 --overlap sleep 10 & srun -N1 -n1 -w n2 --overlap {unasked} n2 --"
    login.batch("-w n1,n2", f"{beside} sleep 10 & srun {unasked} step -- sleep 10; wait; {part}")
    assert login.report("step")["energy"]["basis"] == "estimated"
    command = "jobwatt import --sacct --into"
    wait_until(lambda: "Slurm's" in login.type(f"{command} step", status=None), pause=1)
    report = login.report("step")
    assert report["energy"]["covers"] == ["node"]
    assert report["mean_watts"] == pytest.approx(NODE_WATTS["n1"] + NODE_WATTS["n2"], rel=0.1)
    login.type(f"{command} n2")
    assert login.report("n2")["mean_watts"] == pytest.approx(NODE_WATTS["n2"], rel=0.15)
    wait_until(lambda: "cannot be told from" in login.type(f"{command} part", status=1), pause=1)
