"""EAR's rows overlap, and each generation spells them differently."""

import csv
import json

import pytest
from harness.ear import APPS, BATCH, T0, apps, daemon, imported, joules_of, loops, read_rows
from harness.tool import codes, devices


def joules(report):
    return report["energy"]["joules"]


@pytest.mark.parametrize("generation", APPS)
def test_every_generation_gives_the_apps_energy_in_the_loops_shape(jobwatt, generation):
    zero = 0 if generation in ("4.0", "4.1") else T0
    windows = [
        {"TIMESTAMP": zero + end, "ELAPSED": end, "watts": watts, "seconds": 1.0}
        for end, watts in ((10, 100.0), (20, 300.0))
    ]
    report = imported(
        jobwatt,
        apps({"seconds": 25.0, "watts": 200.0, "package": 120.0}, generation=generation),
        loops(*windows, generation=generation),
    )
    assert (joules(report), report["duration_s"]) == pytest.approx((5000, 25))
    assert report["split"]["cpu"]["joules"] == pytest.approx(3000)
    assert report["peak_watts"] == pytest.approx(200 if generation == "3" else 300)
    assert (report["name"], report["job_id"], report["state"]) == ("solver", "7", "finished")
    assert (report["energy"]["basis"], report["energy"]["covers"]) == ("measured", ["node"])
    dated = generation not in ("3", "4.0", "4.1")
    assert report["started_at"] == ("2025-06-15T15:06:40Z" if dated else None)
    assert len(list(jobwatt.runs.iterdir())) == 1


def test_the_header_that_lacks_a_separator(jobwatt):
    text = apps({"seconds": 10.0, "watts": 200.0}, generation="5.2")
    assert joules(imported(jobwatt, text.replace("FREQ;EARL_", "FREQEARL_"))) == pytest.approx(2000)


@pytest.mark.parametrize("generation", ["4.1", "5.0", "5.2"])
def test_the_batch_row_contains_the_steps_of_its_node(jobwatt, generation):
    def by_daemon(seconds, watts, **values):
        if generation != "5.2":
            return daemon(seconds=seconds, watts=watts, **values)
        return daemon(NODEMGR_TIME_SEC=seconds, NODEMGR_DC_NODE_POWER_W=watts, **values)

    rows = [by_daemon(100.0, 250.0, step=BATCH)]
    for host in ("n1", "n2"):
        rows += [
            by_daemon(10.0, 100.0, host=host, step=0, start=T0 + 5),
            by_daemon(71.0, 299.0, host=host, step=1, start=T0 + 15),
            {"host": host, "step": 1, "start": T0 + 15, "seconds": 70.0, "watts": 300.0},
        ]
    report = imported(jobwatt, apps(*rows, generation=generation))
    assert [joules(node) for node in report["nodes"]] == pytest.approx([25000, 22000])
    assert report["mean_watts"] == pytest.approx(470)
    assert joules(devices(report)["step-0"]) == pytest.approx(1000)


def test_time_between_steps_is_missing(jobwatt):
    steps = [{"step": n, "start": T0 + 30 * n, "seconds": 10.0, "watts": 100.0} for n in (0, 1)]
    report = imported(jobwatt, apps(*steps))
    assert (joules(report), report["duration_s"]) == pytest.approx((2000, 40))
    assert report["energy"]["missing_s"] == pytest.approx(20)
    assert not report["warnings"]


def test_nodes_that_take_turns_make_one_long_run(jobwatt):
    steps = [
        {"host": f"n{n}", "step": n, "start": T0 + 10 * n, "seconds": 10.0, "watts": 100.0}
        for n in (0, 1)
    ]
    assert imported(jobwatt, apps(*steps))["mean_watts"] == pytest.approx(100)


def test_a_job_of_many_days(jobwatt):
    assert joules(imported(jobwatt, apps({"seconds": 5e5, "watts": 400.0}))) == pytest.approx(2e8)


def test_applications_share_a_node_and_its_gpu_counts_once(jobwatt):
    workers = [
        {"app": pid, "seconds": 10.0, "watts": 250.0, "GPU0_POWER_W": 200.0} for pid in (1, 2, 3)
    ]
    report = imported(jobwatt, apps(*workers))
    assert (joules(report), report["split"]["gpu"]["joules"]) == pytest.approx((3500, 2000))
    assert codes(report) == {"gpus-shared"}


@pytest.mark.parametrize(
    ("other", "total", "warnings"),
    [
        ({"step": 1, "GPU0_POWER_W": 200.0}, 5000, {"steps-overlap"}),
        ({"GPU0_POWER_W": 60.0}, 5000, set()),
        ({"GPU1_POWER_W": 200.0}, 5000, set()),
    ],
)
def test_gpus_that_may_differ_are_added(jobwatt, other, total, warnings):
    row = {"seconds": 10.0, "watts": 250.0}
    report = imported(jobwatt, apps({**row, "GPU0_POWER_W": 200.0}, {**row, "app": 2, **other}))
    assert (joules(report), codes(report)) == (pytest.approx(total), warnings)


@pytest.mark.parametrize(("elapsed", "total"), [(10, 7000), (0, 6000)])
def test_loops_without_apps(jobwatt, elapsed, total):
    rows = [
        {"TIMESTAMP": T0 + end, "ELAPSED": elapsed and end, "watts": watts, "ITER_TIME_SEC": 1.0}
        for end, watts in ((40, 200.0), (10, 100.0), (20, 200.0))
    ]
    report = imported(jobwatt, loops(*rows))
    assert (joules(report), codes(report)) == (pytest.approx(total), {"loops-only"})


