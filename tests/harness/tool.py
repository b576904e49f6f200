"""Runs the built jobwatt as a user would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBWATT_TEST_BUILD", ROOT / "build/check")).resolve()
BINARY = BUILD / "bin/jobwatt"
WARNING_CODES = set((ROOT / "tests/promises/pinned/warning-codes.txt").read_text().split())


def wait_until(condition, seconds=30, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def devices(report, node=0):
    return {device["name"]: device for device in report["nodes"][node]["devices"]}


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


def unwrapped(text):
    """Joins what jobwatt wrapped, since where a line breaks depends on figures and paths.

    tests/cli/views/test_layout.py looks at the lines as they are.
    """
    if not isinstance(text, str):
        return text
    # The sentence that opens a comparison or a tuning.
    text = re.sub(r"\A(\S.*[^.\n]\n)+(?=\S.*\.\n\n)", lambda m: m[0].replace("\n", " "), text)
    lines = []
    for line in text.split("\n"):
        lead = lines and re.match(r"jobwatt: |Next step: |  - |  \S.*?  +", lines[-1])
        if lead and re.fullmatch(rf" {{{lead.end()}}}\S+( \S+)*", line):
            lines[-1] += " " + line.lstrip()
        else:
            lines.append(line)
    return "\n".join(lines)


class Process(subprocess.Popen):
    def communicate(self, *arguments, **options):
        return tuple(map(unwrapped, super().communicate(*arguments, **options)))


class Jobwatt:
    """jobwatt in a folder of its own, with no setting and no scheduler from outside."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = folder / "jobwatt-runs"
        self.env = {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "JOBWATT_SITE_CONFIG": os.devnull,
            # The machine's real sensors would make every expected figure wrong.
            "JOBWATT_SYSFS": str(folder / "sys"),
            "JOBWATT_DEVFS": str(folder / "dev"),
            "JOBWATT_SITE_DIR": str(folder / "run"),
        }

    def command(self, *arguments):
        return [BINARY, *map(str, arguments)]

    def start(self, *arguments, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return Process(
            self.command(*arguments),
            cwd=self.folder,
            env={**self.env, **(env or {})},
            **{"text": True, "start_new_session": True, **pipes, **options},
        )

    def __call__(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate()
        assert status in (None, process.returncode), f"status {process.returncode}: {err}"
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def shell(self, script, env=None):
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        done.stdout, done.stderr = unwrapped(done.stdout), unwrapped(done.stderr)
        return done

    def report(self, *arguments):
        report = json.loads(self("report", "--format", "json", *arguments).stdout)
        assert codes(report) <= WARNING_CODES
        return report

    def measure(self, *arguments, **options):
        self("run", *arguments, **options)
        return self.report()

    def recordings(self):
        return sorted(self.runs.glob("*/*.jwr"))

    def await_recording(self):
        """Until the job has begun and that is on disk."""
        wait_until(lambda: any(path.stat().st_size for path in self.recordings()))
        wait_until(lambda: self.report()["ranks"])

    def processes(self, name=None):
        """The living processes that were started from this folder."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "cwd").readlink() != self.folder:
                    continue
                if name in (None, (entry / "comm").read_text().strip()):
                    found.append(int(entry.name))
        return found

    def kill_everything(self):
        # All are stopped first, so that none can react to another's death.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        if self.processes():
            self.kill_everything()
