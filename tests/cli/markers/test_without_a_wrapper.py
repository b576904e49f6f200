"""Markers under start and stop and in jobwatt.measure(), and nested runs as regions."""

import json
import sys
import textwrap

import pytest
from harness.marks import calls, regions, totals
from harness.tool import BUILD, codes

PYTHON = {"PYTHONPATH": str(BUILD / "python")}
PRELUDE = """
import json, os, subprocess, sys, threading, time
import jobwatt
done = jobwatt.Counter("job:task:done", "int64")

def tasks(count, name="task"):
    for _ in range(count):
        with jobwatt.region(name):
            done.add()

def show(result):
    print(json.dumps(result.summary))
"""


def script_of(jobwatt, text):
    (jobwatt.folder / "app.py").write_text(PRELUDE + textwrap.dedent(text))
    return f"{sys.executable} -W error::RuntimeWarning app.py"


def shown_by(jobwatt, command):
    done = jobwatt.shell(command, env=PYTHON)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("flags", ["", "--run-id r", "--socket-dir ."])
def test_start_hears_the_programs_and_the_marks_of_its_shell(jobwatt, job, flags):
    steps = (
        f"{job} tasks=100; jobwatt start {flags}; jobwatt mark begin all; {job} tasks=3;"
        f"(env -i sh -c '{job} tasks=4; true'); jobwatt mark end all; jobwatt stop {flags};"
        f"{job} tasks=100"
    )
    done = jobwatt.shell(steps)
    report = jobwatt.report()
    assert calls(report) == {"all": 1, "task": 7}, done.stderr
    assert totals(report) == {"job:task:done": 7}
    assert not [code for code in codes(report) if code.startswith("marker")]


def test_sessions_side_by_side_each_hear_their_own_shell(jobwatt, job):
    session = (
        "jobwatt start --run-id $0; touch up$0; until [ -e up1 -a -e up2 ]; do sleep 0.01; done;"
        f"{job} tasks=$0; jobwatt stop --run-id $0"
    )
    jobwatt.shell(f"for n in 1 2; do sh -c '{session}' $n & done; wait")
    assert [calls(jobwatt.report(run)) for run in "12"] == [{"task": 1}, {"task": 2}]


def test_each_round_of_a_sampler_has_its_own_markers(jobwatt):
    command = script_of(
        jobwatt,
        """
        tasks(100)
        assert not jobwatt.measured()
        with jobwatt.Sampler() as sampler:
            for count in (0, 3, 5):
                sampler.start()
                assert jobwatt.measured()
                tasks(count)
                show(sampler.stop())
                assert not jobwatt.measured() and "JOBWATT_MARKERS" not in os.environ
                tasks(100)
        """,
    )
    rounds = shown_by(jobwatt, command)
    assert [calls(each) for each in rounds] == [{}, {"task": 3}, {"task": 5}]
    assert [totals(each) for each in rounds] == [{}, {"job:task:done": 3}, {"job:task:done": 5}]
    assert (calls(jobwatt.report()), totals(jobwatt.report())) == (
        {"task": 8},
        {"job:task:done": 8},
    )


def test_a_measured_block_has_the_markers_of_its_threads_forks_and_programs(jobwatt, job):
    command = script_of(
        jobwatt,
        f"""
        for _ in range(2):
            with jobwatt.measure() as block:
                with jobwatt.region("nap"):
                    time.sleep(0.3)
                thread = threading.Thread(target=tasks, args=(2, "thread"))
                thread.start()
                thread.join()
                if os.fork() == 0:
                    tasks(3, "fork")
                    os._exit(0)
                os.wait()
                subprocess.run(["{job}", "tasks=4"], check=True)
            show(block)
        """,
    )
    first, second = shown_by(jobwatt, command)
    for block in (first, second):
        assert calls(block) == {"nap": 1, "thread": 2, "fork": 3, "task": 4}
        assert 0.3 <= regions(block)["nap"]["own"]["duration_s"] <= block["duration_s"]
        assert not [code for code in codes(block) if code.startswith("marker")]


