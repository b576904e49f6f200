"""Each release of perun writes its own files on simulated counters, and jobwatt imports them."""

import shutil
from types import SimpleNamespace

import h5py
import pytest
from harness.hardware import INTEL_RANGE_UJ, Simulator
from harness.marks import calls, regions, warning
from harness.perun import edit_json, nearly, read_app
from harness.perun_releases import RELEASES, monitor
from harness.tool import codes

WATTS = {"cpu": 100, "dram": 20, "gpu": 50}
SCRIPT = """
import time
import perun

@perun.monitor()
def solve():
    time.sleep(0.5)

time.sleep(0.2)
solve()
solve()
time.sleep(0.2)
"""
SETTINGS = """
[post-processing]
{overhead}
pue = 1.5
emissions_factor = 400
price_factor = {price}
[monitor]
sampling_rate = 0.1
sampling_period = 0.1
[output]
format = json
[benchmarking]
rounds = 2
"""


def only_for(*releases):
    cases = [
        pytest.param(each, marks=pytest.mark.xdist_group(f"perun-{each}")) for each in releases
    ]
    return pytest.mark.parametrize("written", cases, indirect=True)


@pytest.fixture(scope="session")
def results_of(tmp_path_factory):
    """Gives the folder of a release's files, which it writes once."""
    folders = {}

    def measure(release):
        folder = tmp_path_factory.mktemp(f"perun-{release}")
        simulator = Simulator()
        simulator.package(folder / "sys", WATTS["cpu"])
        simulator.rapl(folder / "sys", "intel-rapl:0/intel-rapl:0:0", "dram", WATTS["dram"])
        price = "25" if release == "0.4.0" else "0.25"  # it was in cents
        overhead = "" if release == "0.4.0" else "power_overhead = 30"  # it had no such setting
        try:
            return monitor(release, folder, SCRIPT, SETTINGS.format(price=price, overhead=overhead))
        finally:
            simulator.close()

    return lambda release: folders.get(release) or folders.setdefault(release, measure(release))


@pytest.fixture
def written(request, results_of, jobwatt):
    folder = shutil.copytree(results_of(request.param), jobwatt.folder / "perun_results")
    return SimpleNamespace(
        release=request.param, hdf5=folder / "app.hdf5", json=folder / "app.json"
    )


def first_host(file):
    (run,) = file["app/nodes"].values()
    (host,) = run["nodes/0/nodes"].values()
    return host


def package_counts(file):
    return first_host(file)["nodes/cpu/nodes/cpu_0_package-0/raw_data/values"]


@only_for(*RELEASES)
@pytest.mark.parametrize("form", ["hdf5", "json"])
def test_a_run_keeps_its_energy_regions_and_factors(jobwatt, written, form):
    jobwatt("import", getattr(written, form))
    report = jobwatt.report()
    hosts = [each.only for each in read_app(written.hdf5).only.nodes.values()]
    for part, watts in WATTS.items():
        joules = report["split"][part]["joules"]
        assert joules == pytest.approx(
            sum(each.value(f"{part}_energy") for each in hosts), rel=1e-4
        )
        assert joules == pytest.approx(watts * report["duration_s"], rel=0.05)
    assert (report["energy"]["basis"], len(report["rounds"])) == ("measured", 2)
    assert "total-differs" not in codes(report)

    assert calls(report) == {"solve": 4}
    assert regions(report)["solve"]["own"]["mean_watts"] == pytest.approx(170, rel=0.05)

    overhead = 0 if written.release == "0.4.0" else 30 * report["duration_s"]
    kwh = (report["energy"]["joules"] + overhead) * 1.5 / 3.6e6
    facility = report["facility"]
    assert (facility["pue"], facility["co2e_g"]) == pytest.approx((1.5, 400 * kwh))
    assert facility["cost"] == pytest.approx(0.25 * kwh)


@only_for(*RELEASES)
def test_a_total_that_the_readings_do_not_give_is_named(jobwatt, written):
    with h5py.File(written.hdf5, "r+") as file:
        del first_host(file)["nodes/ram/nodes/ram_0_dram"]
    assert "states a total of" in jobwatt("import", written.hdf5).stderr
    assert "but the imported run has" in warning(jobwatt.report(), "total-differs")


@only_for("0.5.0")
def test_a_counter_that_wraps_loses_nothing(jobwatt, written):
    jobwatt("import", written.hdf5, "--out", "plain")
    with h5py.File(written.hdf5, "r+") as file:
        counts = package_counts(file)
        counts[:] = (counts[:] + (INTEL_RANGE_UJ - counts[len(counts) // 2])) % INTEL_RANGE_UJ
        assert counts[0] > counts[-1]
    jobwatt("import", written.hdf5)
    assert jobwatt.report()["energy"] == nearly(jobwatt.report("plain")["energy"], rel=1e-6)


@only_for("0.5.0")
def test_a_counter_that_starts_anew_is_no_wrap(jobwatt, written):
    with h5py.File(written.hdf5, "r+") as file:
        counts = package_counts(file)
        counts[5:] = counts[5:] - counts[5]
    jobwatt("import", written.hdf5)
    report = jobwatt.report()
    assert report["energy"]["missing_s"] > 0
    assert report["mean_watts"] < 1.05 * sum(WATTS.values())


@only_for("0.5.0")
def test_every_host_keeps_its_list_of_ranks(jobwatt, written):
    with h5py.File(written.hdf5, "r+") as file:
        host = first_host(file)
        host.attrs["mpi_ranks"] = [0, 1]
        host.parent.copy(host, "zz")
        host.parent["zz"].attrs["mpi_ranks"] = [2, 3]
    jobwatt("import", written.hdf5)
    on_second = [rank["rank"] for rank in jobwatt.report()["ranks"] if rank["host"] == "zz"]
    assert on_second == [2, 3]


@only_for("0.5.0")
def test_memory_that_was_stored_as_a_part_becomes_bytes(jobwatt, written):
    jobwatt("import", written.hdf5)
    jobwatt("export", "--to", "perun-hdf5", "--out", "again")
    before, after = (
        read_app(path).only["0"].only.sensors["RAM_USAGE"]
        for path in (written.hdf5, jobwatt.folder / "again/app.hdf5")
    )
    used = before.raw["values"].mean() * int(before.metadata["total"])
    assert after.raw["values"].mean() == pytest.approx(used, rel=0.05)


@only_for("0.5.0")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda raw: raw.pop("v_md"), 'cpu_0_package-0: "v_md" is missing'),
        (lambda raw: raw.update(values=["x"]), '"x" stands where a number belongs'),
    ],
)
def test_a_fault_in_json_is_told_in_plain_words(jobwatt, written, change, message):
    edit_json(written.json, lambda node: node["id"].endswith("-0") and change(node["raw_data"]))
    assert message in jobwatt("import", written.json, status=1).stderr


@only_for("0.4.0", "0.7.0")
def test_perun_export_reads_old_files(jobwatt, written):
    for form in ("text", "csv", "bench"):
        jobwatt("perun", "export", written.hdf5, form)
    (text,) = written.hdf5.parent.glob("*.txt")
    assert "solve" in text.read_text()
