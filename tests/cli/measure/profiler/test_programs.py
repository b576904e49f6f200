"""Energy by program, which every run has."""

import json
import re
import subprocess

import pytest
from harness.profiles import assert_adds_up, by_name, compile_program, joules

pytestmark = pytest.mark.usefixtures("idle_node")

BURN = """#include <stdlib.h>
#include <time.h>
int main(int count, char** words) {
  for (volatile int i; clock() < atof(words[1]) * CLOCKS_PER_SEC;) for (i = 0; i < 20000; ++i) {}
}"""


@pytest.fixture
def burn(jobwatt):
    """Makes a program of that name, which uses as many CPU seconds as its argument says."""
    return lambda name: compile_program(jobwatt.folder, f"{name}.c", BURN)


def test_the_programs_of_a_script_have_their_own_time_and_watts(jobwatt, simulator, sysfs, burn):
    burn("first"), burn("second")
    switch = jobwatt.folder / "switch"
    simulator.package(sysfs, lambda _: 400 if switch.exists() else 40)
    summary = jobwatt("run", "--", "sh", "-c", "./first 1.5; : >switch; ./second 1").stderr
    report = jobwatt.report()
    programs = by_name(report["programs"])
    # The bounds are wide enough for a busy virtual machine, and still tell the two apart.
    assert programs["first"]["cpu_s"] == pytest.approx(1.5, abs=0.24)
    assert programs["second"]["cpu_s"] == pytest.approx(1, abs=0.24)
    assert [programs[name]["processes"] for name in ("first", "second")] == [1, 1]
    assert joules(programs["second"]) > 1.5 * joules(programs["first"])
    assert re.search(r"programs .*second \d+\S*%, .*first \d+\S*%", summary)
    assert (report["functions"], report["activities"], report["efficiency"]) == ([], [], None)
    assert_adds_up(report)


def test_one_program_gets_no_line_in_the_summary(jobwatt, burn):
    assert "programs" not in jobwatt("run", "--", burn("alone"), "0.3").stderr
    assert by_name(jobwatt.report()["programs"])["alone"]["cpu_s"] == pytest.approx(0.3, abs=0.05)


def test_thousands_of_short_children_count(jobwatt, burn):
    burn("brief")
    report = jobwatt.measure("--", "sh", "-c", "for i in $(seq 2000); do ./brief 0.001; done")
    brief = by_name(report["programs"])["brief"]
    assert brief["processes"] == pytest.approx(2000, rel=0.02)
    assert brief["cpu_s"] > 0.6 * report["cpu_s"]
    total = sum(row["cpu_s"] for row in report["programs"])
    assert total == pytest.approx(report["cpu_s"], rel=0.1)
    assert_adds_up(report)


def test_an_interpreter_is_named_with_its_script_and_no_argument(jobwatt):
    (jobwatt.folder / "train.py").write_text("import time\nwhile time.process_time() < 0.5: pass")
    report = jobwatt.measure("--", "sh", "-c", "python3 -u ./train.py --key=$((6 * 7))secret; :")
    assert max(report["programs"], key=lambda row: row["cpu_s"])["name"] == "python3 train.py"
    assert "42secret" not in json.dumps(report)


def test_without_perf_events_what_proc_misses_is_a_row_of_its_own(jobwatt, burn):
    burn("brief"), burn("lasting")
    script = "./lasting 2 & for i in $(seq 300); do ./brief 0.004; done; wait"
    refuse = compile_program(jobwatt.folder, "without_perf.c")
    command = [refuse, "jobwatt", "run", "--", "sh", "-c", script]
    done = subprocess.run(command, cwd=jobwatt.folder, env=jobwatt.env, capture_output=True)
    assert done.returncode == 0
    jobwatt.options = {}
    report = jobwatt.report()
    programs = by_name(report["programs"])
    assert programs["lasting"]["cpu_s"] > 1
    assert programs["(unseen)"]["cpu_s"] > 0.8
    total = sum(row["cpu_s"] for row in report["programs"])
    assert total == pytest.approx(report["cpu_s"], rel=0.05)
    (warning,) = (each for each in report["warnings"] if each["code"] == "programs-unseen")
    assert "not permitted" in warning["message"]
    assert_adds_up(report)


def test_waiting_is_not_charged_to_the_program_that_ran_beside_it(jobwatt, simulator, sysfs, burn):
    burn("work")
    simulator.package(sysfs, 100)
    report = jobwatt.measure("--", "sh", "-c", "sleep 4; ./work 0.5")
    assert joules(by_name(report["programs"])["(idle)"]) > 250
    assert_adds_up(report)
