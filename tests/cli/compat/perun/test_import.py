"""Files that perun wrote."""

import json

import h5py
import pytest
from harness.perun import edit_json, nearly

ROUND_JOULES = [1118.133, 1067.650, 1121.117]


def by_name(report):
    return {region["name"]: region for region in report["regions"]}


def messages(report):
    return " ".join(warning["message"] for warning in report["warnings"])


@pytest.mark.parametrize("name", ["job.hdf5", "job.json", "."])
def test_a_run_keeps_its_rounds_regions_and_factors(jobwatt, samples, name):
    jobwatt("import", samples / name)
    assert [run.name for run in jobwatt.runs.iterdir()] == ["perun-job-first"]
    report = jobwatt.report()
    assert [each["energy"]["joules"] for each in report["rounds"]] == pytest.approx(
        ROUND_JOULES, abs=0.01
    )
    assert (report["name"], report["state"], report["warnings"]) == ("job", "finished", [])
    assert (report["energy"]["basis"], report["energy"]["covers"]) == ("measured", ["cpu", "dram"])
    assert report["facility"]["co2e_g"] == pytest.approx(sum(ROUND_JOULES) / 3.6e6 * 230, rel=1e-5)
    regions = by_name(report)
    for region, seconds in {"assemble": 0.8, "solve": 1.3}.items():
        assert regions[region]["calls"] == 6
        assert regions[region]["own"]["duration_s"] == pytest.approx(6 * seconds, rel=0.01)
    marked = sum(region["own"]["energy"]["joules"] for region in regions.values())
    assert marked == pytest.approx(sum(ROUND_JOULES), rel=0.01)


def test_files_are_known_by_content_and_in_any_encoding(jobwatt, samples):
    (samples / "job.hdf5").rename(jobwatt.folder / "a.dat")
    pretty = json.dumps(json.loads((samples / "job.json").read_text()), indent=1)
    (jobwatt.folder / "b.txt").write_text(pretty, encoding="utf-16", newline="\r\n")
    jobwatt("import", "a.dat", "--out", "a")
    jobwatt("import", "b.txt", "--out", "b")
    assert jobwatt.report("a")["energy"] == jobwatt.report("b")["energy"]


def test_json_that_another_tool_rewrote(jobwatt, samples):
    def rewrite(node):
        if "execution_dt" in node["metadata"]:
            node["metadata"]["execution_dt"] = date
        for name in reversed(list(node)):
            node[name] = node.pop(name)

    date = "2026-01-31 09:00:00.5"
    edit_json(samples / "job.json", rewrite)
    jobwatt("import", samples / "job.json", env={"TZ": "CET-1"})
    assert jobwatt.report()["started_at"] == "2026-01-31T08:00:00Z"
    date = "2026-01-31T09:00:00.5+05:00"
    edit_json(samples / "job.json", rewrite)
    assert "is no local time" in jobwatt("import", samples / "job.json", status=1).stderr


def test_several_runs_in_a_file_become_several_runs(jobwatt, samples):
    with h5py.File(samples / "job.hdf5", "r+") as file:
        file["job/nodes"].copy("first", "2026-01-01T10:00:00.5")
    jobwatt("import", samples / "job.hdf5")
    assert len(json.loads(jobwatt("list", "--format", "json").stdout)) == 2


def test_a_run_without_hosts_does_not_hold_up_the_others(jobwatt, samples):
    with h5py.File(samples / "job.hdf5", "r+") as file:
        file["job/nodes"].copy("first", "failed")
        for each in file["job/nodes/failed/nodes"].values():
            del each["nodes/vm"]
    assert 'run "failed" is left out' in jobwatt("import", samples / "job.hdf5").stderr
    assert [run.name for run in jobwatt.runs.iterdir()] == ["perun-job-first"]


def test_regions_of_a_long_run_get_their_energy(jobwatt, samples):
    def slow_down(node):
        if "raw_data" in node:
            node["raw_data"]["timesteps"] = [100 * t for t in node["raw_data"]["timesteps"]]
        for region in (node["regions"] or {}).values():
            region["raw_data"]["0"] = [100 * t for t in region["raw_data"]["0"]]

    edit_json(samples / "job.json", slow_down)
    jobwatt("import", samples / "job.json")
    marked = sum(region["own"]["energy"]["joules"] for region in jobwatt.report()["regions"])
    assert marked == pytest.approx(100 * sum(ROUND_JOULES), rel=0.01)


def test_nested_and_overlapping_calls_keep_their_times(jobwatt, samples):
    def rearrange(node):
        if node["regions"]:
            node["regions"]["assemble"]["raw_data"]["0"] = [1, 2, 2.5, 4]
            node["regions"]["solve"]["raw_data"]["0"] = [0.5, 3, 3.1, 3.2]

    edit_json(samples / "job.json", rearrange)
    jobwatt("import", samples / "job.json")
    regions = by_name(jobwatt.report())
    assert regions["assemble"]["inclusive"]["duration_s"] == pytest.approx(3 * 2.5)
    assert regions["solve"]["inclusive"]["duration_s"] == pytest.approx(3 * 2.6)
    assert regions["solve"]["own"]["duration_s"] == pytest.approx(3 * 1.6)