def test_a_region_that_began_before_the_round_may_end_in_it(jobwatt):
    command = script_of(
        jobwatt,
        """
        with jobwatt.Sampler() as sampler:
            with jobwatt.region("before"):
                sampler.start()
            with jobwatt.region("across"):
                show(sampler.stop())
            sampler.start()
            tasks(1)
            show(sampler.stop())
        """,
    )
    first, second = shown_by(jobwatt, command)
    assert (calls(first), calls(second)) == ({"across": 1}, {"task": 1})
    assert "marker-mismatched-end" not in codes(first) | codes(second)


def test_measurements_inside_each_other_and_a_run_all_have_their_markers(jobwatt):
    command = script_of(
        jobwatt,
        """
        tasks(1)
        with jobwatt.measure() as outer:
            tasks(2)
            with jobwatt.measure() as inner:
                tasks(4)
            tasks(8)
        tasks(16)
        show(inner), show(outer)
        """,
    )
    inner, outer = shown_by(jobwatt, f"jobwatt run --run-id all -- {command}")
    everything = jobwatt.report("all")
    assert [calls(each)["task"] for each in (inner, outer, everything)] == [4, 14, 31]


def test_a_process_that_cannot_be_heard_gets_a_warning(jobwatt):
    command = script_of(
        jobwatt,
        """
        with jobwatt.measure():
            tasks(1)
        os.closerange(200, 300)
        with jobwatt.measure():
            tasks(1)
        """,
    )
    assert "lacks the process's regions" in jobwatt.shell(command, env=PYTHON).stderr


def test_a_nested_run_with_a_name_is_a_region_around_all_that_it_marks(jobwatt):
    marked = "sh -c 'sleep 0.2; jobwatt mark begin solve; sleep 0.4; jobwatt mark end solve'"
    rules = (
        "for n in 1 2; do jobwatt run --name align sleep 0.1; done; jobwatt run sleep 0.1;"
        f"jobwatt run --name call jobwatt run --name part {marked}"
    )
    result = jobwatt("run", "sh", "-c", rules, env={"JOBWATT_NAME": "workflow"})
    assert "ignores" not in result.stderr
    report = jobwatt.report()
    assert calls(report) == {"align": 2, "call": 1, "part": 1, "solve": 1}
    assert not [code for code in codes(report) if code.startswith("marker")]
    own, inclusive = (
        {name: region[which]["duration_s"] for name, region in regions(report).items()}
        for which in ("own", "inclusive")
    )
    assert min(own["align"], own["part"]) >= 0.2
    assert inclusive["call"] > inclusive["part"] == pytest.approx(own["part"] + own["solve"])
    # No moment is given to two of them.
    assert sum(own.values()) <= report["duration_s"] - 0.1


def test_a_name_takes_nothing_from_the_time_between_the_regions_of_many_processes(jobwatt):
    command = script_of(
        jobwatt,
        """
        for _ in range(3):
            if os.fork() == 0:
                break
        for _ in range(25):
            time.sleep(-time.time() % 0.04)
            with jobwatt.region("short"):
                time.sleep(0.008)
        """,
    )
    jobwatt("run", "sh", "-c", f"jobwatt run --name rule {command}", env=PYTHON)
    own = {name: each["own"]["duration_s"] for name, each in regions(jobwatt.report()).items()}
    assert own["rule"] > own["short"]


def test_a_program_that_its_shell_has_left_is_heard(jobwatt, job):
    orphan = f"(sleep 0.2; {job} tasks=3; touch done) &"
    steps = f"jobwatt start; sh -c '{orphan}'; until [ -e done ]; do sleep 0.02; done; jobwatt stop"
    jobwatt.shell(f'setsid --wait bash -c "{steps}; true"')
    assert calls(jobwatt.report()) == {"task": 3}


def test_programs_reach_the_measurement_that_is_open_now(jobwatt, job):
    command = script_of(
        jobwatt,
        f"""
        with jobwatt.measure():
            as_a_fork_server_keeps_it = dict(os.environ)
        with jobwatt.measure() as later:
            subprocess.run(["{job}", "tasks=2"], env=as_a_fork_server_keeps_it)
        show(later)
        with jobwatt.Sampler() as first, jobwatt.Sampler() as second:
            first.start(), second.start(), first.stop()
            subprocess.run(["{job}", "tasks=3"])
            show(second.stop())
        """,
    )
    assert [calls(each) for each in shown_by(jobwatt, command)] == [{"task": 2}, {"task": 3}]
