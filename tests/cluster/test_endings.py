"""However a job ends, it ends as it would without jobwatt, and the run can be read."""

import glob
import re
import shutil
import signal
import time

import pytest
from harness.cluster import MPICH_JOB, OPEN_MPI_JOB, Login, expected_watts, node_watts
from harness.tool import codes, wait_until

WAYS = {"each rank": "srun jobwatt run -- sleep 300", "allocation": "jobwatt run -- srun sleep 300"}


def settled_report(login):
    """A recording on another node passes for alive until it has been silent for a while."""
    wait_until(lambda: login.report()["state"] != "running")
    return login.report()


def job_state(login, job):
    return re.search(r"JobState=(\w+)", login.type(f"scontrol show job {job}"))[1]


@pytest.mark.parametrize("way", WAYS)
def test_scancel(login, way):
    job = login.submit("-N3", WAYS[way])
    login.await_nodes(3)
    seen = time.monotonic()
    time.sleep(2.5)
    ran = time.monotonic() - seen
    login.type(f"scancel {job}")
    login.await_idle()
    assert job_state(login, job) == "CANCELLED"
    report = settled_report(login)
    assert node_watts(report) == expected_watts()
    assert min(node["duration_s"] for node in report["nodes"]) > ran - 1.1
    assert "sampler-died" not in codes(report)
    wait_until(lambda: not login.processes())


@pytest.mark.clusters("cgroup")
def test_the_time_limit(login):
    job = login.submit("-N3 --time=5", WAYS["each rank"])
    login.await_nodes(3, 1)
    login.type(f"scontrol update job={job} EndTime=now+2")
    login.await_idle()
    assert job_state(login, job) == "TIMEOUT"
    report = settled_report(login)
    assert node_watts(report) == expected_watts()
    assert report["duration_s"] > 2


@pytest.mark.parametrize("ending", ["abort", "crash"])
@pytest.mark.parametrize(
    "launch",
    [
        f"srun -K --mpi=pmix WRAP {OPEN_MPI_JOB}",
        f"mpirun --bind-to none WRAP {OPEN_MPI_JOB}",
        f"mpiexec.mpich WRAP {MPICH_JOB}",
    ],
    ids=["srun", "openmpi", "hydra"],
)
@pytest.mark.clusters("cgroup")
def test_a_rank_that_aborts_or_crashes(login, launch, ending):
    plain, wrapped = (launch.replace("WRAP", wrap) for wrap in ("", "jobwatt run --"))
    script = f"{plain} 0 {ending}; echo status $?; {wrapped} 2.5 {ending}; echo status $?"
    without, within = re.findall(r"^status (\d+)", login.batch("-N3 -n3", script), re.M)
    # When Hydra's proxies on other nodes race to end, it says 255 instead, jobwatt or not.
    assert within == without or ("mpich" in launch and "255" in (within, without))
    assert within != "0"
    report = settled_report(login)
    assert node_watts(report) == expected_watts()
    assert min(node["duration_s"] for node in report["nodes"]) > 1.4
    assert report["exit_code"] != 0


def test_hydra_learns_how_a_rank_crashed(jobwatt):
    crash = f"mpiexec.mpich -n 2 {{}} {MPICH_JOB} 0 crash"
    assert jobwatt.shell(crash.format("")).returncode == signal.SIGSEGV
    assert jobwatt.shell(crash.format("jobwatt run --")).returncode == signal.SIGSEGV


@pytest.mark.xdist_group("lost node")
def test_a_lost_node_keeps_what_it_wrote_and_is_marked(start_cluster):
    login = Login(start_cluster("linuxproc", name="one to break"))
    login.submit(
        "-N3 --no-kill", "srun --no-kill jobwatt run -- sh -c 'until [ -e go ]; do sleep 0.1; done'"
    )
    login.await_nodes(3, 1.5)
    # With its first process, every process of the node dies at once.
    login.type(f"kill -KILL $(cut -d' ' -f1 {login.cluster.folder}/n3/pid); touch go")
    report = settled_report(login)
    assert [node["state"] for node in report["nodes"]] == ["finished", "finished", "interrupted"]
    assert report["state"] == "interrupted"
    assert "interrupted on n3" in login("report").stdout
    assert node_watts(report) == expected_watts()


@pytest.mark.clusters("linuxproc")
def test_node_local_folders_can_be_copied_together(login):
    output = login.type("srun -N3 jobwatt run --out /tmp/local -- sleep 1")
    assert "nothing has arrived from 2 of 3 nodes: n2, n3" in output
    for folder in login.cluster.folder.glob("n*/tmp/local"):
        shutil.copytree(folder, login.runs, dirs_exist_ok=True, copy_function=shutil.copy)
    report = login.report()
    assert (report["state"], report["warnings"]) == ("finished", [])
    assert node_watts(report) == expected_watts()


@pytest.mark.clusters("linuxproc")
def test_wall_clocks_that_differ_or_step_change_nothing(login):
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    for host, offset in {"n1": "+0", "n2": "-3h", "n3": "+0"}.items():
        (login.folder / host).write_text(offset)
    fake = f"LD_PRELOAD={library} FAKETIME_TIMESTAMP_FILE=$PWD/$SLURMD_NODENAME"
    fake += " FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1"
    job = 'env -u LD_PRELOAD sh -c "sleep 1; echo +1d >step.$$; mv step.$$ n3; sleep 1"'
    login.type(f"srun -N3 sh -c '{fake} exec jobwatt run -- {job}'")
    report = login.report()
    assert 2 < report["duration_s"] < 60
    assert node_watts(report) == expected_watts()
    assert {(warning["code"], warning["host"]) for warning in report["warnings"]} == {
        ("clock-skew", "n2"),
        ("clock-step", "n3"),
    }
