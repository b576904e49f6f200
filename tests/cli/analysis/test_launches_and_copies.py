"""A run counts once, and is never merged in silence."""

import json
import shutil

import pytest
from harness.neighbours import node_with_busy_cpus
from harness.tool import codes


def marked(region, command):
    return f"jobwatt mark begin {region}; {command}; jobwatt mark end {region}"


def test_a_later_launch_adds_rounds_of_its_own(jobwatt):
    for name in ("before", "after", "after"):
        summary = jobwatt("run", "--run-id", name, "--rounds", "3", "sleep", "0.3").stderr
    assert "2 launches" in summary
    report = jobwatt.report("after")
    assert (report["launches"], "run-reused" in codes(report)) == (2, True)
    seconds = [each["duration_s"] for each in report["rounds"]]
    assert len(seconds) == 6
    assert sum(seconds) == pytest.approx(report["duration_s"])
    gate = jobwatt("compare", "--format=json", "--fail-above", "time=50%", "before", "after")
    assert "run-reused" in codes(json.loads(gate.stdout))


def test_the_summary_of_a_later_launch_tells_how_that_ended(jobwatt):
    jobwatt("run", "--run-id", "x", "sh", "-c", "exit 3", status=3)
    headline = jobwatt("run", "--run-id", "x", "sleep", "0.2").stderr.splitlines()[0]
    assert "finished" in headline
    assert jobwatt.report("x")["exit_code"] == 3


def test_commands_at_once_under_one_id_are_not_merged_in_silence(jobwatt):
    script = "touch $0.here; until [ -e A.here -a -e B.here ]; do sleep 0.05; done"
    for job in [jobwatt.start("run", "--run-id", "x", "sh", "-c", script, n) for n in "AB"]:
        job.communicate()
    assert "run-reused" in codes(jobwatt.report("x"))


def test_a_run_and_its_copy_count_once(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    alone = jobwatt.measure("--run-id", "a", "sh", "-c", marked("work", "sleep 0.5"))
    shutil.copytree(jobwatt.runs / "a", jobwatt.folder / "backup/renamed")
    both = jobwatt.report("jobwatt-runs", "backup")
    for key in ("energy", "job_share", "cpu_s", "regions"):
        assert both[key] == alone[key]
    assert "run-copied" in codes(both)


def test_regions_of_runs_side_by_side_divide_the_node(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    idle = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    wait = "touch $0.here; until [ -e A.here -a -e B.here ]; do sleep 0.05; done"
    script = f"{wait}; {marked('$0', 'sleep 3')}"
    for job in [jobwatt.start("run", "--run-id", n, *idle, "sh", "-c", script, n) for n in "AB"]:
        job.communicate()
    both = jobwatt.report("A", "B")
    assert both["mean_watts"] == pytest.approx(100, rel=0.05)
    assert both["job_share"]["energy"]["joules"] <= both["energy"]["joules"] * (1 + 1e-9)
    joules = [region["own"]["energy"]["joules"] for region in both["regions"]]
    assert joules == pytest.approx([150, 150], rel=0.1)


def test_a_gate_fails_when_b_did_not_succeed(jobwatt):
    jobwatt("run", "--run-id", "a", "--rounds", "3", "sleep", "0.1")
    fails_third = "echo >>n; [ $(wc -l <n) -lt 3 ] && sleep 0.1"
    jobwatt("run", "--run-id", "b", "--rounds", "4", "sh", "-c", fails_third, status=1)
    result = jobwatt("compare", "--fail-above", "time=500%", "a", "b", status=3)
    assert "did not" in result.stdout + result.stderr
    jobwatt("compare", "a", "b")
