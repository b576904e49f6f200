"""Rows for steps and array tasks, advice on idle nodes, and the tuner, under a real Slurm."""

import json

import pytest
from harness.advice import findings
from harness.hardware import CpuTime

pytestmark = pytest.mark.clusters("cgroup")


def test_a_job_has_a_row_for_each_array_task_and_step(login):
    steps = "for size in 8 64; do srun jobwatt run --tag size=$size -- jobwatt tag ok=1; done"
    job = login.submit("--array=3-4 -n 2", steps)
    login.await_idle()
    report = login.report("--job", job)
    assert report["tags"] == {"ok": "1"}
    rows = sorted(
        (run["tags"]["array_index"], run["tags"]["step"], run["tags"]["size"])
        for run in report["by_run"]
    )
    assert rows == [(task, *step) for task in "34" for step in (("0", "8"), ("1", "64"))]
    assert "array_index=4, size=64, step=1" in login("report", "--job", job).stdout


def test_idle_nodes(login, simulator):
    # The nodes share this machine's /proc/stat, by which each would seem busy with other work.
    simulator.add(CpuTime(login.folder / "proc", 0, cpus=2))
    login.job_env["JOBWATT_PROCFS"] = str(login.folder / "proc")
    work = "timeout 3 sha256sum /dev/zero; true"
    login.batch(
        "-N 2 --exclusive",
        f"jobwatt run --run-id serial -- sh -c '{work}'\n"
        f"jobwatt run --run-id parallel -- srun sh -c '{work}'",
    )
    assert findings(login.runs / "serial")["idle-nodes"][1].startswith("1 of 2 nodes was idle (n")
    assert "idle-nodes" not in findings(login.runs / "parallel")


def test_the_tuner_measures_all_nodes_and_stops_a_step(login):
    tuner = "jobwatt tune --quiet --format json --vary S=0.2,100 --budget 4 -- srun sleep {S}"
    login.batch("-N 2", f"{tuner} > answer.json; squeue -h --steps -o %j > steps")
    trials = json.loads((login.folder / "answer.json").read_text())["trials"]
    outcomes = {trial["setting"]["S"]: trial["outcome"] for trial in trials}
    assert outcomes == {"0.2": "done", "100": "stopped"}
    assert len(login.report(trials[0]["id"])["nodes"]) == 2
    assert "sleep" not in (login.folder / "steps").read_text()
