import sys
import textwrap
import uuid
from pathlib import Path

import pytest
from harness.tool import BUILD, ROOT

PRELUDE = """
import os, sys
from harness.parsec import Writer, own_segment
from harness.peek import await_value
"""


@pytest.fixture
def program(jobwatt):
    """Makes the command that runs some Python."""
    jobwatt.env["PYTHONPATH"] = f"{ROOT / 'tests'}:{BUILD / 'python'}"
    return lambda code: [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]


@pytest.fixture
def segment():
    """A name in /dev/shm that is this test's own, as are those that start with it."""
    path = Path("/dev/shm", f"jobwatt-test-{uuid.uuid4().hex}")
    yield path
    for each in path.parent.glob(path.name + "*"):
        each.unlink()
