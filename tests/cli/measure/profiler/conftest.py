import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.tool import BUILD, Jobwatt

NOBODY = 65534


class OrdinaryUser(Jobwatt):
    """Root may lock any memory and open any event, so what works for root proves little."""

    def __init__(self, folder, prefix):
        super().__init__(folder)
        self.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
        self.options = {"executable": prefix / "bin/jobwatt"}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def start(self, *arguments, **options):
        return super().start(*arguments, **{**self.options, **options})


@pytest.fixture(scope="package")
def public_prefix():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        install = ["cmake", "--install", BUILD, "--prefix", folder]
        subprocess.run(install, check=True, capture_output=True)
        yield Path(folder)


@pytest.fixture
def jobwatt(public_prefix):
    tool = OrdinaryUser(Path(tempfile.mkdtemp(dir="/tmp")), public_prefix)
    yield tool
    tool.kill_everything()
    shutil.rmtree(tool.folder)
