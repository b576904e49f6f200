"""A job names things in any encoding, and every export is UTF-8."""

import h5py
import pytest
from harness.tool import Jobwatt

REGIONS = ["L\ufffdser", "caf\ufffd", "Größe"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tool = Jobwatt(tmp_path_factory.mktemp("latin-1"))
    marks = r"""for name in $'L\xf6ser' $'caf\xe9' Größe; do
        jobwatt mark begin $name; sleep 0.1; jobwatt mark end $name; done"""
    tool("run", "--run-id", "r", "--name", "M\udcfcller", "bash", "-c", marks, errors="replace")
    return tool.runs / "r"


@pytest.mark.parametrize(
    "form", ["csv", "paraver", "perun-json", "perun-csv", "bench", "ear", "svg"]
)
def test_every_file_is_utf_8(jobwatt, run, form):
    files = jobwatt("export", run, "--to", form).stdout.splitlines()
    assert files
    text = "".join((jobwatt.folder / name).read_text(encoding="utf-8") for name in files)
    if form in ("csv", "paraver"):
        assert [name for name in REGIONS if name in text] == REGIONS


@pytest.mark.parametrize("layout", ["text", "markdown", "html"])
def test_reports_have_the_same_names(jobwatt, run, layout):
    text = jobwatt("report", run, "--format", layout, encoding="utf-8").stdout
    assert [name for name in REGIONS if name in text] == REGIONS


def test_so_do_the_binary_formats(jobwatt, run):
    jobwatt("export", run, "--to", "perfetto")
    trace = (jobwatt.folder / "r.pftrace").read_bytes()
    assert [name for name in REGIONS if name.encode() in trace] == REGIONS
    (path,) = jobwatt("export", run, "--to", "perun-hdf5").stdout.splitlines()
    with h5py.File(jobwatt.folder / path) as file:
        (app,) = file.values()
        assert {each.attrs["id"] for each in app["nodes/r/nodes/0/regions"].values()} == {*REGIONS}
