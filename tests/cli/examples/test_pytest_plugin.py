import json
import sys

import pytest
import tomllib
from harness.hardware import write
from harness.marks import calls
from harness.tool import BUILD, ROOT

TESTS = """
import os, time, pytest

@pytest.mark.parametrize("size", [1, 2])
def test_solve(size):
    time.sleep(size * float(os.environ.get("SECONDS_EACH", 0.02)))

def test_last():
    assert "BROKEN" not in os.environ
"""
NAMES = ["test_app.py::test_solve[1]", "test_app.py::test_solve[2]", "test_app.py::test_last"]
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"


@pytest.fixture(autouse=True)
def _installed(jobwatt):
    """pytest finds the plugin as it does after an installation: by pyproject.toml's entry point."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["pytest11"].items()
    info = jobwatt.folder / "site/jobwatt-0.dist-info"
    write(info / "METADATA", "Name: jobwatt\nVersion: 0\n")
    write(info / "entry_points.txt", f"[pytest11]\n{name} = {module}\n")
    write(jobwatt.folder / "test_app.py", TESTS)
    jobwatt.env["PYTHONPATH"] = f"{BUILD / 'python'}:{info.parent}"


def test_without_the_option_nothing_is_measured_or_imported(jobwatt):
    write(
        jobwatt.folder / "test_app.py",
        """import sys
def test_modules():
    assert "jobwatt.pytest_plugin" in sys.modules
    assert not {"jobwatt._sampler", "jobwatt._command", "numpy", "pandas"} & set(sys.modules)
""",
    )
    done = jobwatt.shell(PYTEST)
    assert done.returncode == 0, done.stdout
    assert not jobwatt.runs.exists()


def test_only_collecting_measures_nothing(jobwatt):
    assert NAMES[0] in jobwatt.shell(f"{PYTEST} --jobwatt --collect-only").stdout
    assert not jobwatt.runs.exists()


@pytest.mark.parametrize("options", ["", "--numprocesses 1"])
def test_a_session_measures_itself_and_keeps_its_status(jobwatt, options):
    done = jobwatt.shell(f"{PYTEST} --jobwatt {options}", env={"BROKEN": "1"})
    assert done.returncode == 1, done.stdout + done.stderr
    assert "pytest finished in" in done.stdout
    assert len(jobwatt.recordings()) == 1
    assert calls(jobwatt.report()) == dict.fromkeys(NAMES, 1)


@pytest.mark.usefixtures("idle_node")
def test_compare_has_a_row_for_each_test(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    for name, seconds in ("before", "0.02"), ("after", "0.15"):
        flags = "--run-id", name, "--rounds", 2
        jobwatt("run", *flags, "--", *PYTEST.split(), "--jobwatt", env={"SECONDS_EACH": seconds})
    assert calls(jobwatt.report("after")) == dict.fromkeys(NAMES, 2)
    assert len(jobwatt.recordings()) == 2
    result = json.loads(jobwatt("compare", "--format", "json", "before", "after").stdout)
    changes = {metric["name"]: metric["change"] for metric in result["metrics"]}
    assert changes[f"region:{NAMES[1]}"] > 1
