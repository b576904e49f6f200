import sys

import pytest
from harness.neighbours import node_with_busy_cpus
from harness.server import Server
from harness.tool import BUILD

# Thread t of rank r adds 1000 * (r + 1) * (t + 1) for each second that passes, until the file
# "stop" exists. Once the file "late" exists, a counter that is set appears.
RANK = """
import os, threading, time, jobwatt
rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
flops = jobwatt.Counter("demo:task:flops")
def work(thread):
    flops.add(0)
    begun.release()
    before = time.monotonic()
    while not os.path.exists("stop"):
        with jobwatt.region("task"):
            time.sleep(0.02)
        now = time.monotonic()
        flops.add(1000 * (rank + 1) * (thread + 1) * (now - before))
        before = now
        if thread == 0 and os.path.exists("late"):
            jobwatt.Counter("demo:queue:depth").set(7.5)
begun = threading.Semaphore(0)
for thread in range(2):
    threading.Thread(target=work, args=(thread,)).start()
    begun.acquire()  # threads are numbered in the order of their first markers
"""


class Job:
    """Run "demo", with a rank of two threads on each of the nodes, which draw 100 W and 200 W."""

    def __init__(self, jobwatt, simulator):
        self.jobwatt, self.simulator = jobwatt, simulator
        self.ranks = []

    def start(self, *flags, nodes=2, env=None, program=RANK):
        alone = node_with_busy_cpus(self.simulator, self.jobwatt.folder / "proc", 0)
        for rank in range(nodes):
            sysfs = self.jobwatt.folder / f"sys{rank}"
            self.simulator.package(sysfs, 100 * (rank + 1))
            launcher = {
                "OMPI_COMM_WORLD_RANK": str(rank),
                "OMPI_COMM_WORLD_SIZE": str(nodes),
                "PYTHONPATH": str(BUILD / "python"),
            }
            place = ("--run-id", "demo", "--node-name", f"n{rank}", "--sysfs", sysfs)
            command = ("run", *place, *alone, *flags, "--", sys.executable, "-c", program)
            self.ranks.append(self.jobwatt.start(*command, env={**launcher, **(env or {})}))
        return self

    def end(self):
        """Returns what jobwatt said."""
        (self.jobwatt.folder / "stop").touch()
        said = "".join(rank.communicate()[1] for rank in self.ranks)
        assert [rank.returncode for rank in self.ranks] == [0] * len(self.ranks), said
        return said


@pytest.fixture
def job(jobwatt, simulator):
    return Job(jobwatt, simulator)


@pytest.fixture
def server(jobwatt):
    """On the folder that jobs write to."""
    return Server(jobwatt, jobwatt.runs).start()


@pytest.fixture
def remote(jobwatt):
    """On a folder of its own, and not started yet."""
    return Server(jobwatt, jobwatt.folder / "remote")
