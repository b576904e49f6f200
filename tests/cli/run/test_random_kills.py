"""SIGKILL is a normal ending, whoever gets it and whenever. `./dev stress` tries 1,000."""

import contextlib
import itertools
import json
import os
import random
import select
import shutil
import signal
import subprocess
import time

import pytest
from harness.tool import codes, wait_until

pytestmark = pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="this Python has no pidfd")

CASES = list(
    itertools.product(
        ["wrapper", "sampler", "group", "everything"], ["start-up", "running", "shutdown"]
    )
)
KILLS = int(os.environ.get("JOBWATT_TEST_KILLS", len(CASES)))
# A little more than each phase takes; "running" spans the writing of a frame.
LONGEST_DELAY_S = {"start-up": 0.02, "running": 1.0, "shutdown": 0.01}


def kill_sampler(handle):
    """False if it had ended by itself."""
    was_alive = not select.select([handle], [], [], 0)[0]
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(handle, signal.SIGKILL)
    os.close(handle)
    return was_alive


def run_and_kill(jobwatt, victim, phase, delay_s):
    """The wrapper's messages, or None if the kill came too late."""
    command = ("run", "--period", "10ms", "--", "sh", "-c", "echo; read line; exit 3")
    job = jobwatt.start(*command, stdin=subprocess.PIPE)
    if phase != "start-up":
        job.stdout.readline()
        wait_until(lambda: any(path.stat().st_size for path in jobwatt.recordings()))
    sampler = None
    if victim == "sampler" or (victim == "everything" and phase != "start-up"):
        sampler = os.pidfd_open(wait_until(lambda: jobwatt.processes("jw-sampler"), pause=0)[0])
    if phase == "shutdown":
        print(file=job.stdin, flush=True)
    time.sleep(delay_s)

    if victim != "sampler":
        (os.kill if victim == "wrapper" else os.killpg)(job.pid, signal.SIGKILL)
    hit_sampler = sampler is not None and kill_sampler(sampler)
    if victim == "everything":
        jobwatt.kill_everything()
    messages = job.communicate()[1]
    wait_until(lambda: not jobwatt.processes())
    if victim == "sampler":
        assert job.returncode == 3
        return messages if hit_sampler else None
    return messages if job.returncode == -signal.SIGKILL else None


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_leaves_a_readable_run(jobwatt, simulator, sysfs, seed):
    victim, phase = CASES[seed % len(CASES)]
    delay_s = LONGEST_DELAY_S[phase] * random.Random(seed).random() ** 2
    package = simulator.package(sysfs, 100)
    while (messages := run_and_kill(jobwatt, victim, phase, delay_s)) is None:
        shutil.rmtree(jobwatt.runs)
        delay_s /= 2

    if phase == "start-up" and victim != "sampler" and not any(jobwatt.runs.glob("*")):
        return
    (run,) = json.loads(jobwatt("list", "--format", "json").stdout)
    report = jobwatt.report(run["folder"])
    assert "recording-damaged" not in codes(report)
    assert (report["energy"]["joules"] or 0) <= package.totals[-1]
    # A sampler is replaced, unless the job is over before its death is known.
    was_replaced = victim == "sampler" and "the sampler died as the job ended" not in messages
    assert report["nodes"] or (phase == "start-up" and not was_replaced)
    ending = (report["state"], report["exit_code"])
    if victim == "sampler":
        assert ending == ("finished", 3) or not was_replaced
    else:
        assert ending == ("interrupted", None) or (phase, ending) == ("shutdown", ("finished", 3))
