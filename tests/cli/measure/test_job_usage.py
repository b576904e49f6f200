"""The job's CPU time and memory, however its processes are related."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness.hardware import CpuTime, write
from harness.tool import BINARY, codes

POOL = """
import multiprocessing, time
def burn(_):
    while time.process_time() < 1.5: pass
    return time.process_time()
if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(2, maxtasksperchild=1) as pool:
        print(sum(pool.map(burn, range(2), 1)) + time.process_time())
"""

# It prints the CPU time of each child, and its own.
UNWAITED_CHILDREN = """
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(30):
    if not os.fork():
        while time.process_time() < 0.04: pass
        print(time.process_time(), flush=True)
        os._exit(0)
    try: os.wait()
    except ChildProcessError: pass
print(time.process_time())
"""

FORKS = """
import os, time
block = b"x" * (100 << 20)
for _ in range(8):
    if not os.fork(): time.sleep(1.2); os._exit(0)
for _ in range(8): os.wait()
"""


@pytest.fixture
def as_a_user(jobwatt):
    """Measures a Python script without root, and returns the report and what the script printed."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o777)

    def measure(script):
        program = shutil.copy(BINARY, folder)
        output = subprocess.run(
            [program, "run", "--sysfs", folder, "/usr/bin/python3", "-c", script],
            cwd=folder,
            env={"JOBWATT_SITE_CONFIG": os.devnull},
            user="nobody" if os.geteuid() == 0 else None,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        return jobwatt.report(folder / "jobwatt-runs"), output

    yield measure
    shutil.rmtree(folder)


def test_workers_that_nobody_has_reaped_count(jobwatt):
    script = write(jobwatt.folder / "pool.py", POOL)
    used = float(jobwatt("run", sys.executable, script).stdout)
    report = jobwatt.report()
    assert 0.95 * used < report["cpu_s"] < 1.1 * used
    assert report["ranks"][0]["cpu_s"] == report["cpu_s"]


def test_a_server_that_outlives_the_command_counts(jobwatt):
    burn = "import time\nwhile time.process_time() < 0.5: pass\nopen('done', 'w')\ntime.sleep(60)"
    write(jobwatt.folder / "server.py", burn)
    script = f"{sys.executable} server.py >/dev/null 2>&1 & until [ -e done ]; do sleep 0.2; done"
    assert 0.45 < jobwatt.measure("sh", "-c", script)["cpu_s"] < 0.6


def test_children_of_a_parent_that_ignores_sigchld_count_without_root(as_a_user):
    report, output = as_a_user(UNWAITED_CHILDREN)
    used = sum(map(float, output.split()))
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        assert "cpu-time-incomplete" in codes(report)
    else:
        assert report["cpu_s"] == pytest.approx(used, rel=0.1)


def test_those_children_count_in_the_share(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    simulator.add(CpuTime(jobwatt.folder / "proc", 4, cpus=8))
    output = jobwatt("run", "--procfs", "proc", sys.executable, "-c", UNWAITED_CHILDREN).stdout
    joules = 100 / 4 * sum(map(float, output.split()))
    assert jobwatt.report()["job_share"]["energy"]["joules"] == pytest.approx(joules, rel=0.1)


def test_pages_that_forks_share_count_once_without_root(as_a_user):
    report, _ = as_a_user(FORKS)
    assert 100 << 20 < report["max_rss_bytes"] < 135 << 20
    assert "memory-incomplete" not in codes(report)


def test_in_a_pid_namespace_with_the_outer_proc_only_the_job_counts(jobwatt):
    write(jobwatt.folder / "forks.py", FORKS)
    command = f"unshare -Urpf jobwatt run -- {sys.executable} forks.py"
    assert jobwatt.shell(command).returncode == 0
    report = jobwatt.report()
    (memory,) = (s for s in report["nodes"][0]["series"] if s["name"] == "process/job/memory")
    assert 100 << 20 < memory["peak"] <= report["max_rss_bytes"] < 135 << 20


def test_an_allocation_whose_steps_cannot_be_seen_says_so(jobwatt):
    batch = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "1", "SLURMD_NODENAME": "n1"}
    assert "steps-unseen" in codes(jobwatt.measure("sleep", "0.1", env=batch))


def test_each_round_has_its_own_unreaped_cpu_time_and_peak(jobwatt):
    # The child is orphaned and still alive when the command ends. The second round uses more.
    script = """
import os, time
first = not os.path.exists("seen")
open("seen", "w")
done, tell = os.pipe()
if not os.fork():
    block = b"x" * ((20 if first else 80) << 20)
    while time.process_time() < (0.2 if first else 0.5): pass
    time.sleep(0.8); del block; os.close(1); os.close(2); os.write(tell, b"."); time.sleep(60)
os.read(done, 1)
"""
    jobwatt("run", "--run-id", "r", "--rounds", "2", sys.executable, "-c", script)
    jobwatt("run", "--run-id", "other", "true")
    metrics = json.loads(jobwatt("compare", "--format", "json", "r", "other").stdout)["metrics"]
    rounds = {metric["name"]: metric["a"] and metric["a"]["rounds"] for metric in metrics}
    assert rounds["cpu-time"] == pytest.approx([0.25, 0.55], abs=0.1)
    assert rounds["memory"][1] - rounds["memory"][0] > 50 << 20
