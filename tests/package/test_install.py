"""What is already built, installed in each way and used from elsewhere."""

import subprocess

import pytest
from harness.installed import check_installation
from harness.tool import BUILD


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True)
    return folder


def test_a_prefix_that_is_moved(jobwatt):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", jobwatt.folder / "old"], check=True)
    prefix = (jobwatt.folder / "old").rename(jobwatt.folder / "new place")
    check_installation(jobwatt, prefix)
    assert (prefix / "share/man/man1/jobwatt.1").read_text().startswith(".TH")

    (prefix / "libexec/jobwatt/jobwatt-extras").unlink()
    for command in ("export --to csv", "report --format html"):
        result = jobwatt.shell(f"'{prefix}/bin/jobwatt' {command}")
        assert result.returncode == 1
        assert "was left out of this build" in result.stderr


@pytest.mark.xdist_group("packages")
def test_the_debian_package(jobwatt, packages):
    (package,) = packages.glob("*.deb")
    assert "libzstd1" in subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", package, jobwatt.folder / "root"], check=True)
    check_installation(jobwatt, jobwatt.folder / "root/usr")


@pytest.mark.xdist_group("packages")
def test_the_tarball(jobwatt, packages):
    (tarball,) = packages.glob("*.tar.gz")
    subprocess.run(["tar", "xf", tarball], cwd=jobwatt.folder, check=True)
    check_installation(jobwatt, jobwatt.folder / tarball.name.removesuffix(".tar.gz"))
