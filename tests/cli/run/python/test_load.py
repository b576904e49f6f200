"""jobwatt.load."""

import sys
import time

import pytest
from harness.hardware import INTEL_RANGE_UJ


def test_the_summary_is_the_reports(jobwatt, module):
    for name in ("first", "second"):
        jobwatt("run", "--run-id", name, "sleep", "0.05")
    assert module.load().summary == jobwatt.report()
    assert module.load(jobwatt.runs).folder == jobwatt.runs / "second"
    run = module.load("first", pue=2)
    assert run.summary == jobwatt.report("first", "--pue", "2")
    assert run.energy.joules == run.summary["energy"]["joules"]
    with pytest.raises(module.Error, match="cannot read nowhere: no such file"):
        module.load("nowhere")


def test_series_have_their_wraps_undone(jobwatt, module, simulator, sysfs):
    simulator.package(sysfs, 100, start=INTEL_RANGE_UJ - 150 * 10**6)
    before = time.time()
    jobwatt("run", "--period", "50ms", "sleep", "2")
    run = module.load()
    energy = run.series.query("quantity == 'energy'")
    assert set(zip(energy.source, energy.device, energy.unit)) == {("powercap", "package-0", "J")}
    assert energy.raw.iloc[-1] < energy.raw.iloc[0]
    assert energy.value.is_monotonic_increasing
    assert energy.value.iloc[-1] == pytest.approx(run.energy.joules, rel=0.1)
    assert energy.rate.median() == pytest.approx(100, rel=0.05)
    assert energy.time_s.iloc[-1] == pytest.approx(run.duration_s, abs=0.7)
    assert before < energy.time.iloc[0].timestamp() < time.time()


def test_counters(jobwatt, module):
    job = "import jobwatt, time\n"
    job += 5 * "jobwatt.Counter('a:b:c').add(2); time.sleep(0.1)\n"
    jobwatt("run", "--period", "20ms", "--rounds", "2", sys.executable, "-c", job)
    counters = module.load().counters
    assert set(zip(counters.name, counters["rank"], counters.thread)) == {("a:b:c", 0, 0)}
    assert counters.groupby("round").value.last().to_dict() == {0: 10, 1: 10}
    assert len(counters) > 2


def test_no_counters_is_an_empty_table(jobwatt, module):
    jobwatt("run", "true")
    counters = module.load().counters
    assert counters.empty
    assert {"time_s", "name", "value"} <= set(counters)


def test_without_pandas(jobwatt, module, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    jobwatt("run", "true")
    run = module.load()
    assert run.summary["exit_code"] == 0
    with pytest.raises(ImportError, match="pip install pandas"):
        _ = run.series
