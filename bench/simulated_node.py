"""Sensor trees for `--sysfs`: this machine's resources, with simulated RAPL counters or none."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.workbench import BUILD, BenchError


@contextlib.contextmanager
def sysfs_without_sensors(parent: Path = Path("/dev/shm")) -> Iterator[Path]:
    # By default in memory, as the real one is.
    with tempfile.TemporaryDirectory(prefix="jobwatt-bench-", dir=parent) as folder:
        sysfs = Path(folder)
        (sysfs / "class").mkdir()
        for name in ("block", "class/infiniband", "class/net", "devices"):
            (sysfs / name).symlink_to(Path("/sys", name))
        yield sysfs


@contextlib.contextmanager
def sysfs_with_rapl(parent: Path = Path("/dev/shm")) -> Iterator[Path]:
    with sysfs_without_sensors(parent) as sysfs:
        command = [BUILD / "bin/simulate_rapl", sysfs / "class/powercap"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as simulator:
            try:
                if not simulator.stdout or not simulator.stdout.readline():
                    raise BenchError("the simulator of RAPL did not start")
                yield sysfs
            finally:
                simulator.terminate()
