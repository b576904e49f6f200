import json
import shutil
import uuid

import pytest
from harness.account import Account
from harness.codecarbon import KWH, RELEASES, check_import, imported
from harness.marks import own_joules, warning
from harness.tool import ROOT, codes

FILES = ROOT / "tests/fixtures/codecarbon"

# An hour at 100 W of CPU, 300 W of GPU and 20 W of memory, times a PUE of 1.5, at 200 g/kWh.
HOUR = {
    "timestamp": "2024-03-25T11:00:00",
    "project_name": "train",
    "run_id": str(uuid.UUID(int=1 << 100)),
    "duration": 3600,
    "emissions": 0.126,
    "ram_power": 20,
    "cpu_energy": 0.15,
    "gpu_energy": 0.45,
    "ram_energy": 0.03,
    "energy_consumed": 0.63,
    "country_iso_code": "DEU",
    "codecarbon_version": "2.8.4",
    "gpu_count": 2,
    "gpu_model": "2 x NVIDIA A100",
    "tracking_mode": "machine",
    "on_cloud": "N",
    "pue": 1.5,
}
AMOUNTS = ("duration", "emissions", "cpu_energy", "gpu_energy", "ram_energy", "energy_consumed")


def hours(count, **changes):
    return {**HOUR, **{name: count * HOUR[name] for name in AMOUNTS}, **changes}


def other_run(number, **changes):
    return {**HOUR, "run_id": str(uuid.UUID(int=number << 100)), **changes}


def table(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)])


@pytest.fixture
def write(jobwatt):
    def write(text, name="emissions.csv"):
        (jobwatt.folder / name).write_text(text)
        return name

    return write


@pytest.mark.parametrize("release", RELEASES)
def test_files_of_real_releases(jobwatt, release):
    check_import(jobwatt, FILES / release, release)


def test_only_what_gpu_sensors_gave_is_measured(jobwatt, write):
    apple = other_run(2, project_name="apple", gpu_model="Apple M2")
    reports = imported(jobwatt, write(table(HOUR, apple)), env={"TZ": "CET-1"})
    report = reports["train"]
    parts = {name: (part["joules"], part["basis"]) for name, part in report["split"].items()}
    assert parts["cpu"] == (pytest.approx(0.1 * KWH), "estimated")
    assert parts["dram"] == (pytest.approx(0.02 * KWH), "estimated")
    assert parts["gpu"] == (pytest.approx(0.3 * KWH), "measured")
    assert report["energy"]["basis"] == "mixed"
    assert report["started_at"] == "2024-03-25T09:00:00Z"
    assert report["warnings"] == []
    assert reports["apple"]["energy"]["basis"] == "estimated"


def test_no_peak_range_or_power_curve_is_made_up(jobwatt, write):
    report = imported(jobwatt, write(table(HOUR)))["train"]
    assert report["peak_watts"] is None
    assert report["nodes"][0]["estimate"] is None
    assert report["energy"]["high_joules"] is None
    for text in jobwatt("report").stdout, jobwatt("report", "--methods").stdout:
        assert "CodeCarbon" in text
        assert not any(words in text for words in ("CPU load", "CPU utilisation", "W peak"))


def test_the_emissions_stay_whatever_the_configuration_says(jobwatt, write):
    write('country = "FR"\npue = 2\noverhead-watts = 50\n', "jobwatt.toml")
    # Both ran in the same hour, on machines that the file does not name.
    rows = HOUR, other_run(2, project_name="b", emissions=0.5, pue=0.9)
    reports = imported(jobwatt, write(table(*rows)))
    assert reports["train"]["facility"]["co2e_g"] == pytest.approx(126)
    assert reports["b"]["facility"]["co2e_g"] == pytest.approx(500)
    chosen = jobwatt.report("--carbon-intensity", 100, reports["train"]["id"])
    assert chosen["facility"]["co2e_g"] == pytest.approx(63)
    assert chosen["tags"]["emissions_kg"] == "0.126"

    jobwatt("acct", "add", "--database", "account.db")
    total = Account(jobwatt, "account.db").ask()["total"]
    assert total["facility"]["co2e_g"] == pytest.approx(626)
    assert total["energy"]["joules"] == pytest.approx((0.42 + 0.7) * KWH)


