"""perun's regions belong to a stay that never begins, which a new sampler must learn of too."""

import os
import signal
import subprocess

import pytest
from harness.marks import calls
from harness.tool import wait_until

MARKS_ON_REQUEST = """
    import perun

    @perun.monitor()
    def step():
        pass

    print(flush=True)
    input()
    step()
"""


@pytest.mark.usefixtures("rapl")
def test_regions_are_heard_after_the_sampler_is_replaced(jobwatt, script):
    command = ("perun", "monitor", script(MARKS_ON_REQUEST))
    with jobwatt.start(*command, stdin=subprocess.PIPE) as job:
        job.stdout.readline()
        jobwatt.await_recording()
        os.kill(*jobwatt.processes("jw-sampler"), signal.SIGKILL)
        wait_until(lambda: sum(path.stat().st_size > 0 for path in jobwatt.recordings()) == 2)
        wait_until(lambda: jobwatt.report()["duration_s"] > 2)
        job.communicate("\n")
    assert calls(jobwatt.report()) == {"step": 1}
