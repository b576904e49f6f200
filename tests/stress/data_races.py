"""Marked jobs under ThreadSanitizer. `./dev stress` builds the preset `threads`, and runs this."""

import os
import signal
import subprocess

import pytest
from harness.hardware import nvml_environment
from harness.marks import calls, totals
from harness.tool import BINARY, BUILD, wait_until

JOB = BUILD / "bin/racing_job"


@pytest.fixture(autouse=True)
def no_races(jobwatt, simulator, sysfs):
    """A node with fast and slow sensors. Reports go to files, since helpers close their streams."""
    assert b"__tsan_init" in BINARY.read_bytes(), f"{BINARY} is not built with ThreadSanitizer"
    jobwatt.env["TSAN_OPTIONS"] = f"log_path={jobwatt.folder}/race report_thread_leaks=0"
    jobwatt.env.update(nvml_environment(jobwatt.folder / "gpus"))
    assert (BUILD / "stand_ins/libnvidia-ml.so.1").exists()
    simulator.package(sysfs, 100)
    simulator.nvidia(jobwatt.folder / "gpus", 0, 200)
    yield
    wait_until(lambda: not jobwatt.processes())
    reports = "".join(path.read_text() for path in jobwatt.folder.glob("race.*"))
    assert not reports, reports


def start_ranks(jobwatt, count):
    flags = ("--run-id", "races", "--period", "5ms", "--allow-control")
    meter = ("--meter-command", "echo wall 400 W")
    jobs = [jobwatt.start("run", *flags, *meter, JOB, stdin=subprocess.PIPE) for _ in range(count)]
    jobwatt.await_recording()
    return jobs


def await_waves(jobwatt, count):
    wait_until(lambda: len(jobwatt.report()["regions"]) > count, seconds=120, pause=0.5)


def test_ranks_that_mark_in_many_threads(jobwatt):
    jobs = start_ranks(jobwatt, 3)
    await_waves(jobwatt, 40)
    # What "jobwatt control" would write, which a build of the core alone lacks.
    (orders,) = jobwatt.runs.glob("*/control.log")
    with orders.open("a") as file:
        file.write("first park all all\nsecond wake all\n")
    await_waves(jobwatt, len(jobwatt.report()["regions"]) + 20)
    tasks = sum(int(job.communicate()[0]) for job in jobs)
    report = jobwatt.report()
    assert calls(report)["task"] == totals(report)["job:task:done"] == tasks


def test_a_sampler_that_is_replaced(jobwatt):
    jobs = start_ranks(jobwatt, 2)
    await_waves(jobwatt, 10)
    os.kill(jobwatt.processes("jw-sampler")[0], signal.SIGKILL)
    wait_until(lambda: len(jobwatt.recordings()) > 1)
    for job in jobs:
        job.communicate()
        assert job.returncode == 0


def test_a_writer_and_its_reader_in_one_process(jobwatt):
    """ThreadSanitizer does not see what two processes do to the memory that they share."""
    subprocess.run([BUILD / "bin/shm_test"], env=jobwatt.env, check=True)
