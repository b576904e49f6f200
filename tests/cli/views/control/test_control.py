import json
import os
import signal
import subprocess
import sys
import time

import pytest
from harness.tool import BUILD, ROOT, codes, wait_until

# Each worker counts its tasks in a file of its own. A worker whose file "busy-N" exists is in a
# long task, and does not poll.
POOL = """
import os, sys, threading, time, jobwatt
def work(core, worker):
    while not os.path.exists("stop"):
        worker.poll()
        with open(f"tasks-{core}", "a") as tasks:
            tasks.write(".")
        time.sleep(0.005)
        while os.path.exists(f"busy-{core}"):
            time.sleep(0.005)
workers = [jobwatt.Worker(core) for core in range(3)]
threads = [threading.Thread(target=work, args=each) for each in enumerate(workers)]
for thread in threads: thread.start()
while not os.path.exists("stop"): time.sleep(0.01)
for worker in workers: worker.unregister()
"""
FORTRAN = """
use jobwatt
type(jobwatt_worker) :: worker
logical :: stops = .false.
worker = jobwatt_worker_register(5)
do while (.not. stops)
  call jobwatt_poll(worker)
  call execute_command_line("sleep 0.02")
  inquire (file="stop", exist=stops)
end do
call jobwatt_worker_unregister(worker)
read *
end
"""
PYTHON = {"PYTHONPATH": str(BUILD / "python")}


class Pool:
    def __init__(self, jobwatt, *flags):
        self.jobwatt = jobwatt
        self.job = jobwatt.start("run", *flags, "--", sys.executable, "-c", POOL, env=PYTHON)
        jobwatt.await_recording()
        wait_until(lambda: (jobwatt.folder / "tasks-2").exists())

    def order(self, *words, **options):
        return self.jobwatt("control", self.jobwatt.runs, *words, **options)

    def states(self, *words):
        return self.order(*words).stdout.strip().partition(": ")[2]

    def tasks(self, core):
        return (self.jobwatt.folder / f"tasks-{core}").stat().st_size

    def await_work(self, core):
        before = self.tasks(core)
        wait_until(lambda: self.tasks(core) > before + 20)

    def end(self):
        (self.jobwatt.folder / "stop").touch()
        summary = self.job.communicate()[1]
        assert self.job.returncode == 0, summary
        return summary


@pytest.fixture
def pool(jobwatt):
    return Pool(jobwatt, "--allow-control")


def test_a_parked_worker_does_no_work_until_it_is_woken(jobwatt, pool):
    assert pool.states("0", "n") == "running 0 1 2"
    assert pool.states("0", "s", "1") == "parked 1"
    done = pool.tasks(1)
    pool.await_work(0)
    assert pool.tasks(1) == done
    assert pool.states("status") == "parked 1, running 0 2"
    assert pool.states("-1", "w", "1") == "running 1"
    pool.await_work(1)

    assert pool.states("park", "all", "all") == "parked 0 1 2"
    assert "steered" in pool.end()
    commands = jobwatt.report()["control"]
    assert [each["command"] for each in commands] == [
        "park rank 0 core 1",
        "wake all ranks core 1",
        "park all ranks all cores",
    ]
    assert 0 < commands[0]["time_s"] < commands[1]["time_s"] < jobwatt.report()["duration_s"]
    assert "is not running" in pool.order("status", status=1).stderr


def test_the_prompt_takes_commands_and_goes_on_after_a_wrong_one(pool):
    with pool.jobwatt.start("control", stdin=subprocess.PIPE) as prompt:
        out, err = prompt.communicate("Park rank 0 cores 0 2\njump\n5 n\nhelp\nwake\nq\n0 s 1\n")
    assert prompt.returncode == 1
    assert "parked 0 2" in out
    assert out.endswith("running 0 1 2\n")
    assert 'makes no sense at "jump"' in err
    assert '"status rank 5" concerns no worker' in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("park 0", "needs a rank and a core"),
        ("0 n 1", "takes only a rank"),
        ("park core 3 rank 0", "rank first"),
        ("0 s 4096", "above 4095"),
        ("0 1", "does not say what to do"),
    ],
)
def test_a_wrong_command_is_refused(jobwatt, words, cause):
    jobwatt("run", "true")
    assert cause in jobwatt("control", *words.split(), status=2).stderr


