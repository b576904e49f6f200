import shutil

import pytest
from harness.tool import ROOT


@pytest.fixture
def stored(jobwatt):
    """A copy of the run that the first release wrote, as the only run."""
    return shutil.copytree(ROOT / "tests/fixtures/format-1/run", jobwatt.runs / "stored")
