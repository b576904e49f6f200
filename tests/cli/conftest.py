import pytest
from harness.hardware import nvml_environment


@pytest.fixture
def gpus(jobwatt):
    """The folder of the stand-in NVML library, which `jobwatt` now loads."""
    folder = jobwatt.folder / "gpus"
    folder.mkdir()
    jobwatt.env.update(nvml_environment(folder))
    return folder
