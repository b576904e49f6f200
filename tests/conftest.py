import os

import pytest
from harness.hardware import Simulator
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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI a skip is a failure: it would hide a machine that lacks something."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr}"
    return report