def test_an_application_that_was_killed_counts_by_its_loops(jobwatt):
    report = imported(
        jobwatt,
        apps({"app": 1, "seconds": 20.0, "watts": 100.0}),
        loops({"app": 2, "TIMESTAMP": T0 + 10, "ELAPSED": 10, "watts": 50.0}),
    )
    assert (joules(report), codes(report)) == (pytest.approx(2500), {"loops-only"})


def test_loops_that_contradict_their_apps_row_are_named(jobwatt):
    report = imported(
        jobwatt,
        apps({"seconds": 100.0, "watts": 200.0}),
        loops({"TIMESTAMP": T0 + 99, "watts": 100.0}),
    )
    assert (joules(report), codes(report)) == (pytest.approx(20000), {"loops-disagree"})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (loops({"watts": 100.0}, generation="3"), "loops without a TIMESTAMP"),
        (loops({"TIMESTAMP": T0, "watts": 100.0}), "whose start is not known"),
        (apps({"seconds": 10.0}), "DC_NODE_POWER_W is 0 in every row"),
        (apps({"seconds": 10.0, "watts": "-nan"}), "0.csv:2: DC_NODE_POWER_W has no value"),
    ],
    ids=["no clock", "one loop", "no power", "nan"],
)
def test_what_gives_no_energy_says_why(jobwatt, text, reason):
    (jobwatt.folder / "0.csv").write_text(text)
    assert reason in jobwatt("import", "0.csv").stderr
    assert jobwatt.report()["energy"]["basis"] == "unavailable"
    assert reason in jobwatt("report").stdout


def test_without_the_nodes_power_its_parts_are_the_total(jobwatt):
    energy = imported(jobwatt, apps({"seconds": 10.0, "package": 90.0}))["energy"]
    assert (energy["joules"], energy["covers"]) == (pytest.approx(900), ["cpu"])


def test_a_folder_gives_a_run_for_each_job_and_no_row_twice(jobwatt):
    first, second = ({"job": job, "seconds": 10.0, "watts": 100.0 * job} for job in (1, 2))
    folder = jobwatt.folder / "energy"
    folder.mkdir()
    (folder / "any name").write_text(apps(first, second))
    (folder / "copy.txt").write_text(apps({**first, "watts": 100.000004}))
    (folder / "out_jobs.loops.csv").write_text(apps(first, {**second, "watts": 1.0}))
    (folder / "notes.csv").write_text("JOBID;TIME;CPI\n1;2;3\n")
    for _ in range(2):
        assert "out_jobs.loops.csv:3: energy/any name:3" in jobwatt("import", "energy").stderr
    runs = json.loads(jobwatt("list", "--format", "json").stdout)
    assert {run["id"]: joules(run) for run in runs} == pytest.approx({"ear-1": 1000, "ear-2": 2000})
    assert joules(jobwatt.report("--job", "2")) == pytest.approx(2000)


@pytest.mark.parametrize("spelling", ["N1", "n1.cluster"])
def test_a_node_that_is_spelled_in_two_ways_counts_once(jobwatt, spelling):
    rows = [
        {"host": host, "seconds": 10.0, "watts": 100.0} for host in ("n1", "n2.east", "n2.west")
    ]
    window = {"host": spelling, "TIMESTAMP": T0 + 10, "ELAPSED": 10, "watts": 100.0}
    report = imported(jobwatt, apps(*rows), loops(window))
    assert [node["host"] for node in report["nodes"]] == ["n1", "n2.east", "n2.west"]
    assert (joules(report), codes(report)) == (pytest.approx(3000), set())


def test_a_run_that_is_there_stays_and_holds_up_no_other(jobwatt):
    row = {"seconds": 10.0, "watts": 100.0}
    imported(jobwatt, apps(row))
    (jobwatt.folder / "0.csv").write_text(apps(row, {**row, "step": 1}, {**row, "job": 8}))
    refusal = jobwatt("import", "0.csv", status=1).stderr
    assert "has other data for ear-7" in refusal
    assert "imported: 1 other run" in refusal
    assert [joules(jobwatt.report(run)) for run in ("ear-7", "ear-8")] == pytest.approx([1000] * 2)
    assert [len(list(run.glob("*.jwr"))) for run in jobwatt.runs.iterdir()] == [1, 1]


def test_a_pipe_is_refused(jobwatt):
    assert "is a pipe" in jobwatt.shell("jobwatt import <(echo NODENAME)").stderr


def test_a_run_without_a_date_gets_none_from_an_export(jobwatt):
    report = imported(jobwatt, apps({"seconds": 10.0, "watts": 100.0}, generation="4.1"))
    assert report["started_at"] is None
    assert "durations that EAR recorded" in jobwatt("report", "--methods").stdout
    for form in ("csv", "perun-hdf5"):
        jobwatt("export", "--to", form, "--out", "out")
    with (jobwatt.folder / "out/ear-7.csv").open() as table:
        assert {row["time"] for row in csv.DictReader(table)} == {""}
    jobwatt("import", "out", "--out", "again")
    again = jobwatt.report("again")
    assert (again["started_at"], joules(again)) == (None, pytest.approx(1000))


def test_names_stay_text(jobwatt):
    row = {"host": "../../up", "name": "=1+1", "seconds": 10.0, "watts": 100.0}
    assert imported(jobwatt, apps(row, {**row, "host": "/up"}))["name"] == "=1+1"
    jobwatt("export", "--to", "ear", "--out", "a/b/out")
    folders = {path.parent.relative_to(jobwatt.folder) for path in jobwatt.folder.rglob("*up*")}
    assert set(map(str, folders)) == {"jobwatt-runs/ear-7", "a/b/out"}
    rows = read_rows(jobwatt.folder / "a/b/out/out_jobs.loops.csv")
    names = [row["JOBNAME"] for row in rows]
    assert (names, joules_of(rows)) == (["'=1+1"] * 2, pytest.approx(2000))
