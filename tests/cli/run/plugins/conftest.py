import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.plugins import RurConf
from harness.tool import BINARY, BUILD, Jobwatt

NOBODY = 65534


@pytest.fixture
def conf(jobwatt):
    """A rur.conf that `jobwatt` now reads."""
    made = RurConf(jobwatt.folder)
    jobwatt.env["JOBWATT_RUR_CONF"] = str(made.path)
    jobwatt.env["PATH"] = f"{BINARY.parent}:/usr/bin:/bin"
    return made


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def unprivileged(as_root):
    """A copy of jobwatt in a folder of an ordinary user, who runs it."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    (folder / "bin").mkdir()
    shutil.copy(BINARY, folder / "bin")
    shutil.copytree(BUILD / "share", folder / "share")
    os.chown(folder, NOBODY, NOBODY)
    tool = Jobwatt(folder)
    tool.env["PATH"] = "/usr/bin:/bin"

    def run(*arguments, **options):
        as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        return tool(*arguments, executable=folder / "bin/jobwatt", **as_user, **options)

    tool.run = run
    yield tool
    tool.kill_everything()
    shutil.rmtree(folder)
