"""What a release stored opens, whole, in every later one. The fixture is never written again."""

import json

import pytest
from harness.tool import ROOT

FIRST_REPORT = ROOT / "tests/fixtures/format-1/report.json"


def figures(value, path=""):
    """Every number, name and null by its path. Warnings may be reworded, and others added."""
    if isinstance(value, dict):
        inner = {key: item for key, item in value.items() if key != "warnings"}
    elif isinstance(value, list):
        inner = dict(enumerate(value))
    else:
        return {path: value}
    return {
        place: figure
        for key, item in inner.items()
        for place, figure in figures(item, f"{path}/{key}").items()
    }


@pytest.mark.usefixtures("stored")
def test_it_gives_the_figures_that_it_first_gave(jobwatt):
    first = figures(json.loads(FIRST_REPORT.read_text()))
    now = figures(jobwatt.report())
    # Work per joule was first given for the hardware's energy, and is corrected to the job's share.
    for place in first:
        if place.endswith("/per_joule") and first[place]:
            first[place] *= first["/energy/joules"] / first["/job_share/energy/joules"]
    assert {place: now.get(place, "gone") for place in first} == {
        place: pytest.approx(value, rel=1e-6) if isinstance(value, float) else value
        for place, value in first.items()
    }


@pytest.mark.usefixtures("stored")
def test_those_figures_are_what_its_simulated_sensors_drew(jobwatt):
    report = jobwatt.report()
    for node in report["nodes"]:
        watts = {d["name"]: d["energy"]["joules"] / node["duration_s"] for d in node["devices"]}
        assert watts == pytest.approx({"package-0": 100, "dram-0": 10, "nvidia0": 250}, rel=0.03)
    assert {region["name"]: region["calls"] for region in report["regions"]} == {
        "solve": 4,
        "step": 40,
    }
    assert {counter["name"]: counter["total"] for counter in report["counters"]} == {
        "demo:step:flops": 40e9,
        "demo:step:residual": None,
    }


@pytest.mark.parametrize("form", ["csv", "ear", "paraver", "perfetto", "perun-hdf5", "rur", "svg"])
def test_it_can_be_exported(jobwatt, stored, form):
    done = jobwatt("export", stored, "--to", form, "--out", "exported")
    written = [path.stat().st_size for path in jobwatt.folder.glob("exported/*")]
    assert min(written or [len(done.stdout)]) > 0


def test_a_stored_profile_gives_what_its_ranks_timed(jobwatt, profiled):
    """They printed 2.718 s with 1.836 s in MPI, and 2.732 s with 0.065 s."""
    report = jobwatt.report(profiled)
    assert (report["programs"][0]["name"], report["programs"][0]["processes"]) == ("ranks", 2)
    assert report["functions"][0]["name"] == "relax"
    assert report["functions"][0]["own"]["cpu_s"] == pytest.approx(3.549, rel=0.03)
    assert report["efficiency"]["load_balance"] == pytest.approx(3.549 / 2 / 2.667, abs=0.02)
