"""The files of "./dev package", each used by an ordinary user where none of our libraries is."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from harness.bare_root import HOME, USER, User, copy_debian, copy_glibc_alone
from harness.installed import build_offline, check_installation
from harness.marks import calls
from harness.profiles import by_name, compile_program
from harness.server import Server
from harness.tool import ROOT

pytestmark = [
    pytest.mark.timeout(7200),
    pytest.mark.skipif(os.geteuid() != 0, reason="making a bare root needs root"),
]
CONDA = ROOT / "build/conda-forge"


@pytest.fixture(scope="module")
def dist():
    subprocess.run([ROOT / "dev", "package"], check=True)
    (wheel,) = ROOT.glob("build/dist/*.whl")
    (tarball,) = ROOT.glob("build/dist/*-linux-*.tar.gz")
    (source,) = set(ROOT.glob("build/dist/*")) - {wheel, tarball}
    return {"wheel": wheel, "tarball": tarball, "source": source}


@pytest.fixture(scope="module", params=["wheel-on-debian-11", "tarball-on-glibc-2.28"])
def user(request, dist, tmp_path_factory):
    """They have installed jobwatt, and profiled a program."""
    root = tmp_path_factory.mktemp("bare") / "root"
    if request.param.startswith("wheel"):
        copy_debian(root)
        user = User(root)
        user.give(dist["wheel"])
        user.sh("python3 -m pip install --user --no-index ./*.whl")
    else:
        copy_glibc_alone(root)
        user = User(root)
        subprocess.run(["tar", "xf", dist["tarball"], "-C", user.folder], check=True)
        next(user.folder.glob("jobwatt-*")).rename(user.folder / ".local")
    compile_program(user.folder, "turns.c", compiler=CONDA / "bin/gcc")
    user("run", "--name", "turns", "--profile", "--", "./turns", "2")
    yield user
    user.kill_everything()
    shutil.rmtree(root)


@pytest.fixture
def debian_user(tmp_path):
    copy_debian(tmp_path / "root")
    yield User(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


def test_a_run_is_profiled_and_reported(user):
    report = user.report()
    assert report["state"] == "finished"
    assert {"main", "hot", "cool"} <= set(by_name(report["functions"]))
    page = user("report", "--format", "html").stdout
    assert "uPlot" in page
    assert "turns finished" in page


def test_every_format_is_exported(user):
    listed = re.search(r"\n  --to FORMAT\s+(.*?)\n\s+-", user("export", "--help").stdout, re.S)[1]
    formats = set(re.findall(r"[\w-]+", listed))
    assert {"perfetto", "pprof", "perun-hdf5", "png"} <= formats
    for name in formats:
        assert "Fontconfig" not in user("export", "--to", name, "--out", name).stderr
        assert any(file.stat().st_size for file in (user.folder / name).iterdir()), name


def test_pictures_have_text_where_the_machine_has_no_font(user):
    assert not (user.root / "usr/share/fonts").exists()
    user("export", "--to", "svg", "--out", "pictures")
    picture = next((user.folder / "pictures").iterdir()).read_text()
    # Without a font, every letter is the same box.
    assert len(set(re.findall(r'<g id="glyph[^>]*>\s*<path d="([^"]+)"', picture))) > 20


def test_the_account_takes_a_run(user):
    user("acct", "add", "--database", "account.db", "jobwatt-runs")
    assert "turns" in user("acct", "--database", "account.db", "--by", "name").stdout


def test_the_server_shows_the_run(user):
    server = Server(user, "jobwatt-runs").start()
    assert b"uPlot" in b"".join(server.request("GET", path).content for path in ("/", "/live.js"))
    assert "turns" in json.dumps(server.get("runs"))
    server.stop()


def test_top_trusts_the_machines_certificates(user):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", "tls.pem", "-out", "tls.pem"]
    subprocess.run(command, cwd=user.folder, check=True, capture_output=True)
    (user.folder / "tls.pem").chmod(0o644)
    server = Server(user, "jobwatt-runs", "--tls-cert", "tls.pem").start()
    top = ("top", "--once", server.url.replace("http", "https"))
    assert "cannot reach" in user(*top, env=server.env, status=1).stderr

    shutil.rmtree(user.root / "etc/ssl", ignore_errors=True)
    (user.root / "etc/pki/tls/certs").mkdir(parents=True)
    shutil.copy(user.folder / "tls.pem", user.root / "etc/pki/tls/certs/ca-bundle.crt")
    assert "turns" in user(*top, env=server.env).stdout
    server.stop()


def test_top_knows_the_terminal(debian_user, dist):
    debian_user.give(dist["tarball"])
    screen = debian_user.sh("""tar xf ./*.tar.gz; PATH=$(echo "$PWD"/jobwatt-*/bin):$PATH
        jobwatt run --name napping -- sleep 1
        (sleep 5; echo q) | TERM=xterm-256color script -qec 'stty rows 24 cols 99; jobwatt top'""")
    assert "\x1b[?1049h" in screen
    assert "napping" in screen


@pytest.mark.parametrize(
    "install",
    [
        "python3 -m venv env; env/bin/pip install ./*.whl; python=env/bin/python; bin=env/bin",
        "pip install --user ./*.whl; bin=.local/bin",
        "pip install --target 'a b' ./*.whl; export PYTHONPATH='a b'; bin='a b/bin'",
        "tar xf ./*.gz; mv jobwatt-*/ t; export PYTHONPATH=t/lib/jobwatt/python; bin=t/bin",
    ],
    ids=["venv", "user", "target", "tarball"],
)
def test_python_3_9_marks_and_measures(debian_user, dist, install):
    for file in (dist["wheel"], dist["tarball"], ROOT / "examples/markers/words.py"):
        debian_user.give(file)
    lines = debian_user.sh(f"""export PIP_NO_INDEX=1 PIP_QUIET=1 PATH=/usr/bin:/bin
        python=python3; {install}
        head -c 4 "$bin/jobwatt"; echo
        $python -c 'import jobwatt
