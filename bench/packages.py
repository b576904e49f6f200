"""The wheel's size, the time to install it, and its start beside that of the native build."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.figures import Figure, at_most, number
from bench.startup import added_seconds
from bench.workbench import JOBWATT, Workbench

ROOT = Path(__file__).resolve().parents[1]


def run(bench: Workbench) -> Iterator[Figure]:
    subprocess.run([ROOT / "dev", "package"], check=True, stdout=sys.stderr)
    (wheel,) = ROOT.glob("build/dist/*.whl")
    (tarball,) = ROOT.glob("build/dist/*-linux-*.tar.gz")
    yield at_most("Size of the wheel", wheel.stat().st_size / 1e6, 30, " MB")

    bench.run([sys.executable, "-m", "venv", "venv"])
    installing = bench.seconds(["venv/bin/pip", "install", "--no-index", wheel])
    yield at_most("`pip install` of the wheel", installing, 10, " s")
    yield at_most("Unpacking the tarball", bench.seconds(["tar", "xf", tarball]), 10, " s")

    # In turns, so that a change in the machine's load falls on both.
    programs = (bench.folder / "venv/bin/jobwatt", JOBWATT)
    turns = [
        [added_seconds(bench, [program, "run", "--"], 1) for program in programs]
        for _ in range(30 if bench.quick else 200)
    ]
    wheels, native = map(median, zip(*turns))
    detail = f"{number(wheels * 1e3)} ms against {number(native * 1e3)} ms"
    yield at_most(
        "Time added to `true`, against the native build", wheels / native, 1.5, "x", detail
    )
