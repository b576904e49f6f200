"""jobwatt import --into RUN LOG"""

import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from harness.hardware import write
from harness.marks import regions
from harness.neighbours import slurm_job_with_a_quarter
from harness.server import Server
from harness.tool import codes, devices

SCRIPT = "sleep 1; jobwatt mark begin late; sleep 1; jobwatt mark end late"


@pytest.fixture
def run(jobwatt, idle_node):
    """An estimated run "r" of two seconds."""
    return jobwatt.measure("--run-id", "r", "--", "sh", "-c", SCRIPT)


def write_log(jobwatt, heading, row, *, step=0.25, seconds=30, zone=UTC):
    """A row for each time up to 2 s from now. `row` also gets the seconds since the first."""
    first = int(time.time()) + 2 - seconds
    moments = (number * step for number in range(int(seconds / step) + 1))
    rows = [row(datetime.fromtimestamp(first + each, zone), each) for each in moments]
    return write(jobwatt.folder / "log.csv", "\n".join([heading, *rows]))


def add(jobwatt, *arguments, covers="node", **options):
    return jobwatt("import", "--into", "r", "--covers", covers, "log.csv", *arguments, **options)


def test_a_wall_meter_replaces_the_estimate_everywhere(jobwatt, run):
    before = {path: path.read_bytes() for path in jobwatt.recordings()}
    write_log(jobwatt, "time,Power [W]", lambda at, _: f"{at.isoformat()},150")
    assert "measured, whole node" in add(jobwatt).stdout
    assert {path: path.read_bytes() for path in jobwatt.recordings()} == before

    report = jobwatt.report()
    assert (report["energy"]["basis"], report["energy"]["covers"]) == ("measured", ["node"])
    assert report["mean_watts"] == pytest.approx(150)
    late = regions(report)["late"]
    assert late["own"]["energy"]["joules"] == pytest.approx(
        150 * late["own"]["duration_s"], rel=0.02
    )
    server = Server(jobwatt, jobwatt.runs).start()
    server.await_answer("runs/r", lambda shown: shown["energy"] == report["energy"])
    jobwatt("export", "--to", "perun-json", "--out", "perun", "jobwatt-runs/r")
    jobwatt("import", "--out", "again", *(jobwatt.folder / "perun").glob("*.json"))
    assert jobwatt.report("again")["mean_watts"] == pytest.approx(150, rel=0.01)

    assert "first remove" in add(jobwatt, status=1).stderr
    (meter,) = jobwatt.runs.glob("r/*.meters/*")
    meter.write_bytes(b"damaged")
    assert "recording-damaged" in codes(jobwatt.report("r"))
    meter.unlink()
    assert jobwatt.report("r")["energy"] == run["energy"]


def test_logs_as_people_save_them(jobwatt, run):
    host = run["nodes"][0]["host"]
    paris = timezone(timedelta(hours=1))
    for heading, row, arguments in [
        ("Rack 4\n\nDATE;TIME;POWER (KW)", lambda at, _: f"{at:%d.%m.%Y;%T}Z;0,15\n;;", []),
        ("unix\tvolts\tenergy_Wh", lambda at, s: f"{at.timestamp()}\t230\t{s / 24:.6f}", []),
        ("time,power", lambda at, _: f"{at:%F %T},150 W", []),
        ("time,x", lambda at, _: f"{at:%FT%T}Z,150000", ["--unit", "mW"]),
        ("time,A (W),B (W)", lambda at, _: f"{at:%FT%T}Z,100,50", ["--column", "A (W),B (W)"]),
        ("t,W", lambda at, _: f"{at.astimezone(paris):%F %T},150", ["--time-zone", "+01:00"]),
        ("time,outlet,watts", lambda at, _: f"{at:%FT%T}Z,1,70\n{at:%FT%T}Z,2,80", []),
        ("time,outlet,W", lambda at, _: f"{at:%FT%T}Z,1,150\n{at:%FT%T}Z,Total,150", []),
        ("time,psu,W", lambda at, _: f"{at:%FT%T}Z,1,150\n{at:%FT%T}Z,2,[N/A]", []),
        ("time,host,W", lambda at, _: f"{at:%FT%T}Z,{host},150\n{at:%FT%T}Z,x,9", ["--node", host]),
    ]:
        write_log(jobwatt, heading, row, step=1)
        add(jobwatt, *arguments)
        assert jobwatt.report()["mean_watts"] == pytest.approx(150, rel=0.001), heading
        next(jobwatt.runs.glob("r/*.meters/*")).unlink()


