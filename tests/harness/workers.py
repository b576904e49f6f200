"""A program whose worker processes burn CPU time and mark, and the check of what it measured."""

import json
import subprocess

import pytest

from harness.marks import calls, totals
from harness.tool import codes

PROGRAM = """
import json, multiprocessing, sys, time
import jobwatt

done = jobwatt.Counter("pool:task:done", "int64")

@jobwatt.region
def task(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    done.add()

def measured(work):
    with jobwatt.measure() as m:
        work()
    print(json.dumps(m.summary), flush=True)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
"""


def summaries(jobwatt, python, main, method, *wrapper):
    """Of each call of `measured` in `main`."""
    (jobwatt.folder / "app.py").write_text(PROGRAM + main)
    done = subprocess.run(
        [*wrapper, python, "-W", "error::RuntimeWarning", "app.py", method],
        cwd=jobwatt.folder,
        env=jobwatt.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def check(summary, tasks, seconds, start_up_s=0.0):
    """It has that many tasks of so many CPU seconds each, and no others."""
    assert (calls(summary), totals(summary)) == ({"task": tasks}, {"pool:task:done": tasks})
    assert not [code for code in codes(summary) if code.startswith("marker")]
    margin = 0.08 + start_up_s / 2
    assert summary["cpu_s"] == pytest.approx(tasks * seconds + start_up_s / 2, abs=margin)
    assert tasks * seconds * 0.95 < summary["regions"][0]["own"]["duration_s"]
    assert summary["regions"][0]["own"]["duration_s"] < 2 * summary["duration_s"]
