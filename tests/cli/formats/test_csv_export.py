import pandas
import pytest
from harness.marks import regions
from harness.tool import wait_until


def read_table(path):
    return pandas.read_csv(path, parse_dates=["time"])


@pytest.fixture
def table(jobwatt, solver):
    jobwatt("export", solver.run, "--to", "csv", "--out", "made/here")
    return read_table(jobwatt.folder / "made/here/solver.csv")


def test_rows_add_up_to_the_report(table, solver):
    sums = table.groupby(["kind", "name", "host"]).value.sum()
    assert sums["node", "total"].to_dict() == pytest.approx(solver.joules)
    assert sums["part", "gpu"].to_dict() == pytest.approx(
        {"n1": solver.report["split"]["gpu"]["joules"]}
    )
    assert sums["counter", "demo:step:flops"].to_dict() == pytest.approx({"n1": 2e15, "n2": 2e15})
    hot = regions(solver.report)["hot"]["own"]["duration_s"]
    assert sums["region", "hot"].sum() == pytest.approx(hot)


def test_every_joule_says_how_it_is_known(table):
    joules = table[table.unit == "J"].dropna(subset="value")
    assert set(joules.basis) == {"measured"}
    assert set(joules[joules.kind == "node"].covers) == {"cpu+dram", "cpu+dram+gpu"}
    assert list(joules.per_second * joules.duration_s) == pytest.approx(list(joules.value))


def test_levels_have_no_rate_and_times_agree(table, solver):
    residual = table[table.name == "demo:step:residual"]
    assert residual.value.isna().iloc[0]
    assert residual.value.iloc[-1] == pytest.approx(1.25e-7)
    assert residual.per_second.isna().all()
    since_first = (table.time - table.time.min()).dt.total_seconds()
    assert list(since_first) == pytest.approx(list(table.start_s), abs=2e-6)


def test_a_name_is_no_formula(table):
    assert '\'=HYPERLINK("x"), <b> EVENT_TYPE' in set(table.name)


def test_a_longer_step_keeps_the_energy(jobwatt, solver):
    jobwatt("export", solver.run, "--to", "csv", "--step", "1h")
    nodes = read_table(jobwatt.folder / "solver.csv").query("kind == 'node'")
    assert dict(zip(nodes.host, nodes.value)) == pytest.approx(solver.joules)
    assert len(nodes) == 2


def test_a_failed_read_is_empty_and_not_zero(jobwatt, simulator, sysfs, gpus):
    simulator.package(sysfs, 100)
    simulator.nvidia(gpus, 0, 50, energy=None)
    with jobwatt.start("run", "--run-id=r", "sh", "-c", "read line", stdin=-1) as job:
        jobwatt.await_recording()
        wait_until(lambda: jobwatt.report()["split"]["gpu"]["joules"])
        (gpus / "gpu0/power").unlink()
        wait_until(lambda: jobwatt.report()["energy"]["missing_s"] > 0.5)
        job.communicate("\n")
    jobwatt("export", "--to", "csv")
    table = read_table(jobwatt.folder / "r.csv")
    gpu = table.query("kind == 'part' and name == 'gpu'")
    assert gpu.value.isna().iloc[-1]
    assert gpu.missing_s.iloc[-1] == gpu.duration_s.iloc[-1]
    assert table.query("kind == 'node'").value.sum() == pytest.approx(
        jobwatt.report()["energy"]["joules"]
    )


def test_a_row_does_not_grow_with_the_runs_that_are_added_up(jobwatt):
    for number in range(21):
        jobwatt("run", "--run-id", f"r{number:02}", "true")
    (name,) = jobwatt("export", "--to", "csv", *sorted(jobwatt.runs.iterdir())).stdout.split()
    assert set(read_table(jobwatt.folder / name).run) == {"r00 and 20 more"}
