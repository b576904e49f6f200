"""Real torchrun on CPUs. PyTorch is large, so this runs only if JOBWATT_TEST_TORCHRUN names it."""

import os
from pathlib import Path

import pytest
from harness.cluster import expected_watts, node_watts, summaries
from harness.hardware import write

# One worker fails once; those that started before that wait to be restarted.
TRAINING = """
import os, sys, time
START = time.time()
time.sleep(1.5)
if os.environ["RANK"] == "3" and not os.path.exists("failed once"):
    open("failed once", "w").close()
    sys.exit(1)
while not os.path.exists("failed once") or os.path.getmtime("failed once") > START:
    time.sleep(0.1)
print("trained", os.environ["RANK"])
"""


@pytest.mark.clusters("cgroup")
@pytest.mark.parametrize(
    "way",
    [
        "jobwatt run -- {torchrun} train.py",
        "{torchrun} --no-python jobwatt run -- {python} train.py",
    ],
    ids=["around torchrun", "around each worker"],
)
def test_each_worker_is_a_rank_and_a_restart_stays_in_the_run(login, way):
    program = Path(os.environ["JOBWATT_TEST_TORCHRUN"])
    write(login.folder / "train.py", TRAINING)
    rendezvous = "--rdzv-backend=c10d --rdzv-endpoint=n1:29400 --rdzv-id=$RANDOM"
    torchrun = f"{program} --nnodes=2 --nproc-per-node=2 --max-restarts=3 {rendezvous}"
    command = way.format(torchrun=torchrun, python=program.with_name("python"))
    output = login.type(f"srun -N2 -w n1,n2 {command}")
    assert output.count("trained") == 4
    assert len(summaries(output)) == 1, output
    assert len(list(login.runs.iterdir())) == 1
    report = login.report()
    assert (report["state"], report["exit_code"]) == ("finished", 0)
    assert [(rank["rank"], rank["exit_code"]) for rank in report["ranks"]] == [
        (n, 0) for n in range(4)
    ]
    assert all(rank["duration_s"] > 2 and rank["max_rss_bytes"] > 0 for rank in report["ranks"])
    assert node_watts(report) == expected_watts("n1", "n2")
