import shutil

import pytest
from harness.tool import ROOT


@pytest.fixture
def stored(jobwatt):
    """A copy of the run that the first release wrote, as the only run."""
    return shutil.copytree(ROOT / "tests/fixtures/format-1/run", jobwatt.runs / "stored")


@pytest.fixture
def profiled(jobwatt):
    """A copy of the first run that was stored with a profile: ranks.c on two ranks of MPICH."""
    return shutil.copytree(ROOT / "tests/fixtures/format-1-profile", jobwatt.runs / "profiled")
