"""Releases of perun other than the one that is installed, and the files that they write."""

import fcntl
import os
import subprocess
import sys
import textwrap

from harness.tool import ROOT

FOLDER = ROOT / "build/perun-releases"
RELEASES = ["0.4.0", "0.5.0", "0.6.2", "0.7.0", "0.8.10", "1.0.0"]

# perun has no setting for where RAPL is. Up to 0.7 it also needs two things that NumPy 2 dropped.
LAUNCHER = """
import importlib, os, pkgutil
import numpy, psutil
numpy.trapz = numpy.trapezoid
def in_32_bits(read):
    def wrapped(**options):
        counts = read(**options)
        return counts and counts._make(count % 2**32 for count in counts)
    wrapped.cache_clear = read.cache_clear
    return wrapped
psutil.disk_io_counters = in_32_bits(psutil.disk_io_counters)
psutil.net_io_counters = in_32_bits(psutil.net_io_counters)

import perun.backend
backends = pkgutil.iter_modules(perun.backend.__path__)
(rapl,) = (each.name for each in backends if "rapl" in each.name)
importlib.import_module("perun.backend." + rapl).RAPL_PATH = os.path.abspath("sys/class/powercap")
if __name__ == "__main__":
    from perun.api.cli import cli
    cli()
"""

# What perun asks of NVIDIA's Python bindings, for one GPU of 50 W.
PYNVML = """
from types import SimpleNamespace

class NVMLError(Exception): pass
NVML_CLOCK_GRAPHICS, NVML_CLOCK_SM, NVML_CLOCK_MEM = range(3)
ANSWERS = {
    "nvmlDeviceGetCount": 1,
    "nvmlDeviceGetUUID": "GPU-0",
    "nvmlDeviceGetName": "Stand-in H100",
    "nvmlDeviceGetPowerUsage": 50_000,
    "nvmlDeviceGetPowerManagementDefaultLimit": 700_000,
    "nvmlDeviceGetClockInfo": 1500,
    "nvmlDeviceGetMaxClockInfo": 2000,
    "nvmlDeviceGetMemoryInfo": SimpleNamespace(used=1 << 30, total=80 << 30),
    "nvmlDeviceGetUtilizationRates": SimpleNamespace(gpu=90, memory=40),
}

def __getattr__(name):
    if not name.startswith("nvml"):
        raise AttributeError(name)
    return lambda *_: ANSWERS.get(name, 0)
"""


def installed(release):
    """Its folder. It is small, since NumPy, pandas and h5py are those of the tests."""
    folder = FOLDER / release
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / f"{release}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = FOLDER / f"{release}.draft"
            packages = [f"perun=={release}", *(["click==8.1.7"] if release == "0.4.0" else [])]
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
            subprocess.run([*pip, "--target", draft, *packages], check=True)
            draft.rename(folder)
    return folder


def monitor(release, folder, script, settings):
    """Lets it measure `script` on the RAPL in `folder`/sys. Its files are in perun_results."""
    files = {"launch.py": LAUNCHER, "pynvml.py": PYNVML, "app.py": script, ".perun.ini": settings}
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text))
    done = subprocess.run(
        [sys.executable, "launch.py", "monitor", "app.py"],
        cwd=folder,
        env={"HOME": str(folder), "PATH": os.defpath, "PYTHONPATH": str(installed(release))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return folder / "perun_results"
