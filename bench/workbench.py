"""Where a benchmark runs its programs."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build/bench"
JOBWATT = BUILD / "bin/jobwatt"
PERUN = Path(sys.executable).with_name("perun")

Command = Sequence[object]


class BenchError(Exception):
    """Something could not be measured."""


class Workbench:
    """A scratch folder, and an environment with no setting and no scheduler from outside."""

    def __init__(self, folder: Path, quick: bool, at_end: ExitStack) -> None:
        self.folder = folder
        self.quick = quick
        self.at_end = at_end
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "JOBWATT_SITE_CONFIG": os.devnull,
        }

    def run(self, command: Command) -> str:
        """Returns its standard output."""
        words = [str(word) for word in command]
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise BenchError(f"{shlex.join(words)} ended with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def seconds(self, command: Command) -> float:
        """Until it has ended and nothing holds its output open, as a launcher would wait."""
        started = time.perf_counter()
        self.run(command)
        return time.perf_counter() - started