def test_a_run_that_has_grown_is_updated_and_keeps_its_tags(jobwatt, write):
    early = write(table(HOUR), "early.csv")
    first = imported(jobwatt, early)["train"]
    jobwatt("tag", "--run", first["id"], "accuracy=0.9")
    jobwatt("acct", "add", "--database", "account.db")
    late = write(table(HOUR, hours(2, timestamp="2024-03-25T12:00:01")))
    for files in [late], [late], [early], [early, late]:
        report = imported(jobwatt, *files)["train"]
        assert report["duration_s"] == pytest.approx(7200)
        assert report["energy"]["joules"] == pytest.approx(0.84 * KWH)
        assert report["tags"]["accuracy"] == "0.9"
    jobwatt("acct", "add", "--database", "account.db")
    total = Account(jobwatt, "account.db").ask()["total"]
    assert total["facility"]["co2e_g"] == pytest.approx(252)


def test_tasks_of_different_power_keep_their_own_energy(jobwatt, write):
    idle = hours(0.001, gpu_energy=0, energy_consumed=0.00018)
    tasks = [{"task_name": name, **row} for name, row in (("#1", idle), ("fit", HOUR))]
    write(table(*tasks), f"emissions_base_{HOUR['run_id']}.csv")
    whole = hours(1.001, duration=3600, gpu_energy=0.45, energy_consumed=0.63018)
    report = imported(jobwatt, write(table(whole)))["train"]
    assert own_joules(report) == pytest.approx({"#1": 432, "fit": 0.42 * KWH})
    assert report["duration_s"] == pytest.approx(3603.6)


def test_thousands_of_tasks_of_uneven_length(jobwatt, write):
    tasks = [
        {"task_name": f"{name}_{uuid.UUID(int=number)}", **hours(count)}
        for number in range(1500)
        for name, count in (("short", 0.0001), ("long", 0.1))
    ]
    write(table(*tasks), f"emissions_base_{HOUR['run_id']}.csv")
    report = imported(jobwatt, write(table(hours(150.15, duration=360))))["train"]
    assert own_joules(report) == pytest.approx({"short": 0.15 * 0.42 * KWH, "long": 63 * KWH})
    assert report["warnings"] == []


def test_a_run_with_tasks_and_only_one_of_its_files(jobwatt):
    source = FILES / "2.8.4"
    (tasks,) = source.glob("emissions_*.csv")
    assert "PUE" in warning(imported(jobwatt, tasks)["tasks"], "imported")

    report = imported(jobwatt, shutil.copy(source / "emissions.csv", jobwatt.folder))["tasks"]
    assert "only the last task" in warning(report, "imported")
    assert report["mean_watts"] == pytest.approx(42.5 + 8.83, rel=0.01)
    assert codes(imported(jobwatt, source)["tasks"]) == set()


def test_versions_mixed_in_one_file(jobwatt, write):
    old = (FILES / "1.2.0/emissions.csv").read_text()
    appended = f"2021-05-01T10:00:00,{uuid.UUID(int=5 << 100)},old,60,0.1,0.002,France,FRA,,N,,\n"
    reports = imported(jobwatt, write(table(HOUR) + appended + old))
    assert {name: report["facility"]["co2e_g"] for name, report in reports.items()} == (
        pytest.approx({"train": 126, "old": 100, 'plain, "q"': 0.005236376})
    )


def test_rows_without_an_id_are_runs_of_their_own(jobwatt, write):
    rows = hours(1, run_id="None"), hours(2, run_id="None", project_name="b")
    assert imported(jobwatt, write(table(*rows))).keys() == {"train", "b"}


def test_a_month_and_an_idle_process_keep_their_energy(jobwatt, write):
    idle = other_run(2, project_name="idle", tracking_mode="process")
    idle.update(cpu_energy=1.5e-6, gpu_energy=0, ram_energy=1.5e-7, energy_consumed=1.65e-6)
    reports = imported(jobwatt, write(table(hours(720), idle)))
    assert reports["train"]["energy"]["joules"] == pytest.approx(720 * 0.42 * KWH)
    assert reports["idle"]["energy"]["joules"] == pytest.approx(3.96)
    assert reports["train"]["warnings"] == reports["idle"]["warnings"] == []


