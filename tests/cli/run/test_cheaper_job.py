"""The example of docs/guides/cheaper.md: unmodified LAMMPS, from advice to a confirmed saving."""

import json
import os
import re
from pathlib import Path

import pytest

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
# One CPU stands for the guide's two, so that other tests have room.
MPIRUN = (
    *("taskset", "-c", max(os.sched_getaffinity(0)), "mpirun.openmpi", "--allow-run-as-root"),
    *("--oversubscribe", "--bind-to", "none"),
)
QUIETLY = ("-log", "none", "-screen", "none")


@pytest.mark.timeout(400)
def test_from_the_advice_to_a_confirmed_saving(jobwatt):
    if not MELT.exists():
        pytest.skip("LAMMPS's examples are not installed")
    for_30_s = "timer timeout 31 every 10\nrun 100000000"
    long = re.sub(r"^run.*", for_30_s, MELT.read_text(), flags=re.MULTILINE)
    (jobwatt.folder / "in.long").write_text(long)
    summary = jobwatt("run", "--", *MPIRUN, "-n", 8, "lmp", "-in", "in.long", *QUIETLY).stderr
    assert [finding["code"] for finding in jobwatt.report()["advice"]] == ["too-many-threads"]
    assert "threads waited for a CPU" in summary.splitlines()[-1]

    # On a busy machine, more ranks take a larger part of the CPU from the other tests.
    tuner = ("tune", "--format", "json", "--vary", "RANKS=8,1", "--max-slowdown", "400%")
    command = (*MPIRUN, "-n", "{RANKS}", "lmp", "-in", MELT, *QUIETLY)
    answer = json.loads(jobwatt(*tuner, "--", *command).stdout)
    assert (answer["best"], answer["verdict"]) == ({"RANKS": "1"}, "saves")
    assert answer["runs_to_repay"] > 0
