import importlib
import os

import pytest
from harness.hardware import overwrite, write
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


@pytest.fixture
def meter(sysfs):
    """A RAPL counter that moves only when told to, by joules, and is 1 J short of wrapping."""
    zone = sysfs / "class/powercap/intel-rapl:0"
    write(zone / "name", "package-0")
    write(zone / "max_energy_range_uj", 10**10)
    raw = 10**10 - 10**6

    def gain(joules):
        nonlocal raw
        raw = (raw + joules * 10**6) % 10**10
        overwrite(zone / "energy_uj", f"{raw:020}")

    gain(0)
    return gain