def test_time_that_perun_did_not_record_is_named(jobwatt, samples):
    def cut_short(node):
        for name, values in node.get("raw_data", {}).items():
            if isinstance(values, list):
                node["raw_data"][name] = values[:-5]

    edit_json(samples / "job.json", cut_short)
    jobwatt("import", samples / "job.json")
    assert "before its regions do" in messages(jobwatt.report())
    assert "its counters gained" in messages(jobwatt.report())


def test_without_energy_sensors_there_is_no_energy(jobwatt, samples):
    def drop_meters(node):
        if node["type"] == 5:
            node["nodes"] = [{k: v for k, v in node["nodes"][0].items() if k.isupper()}]

    edit_json(samples / "job.json", drop_meters)
    jobwatt("import", samples / "job.json")
    report = jobwatt.report()
    assert report["energy"]["basis"] == "unavailable"
    assert "perun read no energy sensor" in messages(report)


def test_a_value_that_is_no_number_is_missing(jobwatt, samples):
    def spoil(node):
        if node["id"] == "cpu_0_package-0":
            node["raw_data"]["values"][10] = float("nan")

    edit_json(samples / "job.json", spoil)
    jobwatt("import", samples / "job.json")
    assert jobwatt.report()["energy"]["missing_s"] == pytest.approx(3 * 0.2, rel=0.1)


def test_names_never_become_paths(jobwatt, samples):
    def rename(node):
        if node["type"] in (1, 2, 4):
            node["id"] = "../../=up"

    edit_json(samples / "job.json", rename)
    deep = jobwatt.folder / "a/b/c/d"
    deep.mkdir(parents=True)
    file = (samples / "job.json").rename(deep / "job.json")
    jobwatt("import", file, "--out", deep / "runs")
    jobwatt("perun", "export", file, "csv")
    jobwatt("export", "--to", "perun-hdf5", "--out", deep / "out", deep / "runs")
    (run,) = (deep / "runs").iterdir()
    folders = {path.parent for path in jobwatt.folder.rglob("*up*")}
    assert folders == {deep, deep / "runs", run, deep / "out"}
    (table,) = deep.glob("*up*.csv")
    assert table.read_text().splitlines()[1].split(",")[2] == "../../=up"


@pytest.mark.parametrize("name", ["job.hdf5", "job.json"])
def test_a_cut_file_is_refused_and_nothing_is_written(jobwatt, samples, name):
    (samples / name).write_bytes((samples / name).read_bytes()[:100_000])
    assert f"cannot read {samples / name}" in jobwatt("import", samples / name, status=1).stderr
    assert not jobwatt.runs.exists()


def test_a_fault_is_named_by_its_place(jobwatt, samples):
    with h5py.File(samples / "job.hdf5", "r+") as file:
        del file["job/nodes/first/nodes/1/nodes/vm/nodes/ram/nodes/ram_0_dram/raw_data/values"]
    refusal = jobwatt("import", samples / "job.hdf5", status=1).stderr
    assert 'job: first: 1: vm: ram: ram_0_dram: "values" is missing' in refusal


def test_perun_export_writes_what_perun_wrote(jobwatt, samples):
    names = {"text": "job_first.txt", "csv": "job_first.csv", "bench": "job_first.json"}
    expected = {name: (samples / name).read_text() for name in [*names.values(), "job.json"]}
    for name in expected:
        (samples / name).unlink()
    for form in [*names, "json"]:
        jobwatt("perun", "export", "-i", "first", samples / "job.hdf5", form)
    written = {name: (samples / name).read_text() for name in expected}
    assert written["job_first.txt"] == expected["job_first.txt"]
    assert written["job_first.csv"] == expected["job_first.csv"]
    assert json.loads(written["job.json"]) == json.loads(expected["job.json"])
    bench = [nearly(entry, 1e-6) for entry in json.loads(expected["job_first.json"])]
    assert json.loads(written["job_first.json"]) == bench


def test_perun_export_refuses_pickles_and_unknown_runs(jobwatt, samples):
    assert "loads none" in jobwatt("perun", "export", "job.pkl", "csv", status=2).stderr
    refusal = jobwatt("perun", "export", "-i", "x", samples / "job.hdf5", "csv", status=1).stderr
    assert 'no run "x"; it has first' in refusal


def test_the_defaults_are_those_of_perun(jobwatt, samples):
    shown = jobwatt("perun", "showconf", "--default", env={"PERUN_PUE": "2"}).stdout
    assert shown == (samples / "default.perun.ini").read_text()
