"""Builds everything anew, so it runs only when named: ./dev test tests/package/pip_install.py"""

import subprocess
import sys

import pytest
from harness.marks import calls
from harness.tool import ROOT


@pytest.mark.timeout(1200)
def test_pip_gives_the_module_the_command_and_the_library(jobwatt):
    venv = jobwatt.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", ROOT], check=True)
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