def test_a_file_from_a_spreadsheet(jobwatt, write):
    text = table(HOUR).replace(",", ";").replace(".", ",").replace("2024-03-25T", "25/03/2024 ")
    text = text.replace("energy_consumed", "energy consumed")
    report = imported(jobwatt, write(f"\ufeffOur runs\r\n;;\r\n{text.upper()};;;\n"))["TRAIN"]
    assert report["facility"]["co2e_g"] == pytest.approx(126)
    assert report["energy"]["joules"] == pytest.approx(0.42 * KWH)


@pytest.mark.parametrize(
    ("tail", "reason"),
    [
        (table(other_run(2, cpu_energy=-1)).splitlines()[1], "its cpu_energy is negative"),
        (table(other_run(2, emissions="nan")).splitlines()[1], "its emissions is missing"),
        (table(other_run(2)).splitlines()[1][:-12], "the file ends in the middle of it"),
        (table(other_run(2)).splitlines()[1][:-3], "the file ends in the middle of it"),
    ],
    ids=["negative", "missing", "cut", "cut-before-pue"],
)
def test_a_row_without_figures_is_named_and_the_rest_is_kept(jobwatt, write, tail, reason):
    done = jobwatt("import", write(table(HOUR) + tail))
    assert f"emissions.csv:3: the row is left out, because {reason}" in done.stderr
    assert len(jobwatt.recordings()) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"duration": "long"}, 'duration is "long", which is not a number'),
        ({"duration": 4e7}, "over 366 days"),
        ({"energy_consumed": 2e6}, "over a million"),
        ({"pue": 0}, "not between 0.01 and 100"),
        ({"timestamp": "2024-13-45"}, "no time"),
        ({"timestamp": "3/4/2024 10:00"}, "whether the day or the month"),
        ({"project_name": "a,b"}, "do not fit the header"),
    ],
)
def test_a_wrong_cell_is_named_and_nothing_is_written(jobwatt, write, changes, words):
    done = jobwatt("import", write(table(HOUR, other_run(2, **changes))), status=1)
    assert "emissions.csv:3: " in done.stderr
    assert words in done.stderr
    assert jobwatt.recordings() == []


def test_the_columns_that_a_file_must_have_are_named(jobwatt, write):
    file = write("timestamp,emissions,energy_consumed\n2024-05-01T12:00:00,0.1,0.3\n")
    assert "with timestamp, duration, emissions" in jobwatt("import", file, status=1).stderr


def test_a_file_over_the_limit_is_refused(jobwatt, write):
    with (jobwatt.folder / write(table(HOUR))).open("r+") as file:
        file.truncate(65 << 20)
    assert "64" in jobwatt("import", "emissions.csv", status=1).stderr


def test_compare_tells_codecarbons_estimate_from_ours(jobwatt, write):
    rows = hours(1, gpu_model="Apple M2"), other_run(2, project_name="b", gpu_model="Apple M2")
    rows[1].update(duration=7200)
    a, b = (report["id"] for report in imported(jobwatt, write(table(*rows))).values())
    result = json.loads(jobwatt("compare", "--format", "json", a, b).stdout)
    assert {metric["verdict"] for metric in result["metrics"]} <= {"too-few-rounds", "unavailable"}
    assert "CodeCarbon" in warning(result, "energy-estimated")
    jobwatt("run", "--run-id", "ours", "--", "sleep", 0.3)
    result = json.loads(jobwatt("compare", "--format", "json", a, "ours").stdout)
    assert "by CodeCarbon" in warning(result, "basis-differs")


@pytest.mark.parametrize("export", ["perun-json", "ear"])
def test_an_estimate_stays_one_through_an_export(jobwatt, write, export):
    before = imported(jobwatt, write(table(hours(0.01))))["train"]["energy"]
    jobwatt("export", "--to", export, "--out", "exported")
    jobwatt("import", "--out", "again", "exported")
    after = jobwatt.report("again")["energy"]
    assert after["joules"] == pytest.approx(before["joules"], rel=1e-3)
    assert after["estimated_joules"] == pytest.approx(before["estimated_joules"], rel=1e-3)


def test_a_history_is_not_reported_as_a_cluster(jobwatt, write):
    jobwatt("import", write(table(other_run(1), hours(2, run_id=other_run(2)["run_id"]))))
    report = jobwatt("report", *jobwatt.runs.iterdir()).stdout
    assert report.splitlines()[0].endswith(" on unknown-host")
    assert "balance" not in report
