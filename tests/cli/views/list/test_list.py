"""The table of runs."""

import csv
import io
import json
import sys

import pytest
from harness.sweep import import_runs
from harness.tool import BUILD

SWEEP = [
    (10, 100, {"size": 128, "solver": "cg", "accuracy": 0.9}),
    (10, 120, {"size": 128, "solver": "cg", "accuracy": 0.92}),
    (10, 110, {"size": 128, "solver": "cg", "accuracy": -1}),
    (30, 10, {"size": 64, "solver": "lu"}),
    (5, 400, {"solver": "lu", "accuracy": "nan"}),
]


@pytest.fixture
def ids(jobwatt):
    return import_runs(jobwatt, SWEEP)


def table(jobwatt, *arguments):
    return list(csv.DictReader(io.StringIO(jobwatt("list", "--format", "csv", *arguments).stdout)))


def test_csv_has_each_tag_under_its_name_and_the_figures_of_the_report(jobwatt, ids):
    rows = table(jobwatt, "--country", "FR")
    assert [row["id"] for row in rows] == ids
    assert [row["size"] for row in rows] == ["128", "128", "128", "64", ""]
    assert rows[2]["accuracy"] == "-1"
    assert [float(row["job_share_joules"]) for row in rows] == pytest.approx(
        [1000, 1200, 1100, 300, 2000]
    )
    report = jobwatt.report(ids[0], "--country", "FR")
    assert float(rows[0]["co2e_g"]) == report["facility"]["co2e_g"]
    assert float(rows[0]["duration_s"]) == report["duration_s"]
    first = json.loads(jobwatt("list", "--format", "json").stdout)[0]
    assert (first["tags"], first["job_share"]) == (report["tags"], report["job_share"])


def test_where_sort_and_columns(jobwatt, ids):
    def chosen(*arguments):
        return [ids.index(row["id"]) for row in table(jobwatt, *arguments)]

    assert chosen("--where", "size=64") == [3]
    assert chosen("--where", "size=64", "--where", "size=") == [3, 4]
    assert chosen("--where", "solver!=lu", "--where", "accuracy >= 0.9") == [0, 1]
    assert chosen("--where", "size<100") == [3]
    assert chosen("--where", "time=10", "--where", "share>1050") == [1, 2]
    assert chosen("--where", "size==64.0", "--where", "started<=2023-11-14") == [3]
    assert chosen("--where", "started=2023-11", "--where", "succeeded=True", "--job", 5) == [4]
    assert "none of 5 runs matches; size has 64" in jobwatt("list", "--where", "size=1,2").stderr
    assert chosen("--sort", "size,-share") == [3, 1, 2, 0, 4]
    assert chosen("--sort", "-size") == [0, 1, 2, 3, 4]
    assert list(table(jobwatt, "--columns", "size,time,energy")[0]) == [
        "size",
        "duration_s",
        "job_share_joules",
    ]
    text = jobwatt("list", "--columns", "solver,share", "--where", "size=64").stdout
    assert text.splitlines() == ["solver  job's share", "lu            300 J"]

    for flag, value, words in [
        ("--where", "sise=1", 'did you mean "size"'),
        ("--where", "size", "a comparison such as"),
        ("--where", "size=>1", "a comparison such as"),
        ("--where", "time<1min", "without a unit"),
        ("--sort", "shar", 'did you mean "share"'),
    ]:
        assert words in jobwatt("list", flag, value, status=2).stderr


@pytest.mark.usefixtures("ids")
def test_means_have_students_interval_and_leave_out_failed_runs(jobwatt):
    jobwatt("run", "--tag", "size=128", "--", "false", status=1)
    small, large, untagged = table(jobwatt, "--by", "size")
    assert [row["size"] for row in (small, large, untagged)] == ["64", "128", ""]
    assert (large["runs"], large["left_out"], small["job_share_joules_low"]) == ("3", "1", "")
    bounds = [float(large[f"job_share_joules{end}"]) for end in ("_low", "", "_high")]
    assert bounds == pytest.approx([851.6, 1100, 1348.4], abs=0.1)
    text = jobwatt("list", "--by", "size", "--sort", "-share").stdout
    assert "3 of 4" in text.splitlines()[2]
    assert "1.10 kJ ± 248 J" in text
    group = json.loads(jobwatt("list", "--by", "size", "--format", "json").stdout)[1]
    assert (group["by"], group["means"]["duration_s"]["mean"]) == ({"size": "128"}, 10)
    assert group["job_share"]["mean_energy_high"]["joules"] == pytest.approx(bounds[2])
    accuracy = table(jobwatt, "--by", "solver", "--columns", "accuracy")[0]["accuracy"]
    assert float(accuracy) == pytest.approx(0.82 / 3)
    assert "no mean" in jobwatt("list", "--by", "size", "--columns", "solver", status=2).stderr


@pytest.mark.usefixtures("idle_node")
def test_counters_are_columns_and_rounds_are_samples(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    program = "from jobwatt import Counter as C; C('a:b:items').add(50); C('a:b:loss').set(0.25)"
    env = {"PYTHONPATH": str(BUILD / "python")}
    jobwatt("run", "--rounds", 2, "--tag", "n=1", "--", sys.executable, "-c", program, env=env)
    (row,) = table(jobwatt)
    assert (float(row["counter:a:b:items"]), row["counter:a:b:loss"]) == (100, "0.25")
    assert float(row["counter:a:b:items:per_joule"]) == jobwatt.report()["counters"][0]["per_joule"]
    assert {"rounds", "a:b:items", "CO2e"} <= set(jobwatt("list").stdout.split())
    (mean,) = table(jobwatt, "--by", "n")
    assert float(mean["counter:a:b:items"]) == 50
    assert float(mean["job_share_joules"]) == pytest.approx(float(row["job_share_joules"]) / 2)
    assert float(mean["job_share_joules_low"]) < float(mean["job_share_joules"])


def test_a_tag_stays_text_in_every_format(jobwatt):
    tags = {"name": "=1+1", "@x": 'a,"b"|_c_', "tex": r"[50% \input{x} & $~", "version": "1.10"}
    import_runs(jobwatt, [(10, 100, tags), (10, 100, {"version": "1.1"})])
    row = table(jobwatt)[0]
    assert (row["tag:name"], row["'@x"], row["version"]) == ("'=1+1", tags["@x"], "1.10")
    assert len(table(jobwatt, "--where", "version=1.1")) == 1
    assert json.loads(jobwatt("list", "--format", "records").stdout)[0]["version"] == "1.10"
    assert r'| a,"b"\|\_c\_ |' in jobwatt("list", "--format", "markdown").stdout
    latex = jobwatt("list", "--format", "latex", "--columns", "tex,share").stdout.splitlines()
    assert latex[:4] == [r"\begin{tabular}{lr}", r"\hline", r"tex & job's share \\", r"\hline"]
    assert latex[4] == r"{[}50\% \textbackslash{}input\{x\} \& \$$\sim$ & 1.00 kJ \\"


def test_a_folder_without_runs_has_an_empty_table(jobwatt):
    jobwatt.runs.mkdir()
    assert table(jobwatt, "--where", "size=1", "--by", "size") == []
    assert jobwatt("list", "--format", "json").stdout == "[]\n"