def test_a_log_that_cannot_be_used_names_the_cause(jobwatt, run):
    early = timedelta(minutes=7)
    for heading, row, options, cause in [
        ("time,W", lambda at, _: f"{at - early:%FT%T}Z,150", {}, "does not cover the run"),
        ("time,W", lambda at, s: f"{at + timedelta(hours=2):%F %T},150", {}, "no time zone"),
        ("time,power", lambda at, _: f"{at:%FT%T}Z,150", {}, "--unit"),
        ("time,A (W),B (W)", lambda at, _: f"{at:%FT%T}Z,1,2", {}, "several meters"),
        ("time,W", lambda at, _: f"{at:%FT%T}Z,70\n{at:%FT%T}Z,80", {}, "several rows"),
        ("time,Wh", lambda at, s: f"{at:%FT%T}Z,{s % 2}", {}, "no running total"),
        ("time;W", lambda at, _: f"{at:%FT%T}Z;1,250", {}, "decimal comma"),
        ("time,id,W", lambda at, _: f"{at:%FT%T}Z,a,70\n{at:%FT%T}.4Z,b,80", {}, "several things"),
        ("time,host,W", lambda at, _: f"{at:%FT%T}Z,other,70", {}, "has rows for other"),
        ("time,W", lambda at, _: f"{at:%FT%T}Z,70", {"step": 10}, "too coarse for a run"),
    ]:
        write_log(jobwatt, heading, row, **{"step": 1, **options})
        assert cause in add(jobwatt, status=1).stderr
    assert not list(jobwatt.runs.glob("r/*.meters"))


def nvidia_smi_rows(at, _):
    stamp = f"{at:%Y/%m/%d %T.%f}"[:-3]
    return f"{stamp}, 0, 200.00 W, 700.00 W\n{stamp}, 1, 100.00 W, 700.00 W"


NVIDIA_SMI = "timestamp, index, power.draw [W], power.limit [W]"


def test_gpus_from_nvidia_smi_join_the_estimate(jobwatt, run):
    write_log(jobwatt, NVIDIA_SMI, nvidia_smi_rows)
    add(jobwatt, covers="gpu")
    report = jobwatt.report()
    assert (report["energy"]["basis"], report["energy"]["covers"]) == ("mixed", ["cpu", "gpu"])
    assert report["mean_watts"] == pytest.approx(run["mean_watts"] + 300)
    assert regions(report)["late"]["own"]["split"]["gpu"]["joules"] == pytest.approx(300, rel=0.2)


def test_gpus_that_the_run_has_read_do_not_count_twice(jobwatt, simulator, gpus):
    simulator.nvidia(gpus, 0, 200)
    before = jobwatt.measure("--run-id", "r", "--", "sleep", 1)
    write_log(jobwatt, NVIDIA_SMI, nvidia_smi_rows)
    assert "shown and not counted" in add(jobwatt, covers="gpu").stderr
    assert jobwatt.report()["energy"] == before["energy"]


def test_an_added_meter_is_checked_and_shared_like_any_other(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    flags, env = slurm_job_with_a_quarter(simulator, sysfs, jobwatt.folder / "proc")
    jobwatt("run", "--run-id", "r", *flags, "--", "sleep", 2, env=env)
    write_log(jobwatt, "time,W", lambda at, _: f"{at.isoformat()},40")
    add(jobwatt)
    report = jobwatt.report()
    assert "parts-exceed-whole" in codes(report)
    assert not devices(report)["node"]["counted"]

    next(jobwatt.runs.glob("r/*.meters/*")).unlink()
    write_log(jobwatt, "time,W", lambda at, _: f"{at.isoformat()},400")
    add(jobwatt)
    assert jobwatt.report()["job_share"]["mean_watts"] == pytest.approx(100, rel=0.1)
