import glob
import json
import re
import shutil
import subprocess
import sys

import pytest
from harness.profiles import by_name, compile_program, joules
from harness.tool import BUILD


@pytest.fixture
def report(jobwatt, idle_node):
    program = compile_program(jobwatt.folder, "turns.c")
    return jobwatt.measure("--profile", "--run-id", "turns", "--", program, "1.5")


def exported(jobwatt, layout, pattern):
    jobwatt("export", "--to", layout, "--out", "out")
    (file,) = (jobwatt.folder / "out").glob(pattern)
    return file


def test_folded_stacks_add_up_to_the_share(jobwatt, report):
    lines = exported(jobwatt, "folded", "*.folded").read_text().splitlines()
    stacks = {stack: int(amount) for stack, amount in (line.rsplit(" ", 1) for line in lines)}
    assert sum(stacks.values()) / 1e6 == pytest.approx(joules(report), rel=1e-4)
    (hot,) = (stack for stack in stacks if stack.endswith(";main;take_turns;hot"))
    assert hot.startswith("turns;_start;")
    own = joules(by_name(report["functions"])["hot"]["own"])
    assert stacks[hot] / 1e6 == pytest.approx(own, rel=1e-4)


def test_a_run_without_a_profile_is_unseen_in_a_sum(jobwatt, report):
    plain = jobwatt.measure("--run-id", "plain", "--", "./turns", "0.5")
    jobwatt("export", "turns", "plain", "--to", "folded", "--out", "out")
    (file,) = (jobwatt.folder / "out").glob("*.folded")
    stacks = dict(line.rsplit(" ", 1) for line in file.read_text().splitlines())
    assert int(stacks["(unseen)"]) / 1e6 > 0.99 * joules(plain)
    assert sum(map(int, stacks.values())) / 1e6 == pytest.approx(
        joules(report) + joules(plain), rel=1e-4
    )


def test_the_real_pprof_gives_the_same_joules(jobwatt, report):
    found = [*glob.glob("/usr/lib/go-*/pkg/tool/*/pprof"), shutil.which("pprof")]
    pprof = found[0] or pytest.skip("there is no pprof")
    command = [pprof, "-top", "-nodefraction=0", exported(jobwatt, "pprof", "*.pb.gz")]
    top = subprocess.check_output(command, text=True, env=jobwatt.env)
    assert "Type: energy" in top
    own = re.search(r"^ *(\d+)microjoules .* hot$", top, re.M)
    assert own, top
    expected = joules(by_name(report["functions"])["hot"]["own"])
    assert int(own.group(1)) / 1e6 == pytest.approx(expected, rel=1e-4)


def test_python_has_the_tables_as_data_frames(jobwatt, report):
    script = """import jobwatt
run = jobwatt.load("turns")
print(run.programs.joules.sum(), run.activities.joules.sum(), run.functions.own_joules.sum())"""
    env = {**jobwatt.env, "PYTHONPATH": str(BUILD / "python")}
    sums = subprocess.check_output([sys.executable, "-c", script], cwd=jobwatt.folder, env=env)
    assert [float(word) for word in sums.split()] == pytest.approx([joules(report)] * 3)


def test_compare_names_the_function_that_changed_most(jobwatt, idle_node, simulator, sysfs):
    simulator.package(sysfs, 100)
    source = """#include <stdlib.h>
        #include <time.h>
        #define WORK(name) __attribute__((noinline)) void name(double seconds) { \\
          double end = clock() + seconds * CLOCKS_PER_SEC; \\
          while (clock() < end) for (volatile int i = sizeof #name; i < 99999; ++i) {} }
        WORK(read_mesh) WORK(solve)
        int main(int count, char** words) { read_mesh(0.2); solve(atof(words[1])); }"""
    program = compile_program(jobwatt.folder, "app.c", source)
    for run, seconds in {"slow": 1.5, "fast": 0.1}.items():
        jobwatt("run", "--profile", "--run-id", run, "--", program, seconds)
    assert re.search(
        r"functions that changed most.*\n(.*idle.*\n)? +solve .* -\d",
        jobwatt("compare", "slow", "fast").stdout,
    )
    compared = json.loads(jobwatt("compare", "--format", "json", "slow", "fast").stdout)
    first = next(row for row in compared["functions"] if row["name"] != "(idle)")
    assert (first["name"], first["library"]) == ("solve", "app")
    assert first["a"]["joules"] > 3 * first["b"]["joules"]
