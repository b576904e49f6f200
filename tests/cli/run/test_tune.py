"""`jobwatt tune` on a command that tells a simulated meter what to show."""

import json
import os
import signal

import pytest
from harness.hardware import write
from harness.tool import WARNING_CODES, codes, process_state, wait_until

# Its time is mostly noise on a busy machine.
ANY_TIME = ("--max-slowdown", "1000%")
JOB = ("--", "sh", "-c", "echo $WATTS {WATTS} >> calls; echo {WATTS} > w; mv w watts; sleep 0.3")


@pytest.fixture
def meter(jobwatt, simulator, sysfs, idle_node):
    watts = write(jobwatt.folder / "watts", 100)
    simulator.package(sysfs, lambda _: float(watts.read_text()))


def tune(jobwatt, *arguments, **options):
    answer = json.loads(jobwatt("tune", "--format", "json", *arguments, **options).stdout)
    assert codes(answer) <= WARNING_CODES
    return answer


def calls(jobwatt):
    return [line.split() for line in (jobwatt.folder / "calls").read_text().splitlines()]


def listed(jobwatt):
    return json.loads(jobwatt("list", "--format", "json").stdout)


@pytest.mark.usefixtures("meter")
def test_it_finds_the_cheapest_setting_that_works_and_confirms_it(jobwatt):
    job = (*JOB[:-1], JOB[-1] + "; echo out; [ $WATTS != 20 ]")
    answer = tune(jobwatt, "--vary", "WATTS=400,20,60,700", "--tag", "case=a", *ANY_TIME, *job)
    assert (answer["best"], answer["verdict"]) == ({"WATTS": "60"}, "saves")
    assert 0 < answer["saving_low"] < answer["saving"] < answer["saving_high"] < 1
    assert answer["saving"] == pytest.approx(0.82, abs=0.12)
    assert answer["failed"] == [{"WATTS": "20"}]
    assert "rest-of-node" in codes(answer)

    assert all(variable == word for variable, word in calls(jobwatt))
    assert [word for word, _ in calls(jobwatt)][-10:] == ["60", "400"] * 5
    runs = listed(jobwatt)
    assert [run["tags"]["WATTS"] for run in runs] == [word for word, _ in calls(jobwatt)]
    assert {(run["tags"]["case"], run["tags"]["tune"]) for run in runs} == {("a", answer["id"])}
    assert runs[0]["tags"]["tune_phase"] == "warmup"
    assert (jobwatt.runs / runs[0]["id"] / "output.log").read_text() == "out\n"
    joules = [run["job_share"]["energy"]["joules"] for run in runs]
    assert answer["search"]["energy"]["joules"] == pytest.approx(sum(joules))
    saved = answer["saving"] * sum(joules[-9::2]) / 5
    assert answer["runs_to_repay"] == pytest.approx(sum(joules) / saved, abs=1)


@pytest.mark.usefixtures("meter")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_it_goes_on_after_a_kill_and_leaves_nothing_running(jobwatt, ending):
    hangs = """; jobwatt tag WATTS=$WATTS.0
        if [ $(wc -l < calls) = 7 ]; then sleep 100 & echo $! > p; mv p pid; wait; fi"""
    arguments = ("--vary", "WATTS=400,60", *ANY_TIME, *JOB[:-1], JOB[-1] + hangs)
    with jobwatt.start("tune", *arguments) as first:
        wait_until((jobwatt.folder / "pid").exists)
        os.kill(first.pid, ending)
        assert first.wait() == -ending
    pid = int((jobwatt.folder / "pid").read_text())
    wait_until(lambda: process_state(pid) in (None, "Z"))

    done = jobwatt("tune", *arguments)
    assert "going on with search" in done.stderr
    assert done.stdout.startswith("WATTS=60 saves ")
    assert "the saving repays that after" in done.stdout
    phases = [run["tags"]["tune_phase"] for run in listed(jobwatt)]
    assert phases.count("warmup") == 2
    assert phases.count("confirm") in (10, 11)

    # A search that has its answer is not taken up again: the program may have changed.
    assert "beginning search" in jobwatt("tune", "--budget", 1, *arguments).stderr