with jobwatt.measure(): pass
print(jobwatt.load().summary["state"])'
        "$bin/jobwatt" run -- $python words.py >/dev/null
        "$bin/jobwatt" export --to csv >/dev/null
        "$bin/jobwatt" report --format json""").split("\n", 2)
    assert lines[:2] == ["\x7fELF", "finished"]
    assert calls(json.loads(lines[2])) == {"corpus": 1, "invent": 50, "count": 50}


@pytest.mark.parametrize("python", [sys.executable, CONDA / "bin/python"], ids=["ours", "conda's"])
def test_later_pythons_mark_regions(jobwatt, dist, python):
    done = jobwatt.shell(f"""set -e; {python} -m pip install --no-index --target t {dist["wheel"]}
        PYTHONPATH=t t/bin/jobwatt run -- {python} {ROOT}/examples/markers/words.py""")
    assert done.returncode == 0, done.stderr
    assert calls(jobwatt.report()) == {"corpus": 1, "invent": 50, "count": 50}


def files_in(package):
    """Their contents, by their paths under the prefix."""
    if package.suffix == ".whl":
        with zipfile.ZipFile(package) as wheel:
            return {name.split(".data/data/")[-1]: wheel.read(name) for name in wheel.namelist()}
    with tarfile.open(package) as tar:
        files = [each for each in tar if not each.isdir()]
        return {each.name.split("/", 1)[1]: tar.extractfile(each).read() for each in files}


@pytest.mark.parametrize("kind", ["wheel", "tarball"])
def test_contents(dist, kind):
    files = files_in(dist[kind])
    assert {"lib/jobwatt/spank_jobwatt.so", "libexec/jobwatt/site-prolog"} <= set(files)
    assert [name for name, content in files.items() if bytes(CONDA) in content] == []

    licensed = {name.split("/")[3] for name in files if name.startswith("share/jobwatt/licenses/")}
    assert {"cairo", "eigen", "elfutils", "libstdcxx", "openssl", "uplot", "zstd"} <= licensed
    bundled = {name.rpartition("/")[2] for name in files if name.startswith("libexec/jobwatt/lib/")}
    for record in CONDA.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] in licensed or package["license"] == "blessing":
            bundled -= {name.removeprefix("lib/") for name in package["files"]}
    assert bundled <= {""}


def test_the_wheel_is_small_and_for_every_python(dist):
    assert "-cp39-abi3-manylinux_2_28_" in dist["wheel"].name
    assert dist["wheel"].stat().st_size < 30e6


def test_the_source_archive_builds_offline_without_npm(jobwatt, dist):
    subprocess.run(["tar", "xf", dist["source"], "-C", jobwatt.folder], check=True)
    (source,) = jobwatt.folder.glob("jobwatt-*")
    build_offline(source, jobwatt.folder / "prefix", "-DJOBWATT_NPM=OFF")
    shutil.rmtree(source)
    check_installation(jobwatt, jobwatt.folder / "prefix")


def test_a_user_with_no_compiler_and_no_conda_measures_installs_and_tests(debian_user, dist):
    user = debian_user
    user.connect()
    # At the path of this checkout, so that ccache has the objects of "./dev package".
    source = user.root / ROOT.relative_to("/")
    subprocess.run(["git", "clone", "--quiet", ROOT, source], check=True)
    shutil.copytree(ROOT / "build/ccache", source / "build/ccache")
    subprocess.run(["chown", "-R", f"{USER}:{USER}", source], check=True)
    for folder in ROOT.parents:
        (user.root / folder.relative_to("/")).chmod(0o755)

    assert "heat finished" in user.sh(f"{ROOT}/dev demo")
    assert " passed" in user.sh(f"{ROOT}/dev test")
    user.sh(f"{ROOT}/dev install .local")
    shutil.rmtree(source)
    module = user.sh("python3 -c 'import jobwatt; print(jobwatt.__file__)'")
    assert module.startswith(f"{HOME}/.local/lib/")
    user("run", "--name", "installed", "true")
    assert "installed finished" in user("report", "--format", "html").stdout
