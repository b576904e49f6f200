"""jobwatt's runs in perun's formats, with perun as the judge."""

import csv
import json

import numpy
import pytest
from harness.perun import nearly, read_app, real_perun, table_rows, without_range

PHASES = "jobwatt mark begin =a/b; sleep 0.2; jobwatt mark end =a/b; sleep 0.1"


def joules_in(text):
    number, unit = text.split()
    return float(number) * {"mJ": 1e-3, "J": 1, "kJ": 1e3}[unit]


def exported(jobwatt, *options):
    jobwatt("export", "--to", "perun-hdf5", "--out", "out", *options)
    return read_app(jobwatt.folder / "out/app.hdf5")


def imported_again(jobwatt):
    jobwatt("import", "out", "--out", "again")
    return jobwatt.report("again")


@pytest.mark.usefixtures("rapl")
def test_perun_prints_the_same_totals_and_makes_its_pickle(jobwatt):
    options = ["--name", "app", "--rounds", 2, "--warmup-rounds", 1, "--run-id", "r"]
    report = jobwatt.measure(*options, "--", "sh", "-c", PHASES)
    run = exported(jobwatt)["r"]
    assert (run.metadata["jobwatt.basis"], run.metadata["jobwatt.covers"]) == (
        "measured",
        "cpu,dram",
    )
    real_perun(jobwatt.folder, "export", "out/app.hdf5", "text")
    real_perun(jobwatt.folder, "export", "out/app.hdf5", "pickle")
    assert (jobwatt.folder / "out/app.pkl").stat().st_size > 0

    rows = table_rows((jobwatt.folder / "out/app_r.txt").read_text())
    printed = [joules_in(row["ENERGY"]) for row in rows if row.get("Host") == "All"]
    assert printed == pytest.approx(
        [each["energy"]["joules"] for each in report["rounds"]], rel=1e-3
    )
    assert [float(row["Avg Calls / Rank"]) for row in rows if "Function" in row] == [1, 1]
    seconds = sum(each.regions["=a/b"].value("runtime") for each in run.nodes.values())
    assert seconds == pytest.approx(report["regions"][0]["inclusive"]["duration_s"], abs=1e-3)

    again = imported_again(jobwatt)
    assert again["energy"] == nearly(report["energy"])
    assert (again["exit_code"], again["regions"][0]["name"]) == (0, "=a/b")


@pytest.mark.usefixtures("rapl")
def test_json_csv_and_bench_hold_the_same_energy(jobwatt):
    report = jobwatt.measure("--name", "app", "--run-id", "r", "--", "sh", "-c", PHASES)
    joules = report["energy"]["joules"]
    for form in ("perun-json", "perun-csv", "bench"):
        jobwatt("export", "--to", form, "--out", "out")
    out = jobwatt.folder / "out"

    tree = json.loads((out / "app.json").read_text())
    assert tree["nodes"][0]["r"]["metrics"]["energy"]["sum"] == pytest.approx(joules)
    bench = {entry["name"]: entry for entry in json.loads((out / "app_r.json").read_text())}
    assert bench["app_r - ENERGY"]["value"] == pytest.approx(joules / 1000)
    assert set(bench) > {"app_r - RUNTIME", "=a/b_r - POWER"}
    rows = [row for row in csv.DictReader((out / "app_r.csv").open()) if row["unit"] == "W"]
    assert {row["sensor"] for row in rows} == {"cpu_0_package-0", "ram_0_dram"}
    integral = sum(
        float(row["value"]) * (float(row["timestep"]) - float(before["timestep"]))
        for before, row in zip(rows, rows[1:])
        if row["sensor"] == before["sensor"]
    )
    assert integral == pytest.approx(joules, rel=1e-5)
    assert json.loads((out / "app_r.basis.json").read_text())["energy"] == report["energy"]


@pytest.mark.usefixtures("rapl")
def test_overhead_and_pue_follow_peruns_arithmetic(jobwatt):
    report = jobwatt.measure("--name", "app", "--", "sleep", 0.2)
    factors = ["--pue", 1.5, "--overhead-watts", 10, "--price", 2, "--carbon-intensity", 300]
    run = exported(jobwatt, *factors).only
    on_node = report["energy"]["joules"] + 10 * report["duration_s"]
    assert run["0"].only.value("energy") == pytest.approx(on_node)
    assert run["0"].value("energy") == pytest.approx(1.5 * on_node)
    assert run["0"].value("money") == pytest.approx(1.5 * on_node / 3.6e6 * 2)
    assert run["0"].value("co2") == pytest.approx(1.5 * on_node / 3.6e6 * 300)
    assert run.metadata["jobwatt.basis"] == "mixed"
    assert imported_again(jobwatt)["facility"]["energy"]["joules"] == pytest.approx(
        1.5 * on_node, 1e-4
    )


def test_sensors_under_a_node_meter_add_up_to_the_node(jobwatt, simulator, sysfs):
    simulator.cray(sysfs, energy=900, cpu_energy=200, memory_energy=50, accel0_energy=400)
    report = jobwatt.measure("--name", "app", "--", "sleep", 0.6)
    host = exported(jobwatt).only["0"].only
    meters = {name: each for name, each in host.sensors.items() if "energy" in each.metrics}
    assert len(meters) == 4
    total = sum(numpy.diff(s.raw["timesteps"]) @ s.raw["values"][1:] for s in meters.values())
    assert [total, host.value("energy")] == pytest.approx(
        [report["energy"]["joules"]] * 2, rel=1e-5
    )
    assert meters["other_rest_of_node"].value("energy") == pytest.approx(
        report["split"]["other"]["joules"]
    )
    again = imported_again(jobwatt)
    assert again["energy"] == nearly(without_range(report["energy"]))
    assert again["split"]["gpu"]["joules"] == pytest.approx(
        report["split"]["gpu"]["joules"], rel=1e-4
    )


def test_an_estimate_stays_an_estimate(jobwatt):
    report = jobwatt.measure("--name", "app", "--", "sleep", 0.3)
    warning = jobwatt("export", "--to", "perun-hdf5", "--out", "out").stderr
    assert "estimated" in warning
    run = read_app(jobwatt.folder / "out/app.hdf5").only
    assert run.metadata["jobwatt.basis"] == "estimated"
    assert imported_again(jobwatt)["energy"] == nearly(report["energy"])


def test_a_run_without_energy_has_no_energy_metric(jobwatt):
    jobwatt("run", "--name", "app", "--no-estimate", "--", "sleep", 0.1)
    run = exported(jobwatt).only
    assert "energy" not in run.metrics
    assert run.metadata["jobwatt.basis"] == "unavailable"


def test_an_export_adds_to_the_file_and_replaces_only_itself(jobwatt):
    for name in ("one", "two"):
        jobwatt("run", "--name", "app", "--run-id", name, "--", "true")
    for name in ("one", "two", "one"):
        app = exported(jobwatt, name)
    assert set(app.nodes) == {"one", "two"}
    assert [path.name for path in (jobwatt.folder / "out").iterdir()] == ["app.hdf5"]
