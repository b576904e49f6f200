"""Carbon factors by country, and from files of hourly ones."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness.account import Account, rur_lines
from harness.hardware import write

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull))


def utc(unix_s, layout="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(unix_s, UTC).strftime(layout)


@pytest.fixture
def run(jobwatt, simulator, sysfs, idle_node):
    simulator.package(sysfs, 100)
    return jobwatt("run", "--", "sleep", 0.5)


def factor(jobwatt, *arguments, **options):
    report = json.loads(jobwatt("report", "--format", "json", *arguments, **options).stdout)
    return report["facility"]["co2e_g_per_kwh"]


def test_a_country_is_named_in_any_way(jobwatt, run):
    assert "set your own factor with --country" in run.stderr
    assert {factor(jobwatt, "--country", name) for name in ("FR", "fra", " france ")} == {41}
    text = jobwatt("report", "--country", "FR").stdout
    assert "the life-cycle mean of France in 2025, from Ember" in text
    assert "set your own" not in text
    assert "rough" in jobwatt("report", "--country", "us").stdout
    assert 'did you mean "France"' in jobwatt("report", "--country", "Frnace", status=2).stderr


def test_the_stronger_setting_gives_the_factor(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    write(jobwatt.folder / "jobwatt.toml", "carbon-intensity = 700")
    jobwatt("run", "--country", "FR", "--", "true")
    assert factor(jobwatt) == 41
    assert factor(jobwatt, "--carbon-intensity", 9) == 9
    assert factor(jobwatt, env={"JOBWATT_COUNTRY": "SE"}) == 35


def test_factors_are_weighed_by_when_the_energy_was_drawn(jobwatt, simulator, sysfs, idle_node):
    change = int(time.time()) + 3
    meter = simulator.package(sysfs, lambda _: 20 if time.time() < change else 300)
    rows = [f"{utc(change + hours * 3600)},{grams}" for hours, grams in ((-1, 800), (0, 100))]
    write(jobwatt.folder / "grid.csv", "\n".join(rows))
    begin = time.monotonic()
    report = jobwatt.measure("--carbon-file", "grid.csv", "--", "sleep", change + 2 - time.time())
    early = meter.between(begin, time.monotonic() - (time.time() - change))
    expected = 100 + 700 * early / report["energy"]["joules"]
    assert report["facility"]["co2e_g_per_kwh"] == pytest.approx(expected, rel=0.15)
    assert report["facility"]["carbon"]["source"].endswith("grid.csv")

    (jobwatt.folder / "grid.csv").unlink()
    assert "grid.csv" in jobwatt.report()["facility"]["carbon"]["problem"]


def britain(now, **intensity):
    times = {"from": utc(now - 900, "%Y-%m-%dT%H:%MZ"), "to": utc(now + 900, "%Y-%m-%dT%H:%MZ")}
    return [{**times, "intensity": intensity}]


def test_each_kind_of_file(jobwatt, run):
    now = time.time() - 60
    heading = "Datetime (UTC),Zone Id,Carbon intensity gCO₂eq/kWh (direct),"
    heading += "Carbon intensity gCO₂eq/kWh (Life cycle),Renewable Percentage"
    for text, grams, kind in [
        (f"{heading}\n{utc(now, '%F %T')},DE,200,260.5,55", 260.5, "life-cycle"),
        (json.dumps({"data": britain(now, forecast=90, actual=80)}), 80, "direct"),
        (json.dumps({"data": {"data": britain(now, forecast=90)}}), 90, "direct"),
        (f"Our grid\n\nTIME;g/kWh\n{utc(now, '%d.%m.%Y %H:%M')} UTC;12,5\n;\n", 12.5, None),
    ]:
        write(jobwatt.folder / "factors", text)
        facility = jobwatt.report("--carbon-file", "factors")["facility"]
        assert facility["co2e_g_per_kwh"] == pytest.approx(grams)
        assert facility["carbon"]["kind"] == kind


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2024-03-25T10:00Z,100", "has no factor for"),
        ("2024-03-25 10:00,100", "no time zone"),
        ("2024-03-25T10:00Z,100\n2024-03-25T10:00Z,200", "two factors"),
        ("time,kg/kWh\n2024-03-25T10:00Z,0.1", "not in grams"),
        ("time,a,b\n2024-03-25T10:00Z,1,2", "which column"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(jobwatt, run, text, cause):
    write(jobwatt.folder / "factors.csv", text)
    assert cause in jobwatt("report", "--carbon-file", "factors.csv", status=1).stderr


@pytest.fixture
def account(jobwatt):
    return Account(jobwatt, jobwatt.folder / "account.db")


def test_the_account_stores_and_restates_co2e(jobwatt, account):
    def grams(*arguments):
        return account.ask(*arguments)["total"]["facility"]["co2e_g"]

    account.add_log(rur_lines(1, start="2024-03-05T10:30:00"), "--country", "France")
    assert grams() == pytest.approx(41)
    assert grams("--country", "DE") == pytest.approx(330)
    assert "restated at 330 g/kWh" in jobwatt("acct", "--country", "DE").stdout
    write(jobwatt.folder / "grid.csv", "2024-03-05T10:00Z,100\n2024-03-05T11:00Z,300")
    assert grams("--carbon-file", "grid.csv", "--by", "month") == pytest.approx(200)
    (row,) = account.ask("--carbon-file", "grid.csv", "--by", "node")["rows"]
    assert row["facility"]["co2e_g"] == pytest.approx(200)
    assert grams() == pytest.approx(41)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")
def test_a_real_file_of_electricity_maps(account):
    factors = SAMPLES / "power/electricitymaps-DE-2024-hourly.csv"
    account.add_log(rur_lines(1, start="2024-03-25T00:00:00"), "--carbon-file", factors)
    assert account.ask()["total"]["facility"]["co2e_g"] == pytest.approx(264.49)
