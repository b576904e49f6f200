import json
import sys

import pytest
from harness.neighbours import node_with_busy_cpus
from harness.tool import BUILD, codes

JOB = """
import sys, time, jobwatt
with jobwatt.region("solve"):
    time.sleep(float(sys.argv[1]))
    jobwatt.Counter("app:solve:cells").add(1000)
with jobwatt.region(sys.argv[2]):
    time.sleep(0.02)
"""


def measure(jobwatt, name, seconds, rounds=4, *flags):
    command = [sys.executable, "-c", JOB, seconds, f"only-{name}"]
    flags = ["--run-id", name, "--rounds", rounds, "--period", "20ms", *flags]
    return jobwatt.measure(*flags, "--", *command, env={"PYTHONPATH": str(BUILD / "python")})


def compared(jobwatt, *arguments, **options):
    result = json.loads(jobwatt("compare", "--format", "json", *arguments, **options).stdout)
    return result, {metric["name"]: metric for metric in result["metrics"]}


def test_a_slower_program_is_shown_and_fails_the_gate(jobwatt, simulator):
    alone = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    before = measure(jobwatt, "before", 0.05, 4, *alone)
    after = measure(jobwatt, "after", 1, 4, *alone)
    _, metrics = compared(jobwatt, "before", "after")
    assert metrics["energy"]["a"]["mean"] == pytest.approx(
        before["job_share"]["energy"]["joules"] / 4
    )
    assert metrics["time"]["b"]["rounds"] == [each["duration_s"] for each in after["rounds"]]
    assert metrics["time"]["verdict"] == metrics["region:solve"]["verdict"] == "higher"
    solve = next(each for each in after["regions"] if each["name"] == "solve")
    assert sum(metrics["region:solve"]["b"]["rounds"]) == pytest.approx(
        solve["own"]["job_share"]["energy"]["joules"]
    )
    assert metrics["counter:app:solve:cells"]["b"]["rounds"] == pytest.approx(
        [1000 / each["job_share"]["energy"]["joules"] for each in after["rounds"]]
    )
    assert metrics["region:only-after"]["verdict"] == "unavailable"

    gates = ["--fail-above", "time=5%", "--fail-above", "energy=100000%"]
    result, _ = compared(jobwatt, *gates, "before", "after", status=3)
    assert [gate["failed"] for gate in result["gates"]] == [True, False]
    jobwatt("compare", *gates, "after", "before")
    markdown = jobwatt("compare", "--format", "markdown", "before", "after").stdout
    assert "| region only-before |" in markdown
    assert "only in A" in markdown
    assert "No difference shown" in jobwatt("compare", "before", "before").stdout


def test_one_round_shows_nothing_and_cannot_be_gated(jobwatt):
    measure(jobwatt, "a", 0.01, 1)
    measure(jobwatt, "b", 0.01, 2, "--no-estimate", "--node-name", "elsewhere")
    result, metrics = compared(jobwatt, "a", "b")
    assert metrics["time"]["verdict"] == "too-few-rounds"
    assert {"basis-differs", "coverage-differs", "hosts-differ"} <= codes(result)
    for gate, cause in {
        "time=5%": "needs two rounds",
        "energy=5%": "run B has no figure",
        "enrgy=5%": 'did you mean "energy"',
        "energy=5": "a percentage",
    }.items():
        assert cause in jobwatt("compare", "--fail-above", gate, "a", "b", status=2).stderr


@pytest.mark.usefixtures("idle_node")
def test_methods_name_an_estimate_and_assumed_factors(jobwatt):
    jobwatt("run", "--rounds", "2", "--warmup-rounds", "1", "sleep", "0.1")
    paragraph = jobwatt("report", "--methods", "--pue", "1.3").stdout
    assert paragraph.count("\n") == 1
    for phrase in [
        "No energy sensor was readable",
        "not measured but estimated",
        "over 2 rounds, after 1 warm-up",
        "PUE of 1.3, 475 g CO2e/kWh (assumed)",
    ]:
        assert phrase in paragraph


@pytest.mark.usefixtures("idle_node")
def test_any_number_of_runs_against_a_baseline(jobwatt, simulator, sysfs):
    package = simulator.package(sysfs, 0)
    for run, watts in (("base", 200), ("less", 30), ("more", 900)):
        package.rate = watts
        jobwatt("run", "--run-id", run, "--tag", f"w={watts}", "--rounds", 4, "--", "sleep", 0.4)
    runs = ("base", "less", "more", "base")
    answer = json.loads(jobwatt("compare", "--format", "json", *runs).stdout)
    assert answer["baseline"]["tags"] == {"w": "200"}
    pair = json.loads(jobwatt("compare", "--format", "json", "base", "more").stdout)
    assert answer["comparisons"][1] == pair
    text = jobwatt("compare", *runs).stdout
    assert text.startswith("Of 3 runs, 1 used less energy than base, 1 used more, and for 1 no")
    assert "w=900" in text
    gated = jobwatt("compare", "--format", "markdown", "--fail-above", "power=5%", *runs, status=3)
    assert "**FAILED**: more: power is shown to be worse" in gated.stdout