def test_a_worker_in_a_long_task_is_parking_and_parks_later(jobwatt, pool):
    (jobwatt.folder / "busy-2").touch()
    pool.await_work(0)
    assert pool.states("park", "0", "2") == "parking 2"
    (jobwatt.folder / "busy-2").unlink()
    wait_until(lambda: pool.states("status") == "parked 2, running 0 1")


def test_workers_wake_when_the_sampler_stops_and_a_late_command_is_withdrawn(jobwatt, pool):
    pool.order("park", "0", "0")
    (sampler,) = jobwatt.processes("jw-sampler")
    os.kill(sampler, signal.SIGSTOP)
    late = pool.order("--timeout", "200ms", "park", "0", "1", status=1)
    assert "did not answer in time" in late.stderr
    pool.await_work(0)
    os.kill(sampler, signal.SIGCONT)
    assert pool.states("status") == "running 0 1 2"


def test_control_is_off_unless_it_is_allowed(jobwatt):
    pool = Pool(jobwatt)
    assert "--allow-control" in pool.order("park", "0", "0", status=1).stderr
    (jobwatt.recordings()[0].parent / "control.log").write_text("abc park 0 0\n")
    for _ in range(3):
        pool.await_work(0)


def test_a_file_of_requests_that_others_can_write_is_ignored(jobwatt, pool):
    pool.order("status")
    requests = jobwatt.recordings()[0].parent / "control.log"
    requests.chmod(0o666)
    assert "control.log" in pool.order("status", status=1).stderr
    with requests.open("a") as file:
        file.write("abc park 0 0\n")
    for _ in range(3):
        pool.await_work(0)


def test_a_forked_child_and_a_taken_number_do_no_harm(jobwatt):
    script = """
import os, jobwatt
first, second = jobwatt.Worker(1), jobwatt.Worker(1)
second.poll()
if os.fork() == 0:
    first.poll(); first.unregister(); jobwatt.Worker().poll()
    os._exit(0)
assert os.wait()[1] == 0
"""
    report = jobwatt.measure("--allow-control", sys.executable, "-c", script, env=PYTHON)
    assert "worker-refused" in codes(report)


def test_a_fortran_worker_parks_wakes_and_leaves(jobwatt):
    (jobwatt.folder / "pool.f90").write_text(FORTRAN)
    library = f"-L{BUILD}/lib -Wl,-rpath,{BUILD}/lib -ljobwatt"
    built = jobwatt.shell(f"gfortran {ROOT}/include/jobwatt/jobwatt.f90 pool.f90 {library} -o pool")
    assert built.returncode == 0, built.stderr
    job = jobwatt.start("run", "--allow-control", "./pool", stdin=subprocess.PIPE)

    def await_answer(command, text):
        wait_until(lambda: text in jobwatt("control", command, status=None).stdout)

    await_answer("park 0 5", "parked 5")
    await_answer("wake", "running 5")
    (jobwatt.folder / "stop").touch()
    wait_until(lambda: "concerns no worker" in jobwatt("control", "status", status=None).stderr)
    job.communicate("\n")
    assert job.returncode == 0


@pytest.mark.skipif(not (BUILD / "examples/tiled_gemm").exists(), reason="there is no Open MPI")
def test_parking_moves_the_rate_of_the_mpi_example(jobwatt):
    job = subprocess.Popen(
        "exec mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 jobwatt run --allow-control "
        f"-- {BUILD}/examples/tiled_gemm 600 2",
        shell=True,
        cwd=jobwatt.folder,
        env=jobwatt.env,
    )

    def flops():
        counters = jobwatt.report()["counters"]
        return counters[0]["total"] if counters else 0

    def stands_still():
        before = flops()
        time.sleep(1.2)
        return flops() == before

    jobwatt.await_recording()
    wait_until(lambda: jobwatt("control", "status", status=None).stdout.count("running 0 1") == 2)
    assert jobwatt("control", "1", "s", "0").stdout.startswith("rank 1 on ")
    assert jobwatt("control", "-1", "s", "-1").stdout.count("parked 0 1") == 2
    wait_until(stands_still)
    parked = flops()
    jobwatt("control", "wake", "0")
    wait_until(lambda: flops() > parked)
    lines = jobwatt("series", jobwatt.recordings()[0].parent).stdout.splitlines()
    gauge = next(each for each in map(json.loads, lines) if "parked-workers" in str(each))
    assert max(gauge["values"]) == 4
    job.terminate()
    job.wait()
