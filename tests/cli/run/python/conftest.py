import importlib
import os

import pytest
from harness.tool import BUILD


@pytest.fixture
def module(jobwatt, monkeypatch):
    """The package, in the folder and the environment of the `jobwatt` fixture."""
    for name in list(os.environ):
        if name.startswith(("JOBWATT_", "SLURM_")):
            monkeypatch.delenv(name)
    for name, value in jobwatt.env.items():
        if name != "PATH":
            monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(BUILD / "python")
    jobwatt.env["PYTHONPATH"] = str(BUILD / "python")
    # Not by changing folder: the fixture ends every process that it finds there.
    monkeypatch.setenv("JOBWATT_OUT", str(jobwatt.runs))
    return importlib.import_module("jobwatt")
