import os
import re
import shutil

import pytest
from harness.hardware import Simulator
from harness.neighbours import node_with_busy_cpus
from harness.tool import Jobwatt


@pytest.fixture
def jobwatt(tmp_path):
    tool = Jobwatt(tmp_path)
    yield tool
    tool.kill_everything()


@pytest.fixture
def simulator():
    running = Simulator()
    yield running
    running.close()


@pytest.fixture
def sysfs(jobwatt):
    """Where `jobwatt` looks for /sys."""
    return jobwatt.folder / "sys"


@pytest.fixture
def idle_node(jobwatt, simulator):
    """Other tests keep this machine busy, and a job that sleeps would get no share of it."""
    _, procfs = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    jobwatt.env["JOBWATT_PROCFS"] = str(procfs)


def missing_program(failure):
    """Another project's program that subprocess or a shell did not find, if that is the failure."""
    names = re.findall(r": ([\w.+-]+): (?:command )?not found", str(failure.value))
    if failure.type is FileNotFoundError and failure.traceback[-1].name == "_execute_child":
        names = re.findall(r"^[\w.+-]+$", str(failure.value.filename))
    return next((name for name in names if name != "jobwatt" and not shutil.which(name)), None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Under CI a skip is a failure: it would hide a machine that lacks something."""
    report = yield
    if report.failed and call.excinfo and (program := missing_program(call.excinfo)):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"there is no {program} on the PATH")
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr}"
    return report
