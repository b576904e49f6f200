"""Builds from the source with this machine's own libraries."""

import shutil
import subprocess
import sys

import pytest
from harness.installed import build_as_the_checks, build_offline, check_installation, check_module
from harness.marks import calls
from harness.tool import ROOT

pytestmark = pytest.mark.timeout(3000)


@pytest.fixture
def venv(jobwatt):
    subprocess.run([sys.executable, "-m", "venv", jobwatt.folder / "venv"], check=True)
    return jobwatt.folder / "venv"


@pytest.fixture
def source(jobwatt):
    """What is committed, so that nothing else in the checkout can help."""
    subprocess.run(["git", "clone", "--quiet", ROOT, jobwatt.folder / "source"], check=True)
    return jobwatt.folder / "source"


def test_pip_installs_the_module_the_command_and_the_library_from_git(jobwatt, venv, source):
    command = [venv / "bin/pip", "install", f"git+file://{source}"]
    subprocess.run(command, check=True, env=build_as_the_checks(jobwatt.folder))
    shutil.rmtree(source)
    check_installation(jobwatt, venv)
    (package,) = venv.glob("lib/*/site-packages/jobwatt")
    assert (package / "py.typed").exists()
    assert (venv / "bin/jobwatt").read_bytes().startswith(b"\x7fELF")

    check_module(jobwatt, "venv/bin/python")

    examples = ROOT / "examples/markers"
    done = jobwatt.shell(
        f"""set -e; source venv/bin/activate
        cc {examples}/stencil.c $(pkg-config --cflags --libs jobwatt) -o stencil
        jobwatt run -- sh -c './stencil && python {examples}/words.py'""",
        env={"PKG_CONFIG_PATH": str(package / "lib/pkgconfig")},
    )
    assert done.returncode == 0, done.stderr
    assert set(calls(jobwatt.report())) == {"solve", "step", "corpus", "invent", "count"}


def test_the_core_alone_measures_and_says_what_it_lacks(jobwatt, source):
    build_offline(source, jobwatt.folder / "core", "-DJOBWATT_CORE_ONLY=ON")
    sought = (source / "build/release/CMakeCache.txt").read_text().lower()
    assert [name for name in ("cairo", "hdf5", "openssl", "sqlite", "npm") if name in sought] == []
    shutil.rmtree(source)

    program = "core/bin/jobwatt"
    assert "true finished" in jobwatt.shell(f"{program} run --quiet true; {program} report").stdout
    refused = jobwatt.shell(f"{program} serve")
    assert refused.returncode == 1
    assert "was left out of this build" in refused.stderr
