import os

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI a skip is a failure: it would hide a machine that lacks something."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr}"
    return report
