import importlib
import os
import subprocess
from pathlib import Path

import pytest
from harness.tool import BUILD


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where jobwatt is installed, so that programs are built as their users would build them."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def build(prefix):
    """Runs a compiler's command line, with pkg-config at hand, and returns the program."""
    search = str(next(prefix.rglob("jobwatt.pc")).parent)

    def run(name, command):
        environment = {**os.environ, "PKG_CONFIG_PATH": search}
        subprocess.run(f"{command} -o {name}", shell=True, check=True, cwd=prefix, env=environment)
        return prefix / name

    return run


@pytest.fixture(scope="session")
def job(build):
    source = Path(__file__).with_name("job.c")
    return build("job", f"cc -O1 -pthread {source} $(pkg-config --cflags --libs jobwatt)")


@pytest.fixture
def jobwatt_module(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    return importlib.import_module("jobwatt")
