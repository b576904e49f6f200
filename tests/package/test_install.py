"""What is already built, installed in each way and used from elsewhere."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.installed import check_installation, check_module
from harness.tool import BUILD, ROOT


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps") or "standalone" in BUILD.name:
        pytest.skip("cpack's packages are made with Debian's tools and libraries")
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True)
    return folder


def install(prefix):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)


def test_a_prefix_that_is_moved(jobwatt):
    install(jobwatt.folder / "old")
    prefix = (jobwatt.folder / "old").rename(jobwatt.folder / "new place")
    check_installation(jobwatt, prefix)
    assert (prefix / "share/man/man1/jobwatt.1").read_text().startswith(".TH")

    (prefix / "libexec/jobwatt/jobwatt-extras").unlink()
    for command in ("export --to csv", "report --format html"):
        result = jobwatt.shell(f"'{prefix}/bin/jobwatt' {command}")
        assert result.returncode == 1
        assert "was left out of this build" in result.stderr


def register_module(jobwatt, python, prefix):
    """As "./dev install" does. Returns its message."""
    done = jobwatt.shell(f"{python} {ROOT}/tools/register_module.py {prefix}")
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_the_python_of_a_prefix_finds_the_module(jobwatt):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", jobwatt.folder / "venv"], check=True
    )
    install(jobwatt.folder / "venv")
    assert register_module(jobwatt, "venv/bin/python", "venv") == ""
    check_module(jobwatt, "venv/bin/python")


def test_a_users_python_finds_the_module_in_their_home(jobwatt):
    python = Path(sys.base_prefix, "bin/python3")
    install(jobwatt.folder / ".local")
    assert register_module(jobwatt, python, ".local") == ""
    check_module(jobwatt, python)
    # A virtual environment does not look there.
    assert "to PYTHONPATH" in register_module(jobwatt, sys.executable, ".local")

    (jobwatt.folder / ".local").rename(jobwatt.folder / "opt")
    assert "opt/lib/jobwatt/python to PYTHONPATH" in register_module(jobwatt, python, "opt")


def test_the_module_file_works_through_a_link(jobwatt):
    install(jobwatt.folder / "opt")
    (file,) = jobwatt.folder.glob("opt/share/modulefiles/jobwatt/*")
    (jobwatt.folder / "modules/jobwatt").mkdir(parents=True)
    (jobwatt.folder / "modules/jobwatt" / file.name).symlink_to(file)
    done = jobwatt.shell(
        f"""set -e; module() {{ eval "$(modulecmd bash "$@")"; }}
        module use modules; module load jobwatt
        command -v jobwatt; pkg-config --modversion jobwatt; {sys.executable} -c 'import jobwatt'
        module unload jobwatt; command -v jobwatt || echo unloaded""",
        env={"PATH": "/usr/bin:/bin"},
    )
    expected = [str(jobwatt.folder / "opt/bin/jobwatt"), file.name, "unloaded"]
    assert done.stdout.split() == expected, done.stderr


@pytest.mark.xdist_group("packages")
def test_the_debian_package(jobwatt, packages):
    (package,) = packages.glob("*.deb")
    assert "libzstd1" in subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", package, jobwatt.folder / "root"], check=True)
    check_installation(jobwatt, jobwatt.folder / "root/usr")
    site = jobwatt.folder / "root/usr/lib/python3/dist-packages"
    code = f"import site; site.addsitedir('{site}'); import jobwatt"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.xdist_group("packages")
def test_the_tarball(jobwatt, packages):
    (tarball,) = packages.glob("*.tar.gz")
    subprocess.run(["tar", "xf", tarball], cwd=jobwatt.folder, check=True)
    check_installation(jobwatt, jobwatt.folder / tarball.name.removesuffix(".tar.gz"))