@pytest.mark.usefixtures("meter")
def test_a_budget_ends_it_and_a_larger_one_goes_on(jobwatt):
    arguments = ("--vary", "WATTS=400,60", *ANY_TIME, *JOB)
    answer = tune(jobwatt, "--budget", 4, *arguments)
    assert len(calls(jobwatt)) == 4
    assert (answer["verdict"], answer["finished"], answer["saving"]) == (
        "no-difference-shown",
        False,
        0,
    )
    assert "budget-spent" in codes(answer)
    assert "larger --budget" in jobwatt("tune", "--budget", 4, *arguments, status=1).stderr
    answer = tune(jobwatt, "--budget", 4, "--restart", *arguments)
    assert len(answer["trials"]) == 4
    more = tune(jobwatt, "--budget", 14, *arguments)
    assert (more["id"], more["best"], more["finished"]) == (answer["id"], {"WATTS": "60"}, True)
    assert len(calls(jobwatt)) <= 4 + 14


def test_a_run_is_stopped_when_the_time_is_up_or_it_cannot_win(jobwatt):
    out_of_time = tune(jobwatt, "--vary", "S=100,1", "--budget", "500ms", "--", "sleep", "{S}")
    assert [trial["outcome"] for trial in out_of_time["trials"]] == ["stopped"]
    assert not out_of_time["finished"]
    done = jobwatt("tune", "--vary", "S=0.05,100", "--goal", "time", "--", "sleep", "{S}")
    assert done.stdout.startswith("No difference shown: no setting beat the baseline in time")
    assert "too slow: stopped after" in done.stdout


@pytest.mark.parametrize("flag", ["--cpu-freq={F}", '--cpu-freq "$F";', "--gpu-freq=${F}"])
def test_an_estimate_is_not_asked_about_frequency(jobwatt, flag):
    command = ("--", "sh", "-c", f"sleep 0.2; : {flag}")
    answer = tune(jobwatt, "--vary", "F=2400000,1200000", *command)
    assert codes(answer) >= {"knob-unseen", "energy-estimated"}
    assert (answer["best"], answer["verdict"]) == ({"F": "2400000"}, "no-difference-shown")
    assert len(answer["trials"]) == 1


def test_an_empty_value_unsets_the_variable_and_a_run_around_it_is_not_joined(jobwatt):
    command = ("sh", "-c", 'echo "${A-unset}" >> calls')
    tuner = ("jobwatt", "tune", "--goal", "time", "--vary", "A=,b", "--budget", 4, "--", *command)
    jobwatt("run", "--", *tuner, env={"A": "outer"})
    assert sorted(calls(jobwatt)) == [["b"], ["unset"], ["unset"], ["unset"]]
    assert len(listed(jobwatt)) == 5


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("-- true", 2, "two values or more"),
        ("--vary A=1,2", 2, "name a command"),
        ("--vary A=1,2 --max-slowdown 5 -- true", 2, "a percentage"),
        ("--vary A=1,2 --budget soon -- true", 2, "a number of runs"),
        ("--vary tune=1,2 -- true", 2, "a tag of every trial"),
        ("--vary A=1,2 -- ls /absent", 1, "No such file"),
        ("--vary A=1,2 -- ./absent", 1, "the baseline, A=1, failed (exit 127)"),
        ("--vary A=1,2 --no-estimate -- true", 1, "no energy figure"),
        ("--vary A=1,2 --out /dev/null/x -- true", 1, "--out"),
    ],
)
def test_what_it_refuses(jobwatt, arguments, status, words):
    assert words in jobwatt("tune", *arguments.split(), status=status).stderr
