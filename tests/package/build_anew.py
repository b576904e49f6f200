"""Each of these builds everything anew, so they run only when this file is named."""

import os
import shutil
import subprocess
import sys

import pytest
from harness.installed import check_installation
from harness.marks import calls
from harness.tool import ROOT

pytestmark = pytest.mark.timeout(3000)
NOBODY = 65534


@pytest.fixture
def venv(jobwatt):
    subprocess.run([sys.executable, "-m", "venv", jobwatt.folder / "venv"], check=True)
    return jobwatt.folder / "venv"


@pytest.fixture
def source(jobwatt):
    """What is committed, so that nothing else in the checkout can help."""
    subprocess.run(["git", "clone", "--quiet", ROOT, jobwatt.folder / "source"], check=True)
    return jobwatt.folder / "source"


def test_pip_installs_from_git(jobwatt, venv, source):
    subprocess.run([venv / "bin/pip", "install", f"git+file://{source}"], check=True)
    shutil.rmtree(source)
    check_installation(jobwatt, venv)


def test_a_wheel_has_the_module_the_command_and_the_library(jobwatt, venv, source):
    wheels = jobwatt.folder / "wheels"
    subprocess.run([venv / "bin/pip", "wheel", "--wheel-dir", wheels, source], check=True)
    shutil.rmtree(source)
    subprocess.run([venv / "bin/pip", "install", "--no-index", *wheels.iterdir()], check=True)
    check_installation(jobwatt, venv)
    (package,) = venv.glob("lib/*/site-packages/jobwatt")
    assert (package / "py.typed").exists()
    assert (venv / "bin/jobwatt").read_bytes().startswith(b"\x7fELF")

    # The environment is not activated, so the module must find its own command.
    code = "import jobwatt\nwith jobwatt.measure(): pass\nprint(jobwatt.load().summary['state'])"
    measured = jobwatt.shell(f'venv/bin/python -c "{code}"', env={"PATH": "/usr/bin:/bin"})
    assert measured.stdout == "finished\n", measured.stderr

    examples = ROOT / "examples/markers"
    done = jobwatt.shell(
        f"""set -e; source venv/bin/activate
        cc {examples}/stencil.c $(pkg-config --cflags --libs jobwatt) -o stencil
        jobwatt run -- sh -c './stencil && python {examples}/words.py'""",
        env={"PKG_CONFIG_PATH": str(package / "lib/pkgconfig")},
    )
    assert done.returncode == 0, done.stderr
    assert set(calls(jobwatt.report())) == {"solve", "step", "corpus", "invent", "count"}


def test_conda_needs_no_root(jobwatt, source):
    prefix = jobwatt.folder / "environment"
    script = f"""set -e
        micromamba create --quiet --yes --prefix {prefix} --file environment.yml
        micromamba run --prefix {prefix} sh -ec '
            cmake --preset conda
            cmake --build build/conda --target install'"""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    if user:
        subprocess.run(["chown", "-R", str(NOBODY), jobwatt.folder], check=True)
        for parent in jobwatt.folder.parents[:-2]:
            parent.chmod(parent.stat().st_mode | 0o011)
    home = {"HOME": str(jobwatt.folder), "MAMBA_ROOT_PREFIX": str(jobwatt.folder / "mamba")}
    subprocess.run(script, shell=True, check=True, cwd=source, env=os.environ | home, **user)
    shutil.rmtree(source)
    check_installation(jobwatt, prefix)


def test_the_core_alone_measures_and_says_what_it_lacks(jobwatt, source):
    for command in (
        "cmake --preset release -DJOBWATT_CORE_ONLY=ON -DCMAKE_INSTALL_PREFIX=../core",
        "cmake --build build/release --target install",
    ):
        subprocess.run(command.split(), check=True, cwd=source)
    sought = (source / "build/release/CMakeCache.txt").read_text().lower()
    assert [name for name in ("cairo", "hdf5", "openssl", "sqlite", "npm") if name in sought] == []
    shutil.rmtree(source)

    program = "core/bin/jobwatt"
    assert "true finished" in jobwatt.shell(f"{program} run --quiet true; {program} report").stdout
    refused = jobwatt.shell(f"{program} serve")
    assert refused.returncode == 1
    assert "was left out of this build" in refused.stderr
