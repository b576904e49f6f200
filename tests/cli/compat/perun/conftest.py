import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from harness.tool import BUILD


@pytest.fixture
def script(jobwatt):
    """Writes a Python file, for a Python that has jobwatt's package and the real perun."""
    jobwatt.env["PATH"] = f"{Path(sys.executable).parent}:{jobwatt.env['PATH']}"
    jobwatt.env["PYTHONPATH"] = str(BUILD / "python")

    def write(code, name="app.py"):
        (jobwatt.folder / name).write_text(textwrap.dedent(code))
        return name

    return write


@pytest.fixture
def results(jobwatt):
    return jobwatt.folder / "perun_results"


@pytest.fixture
def rapl(simulator, sysfs):
    """A socket of 100 W, with memory of 20 W."""
    simulator.package(sysfs, 100)
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 20)


@pytest.fixture
def samples(jobwatt):
    """A copy of files that perun 0.9.1 wrote."""
    folder = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull), "perun")
    if not folder.is_dir():
        pytest.skip("JOBWATT_TEST_SAMPLES is not set")
    copy = shutil.copytree(folder, jobwatt.folder / "samples", copy_function=shutil.copyfile)
    copy.chmod(0o755)
    return copy
