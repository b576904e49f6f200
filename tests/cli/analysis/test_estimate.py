"""The estimate by the CPU's curve, "jobwatt calibrate" and "jobwatt estimate"."""

import contextlib
import json
import os

import pytest
import tomllib
from harness.hardware import CpuTime, write
from harness.marks import regions

EPYC = "AMD EPYC 7763 64-Core Processor"


def lay_out_cpus(jobwatt, simulator, model, busy, *, cpus=8, cores=4, siblings=None, flags="fpu"):
    procfs = jobwatt.folder / "proc"
    simulator.add(CpuTime(procfs, busy, cpus=cpus))
    facts = {"model name": model, "siblings": siblings or cpus, "cpu cores": cores, "flags": flags}
    write(procfs / "cpuinfo", "\n".join(f"{key}\t: {value}" for key, value in facts.items()))
    jobwatt.env["JOBWATT_PROCFS"] = str(procfs)


def estimate(jobwatt, *arguments):
    return json.loads(jobwatt("estimate", "--format", "json", *arguments).stdout)


def test_a_run_is_estimated_by_its_cpus_curve_and_keeps_it(jobwatt, simulator):
    lay_out_cpus(jobwatt, simulator, EPYC, 64, cpus=128, cores=64)
    summary = jobwatt("run", "--", "sleep", 2).stderr
    assert "a TDP of 280 W, from the table of CPU models" in summary
    report = jobwatt.report()
    # Every core has one of its two threads busy, which is 80% of the load.
    assert report["mean_watts"] == pytest.approx(280 * (0.26 + 0.62 * 0.8**0.75), rel=0.02)
    assert report["energy"]["high_joules"] == pytest.approx(1.8 * report["energy"]["joules"])
    assert report["nodes"][0]["estimate"]["tdp_watts"] == 280

    write(jobwatt.folder / "jobwatt.toml", "estimate-tdp = 10")
    for summary_file in jobwatt.runs.glob("*/*.jws"):
        summary_file.unlink()
    assert jobwatt.report()["energy"] == report["energy"]


def test_regions_exports_and_perun_add_up_to_a_curved_estimate(jobwatt, simulator):
    lay_out_cpus(jobwatt, simulator, EPYC, lambda now: 8 * (now % 0.7 < 0.2))
    script = "jobwatt mark begin a; sleep 1.3; jobwatt mark end a; sleep 1"
    report = jobwatt.measure("--run-id", "r", "--period", "50ms", "--", "sh", "-c", script)
    joules = report["energy"]["joules"]
    marked = regions(report)["a"]["own"]["energy"]["joules"]
    assert marked + report["unmarked"]["joules"] == pytest.approx(joules)
    assert 0.3 * joules < marked < 0.8 * joules

    jobwatt("export", "--to", "perun-json", "--out", "perun", "jobwatt-runs/r")
    jobwatt("import", "--out", "again", *(jobwatt.folder / "perun").glob("*.json"))
    assert jobwatt.report("again")["energy"]["joules"] == pytest.approx(joules, rel=0.02)


@pytest.mark.parametrize(
    ("limits", "tdp", "source"),
    [
        ({"max_power": 240}, 240, "powercap"),
        ({"max_power": 240, "power_limit": 180}, 180, "powercap"),
        ({"max_power": 0, "power_limit": 225}, 225, "powercap"),
        ({"power_limit": 4090}, 280, "table"),
    ],
)
def test_powercaps_limit_is_the_tdp_unless_it_is_absurd(
    jobwatt, simulator, sysfs, limits, tdp, source
):
    lay_out_cpus(jobwatt, simulator, EPYC, 0, cpus=128, cores=64)
    zone = write(sysfs / "class/powercap/intel-rapl:0/name", "package-0").parent
    for name, watts in limits.items():
        write(zone / f"constraint_0_{name}_uw", watts * 10**6)
    curve = estimate(jobwatt)["estimate"]
    assert curve["tdp_watts"] == tdp
    assert source in curve["basis"]


@pytest.mark.parametrize(
    ("model", "options", "tdp"),
    [
        (EPYC, {"flags": "fpu hypervisor"}, 280 * 4 / 128),
        (EPYC, {"siblings": 128, "cores": 64}, 280 * 4 / 128),  # a container with lxcfs
        ("Intel(R) Xeon(R) CPU @ 2.20GHz", {"flags": "fpu hypervisor"}, 4 * 5.6),
    ],
)
def test_a_guest_gets_its_part_of_a_socket(jobwatt, simulator, model, options, tdp):
    lay_out_cpus(jobwatt, simulator, model, 0, **{"cpus": 4, "cores": 2, **options})
    assert estimate(jobwatt)["estimate"]["tdp_watts"] == pytest.approx(tdp)


def test_the_settings_win(jobwatt, simulator):
    lay_out_cpus(jobwatt, simulator, EPYC, 0)
    assert estimate(jobwatt, "--estimate-busy-watts", 10)["mean_watts"] == pytest.approx(80)
    curve = estimate(jobwatt, "--estimate-tdp", 100, "--estimate-range", 3)["estimate"]
    assert (curve["tdp_watts"], curve["range_factor"]) == (100, 3)


def test_a_proposal_scales_with_its_nodes_and_hours(jobwatt):
    job = ["--cpu", "epyc 7763", "--sockets", 2, "--nodes", 10, "--hours", 48, "--load", "100%"]
    answer = estimate(jobwatt, *job, "--country", "se", "--pue", 1.5)
    kwh = 10 * 48 * 2 * 0.280 * 0.88
    assert answer["energy"]["joules"] == pytest.approx(kwh * 3.6e6)
    assert answer["facility"]["co2e_g"] == pytest.approx(1.5 * kwh * 35)
    assert "a TDP of 2 × 280 W" in jobwatt("estimate", *job).stdout  # noqa: RUF001


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cpu", "Abacus 9"], "give its --cores"),
        (["--load", 80], "such as 0.8 or 80%"),
        (["--nodes", 0], "whole number"),
        (["--hours", "long"], "--hours takes"),
    ],
)
def test_a_wrong_proposal_names_its_cause(jobwatt, arguments, cause):
    assert cause in jobwatt("estimate", *arguments, status=2).stderr


def test_a_calibration_is_found_again_by_its_cpu_model(jobwatt, simulator, sysfs):
    cpus, started = os.cpu_count(), []

    def busy(_now):
        """By calibrate's own threads, since other tests keep the real CPUs busy."""
        with contextlib.suppress(OSError, IndexError):
            return min(len(os.listdir(f"/proc/{started[0].pid}/task")) - 1, cpus)
        return 0

    lay_out_cpus(jobwatt, simulator, EPYC, busy, cpus=cpus, cores=cpus)
    simulator.package(sysfs, lambda now: 50 + 100 * (busy(now) / cpus) ** 0.5)
    started.append(jobwatt.start("calibrate", "--duration", "9s"))
    settings, errors = started[0].communicate()
    assert started[0].returncode == 0, errors
    curve = tomllib.loads(settings)["cpus"][EPYC]
    assert [curve["idle-watts"], curve["full-watts"]] == pytest.approx([50, 150], rel=0.1)
    assert curve["exponent"] == pytest.approx(0.5, abs=0.15)

    jobwatt.env["JOBWATT_SITE_CONFIG"] = str(write(jobwatt.folder / "site.toml", settings))
    planned = estimate(jobwatt, "--cpu", "EPYC 7763", "--sockets", 2)
    assert planned["mean_watts"] == pytest.approx(2 * curve["full-watts"])
    assert "calibration" not in estimate(jobwatt, "--cpu", "EPYC 7543")["estimate"]["basis"]
    report = jobwatt.measure("--exclude-sources", "powercap", "--", "sleep", 1)
    assert report["mean_watts"] == pytest.approx(curve["idle-watts"])


def test_a_guest_gets_its_part_of_a_calibration_of_the_node(jobwatt, simulator):
    lay_out_cpus(jobwatt, simulator, "AMD EPYC", 0, cpus=4, flags="fpu hypervisor")
    table = '[cpus."AMD EPYC"]\nidle-watts = 160\nfull-watts = 400\nthreads = 16\ncovers = "node"'
    write(jobwatt.folder / "jobwatt.toml", table)
    report = jobwatt.measure("--meter-command", "echo dram 20 W", "--", "sleep", 2)
    assert report["mean_watts"] == pytest.approx(40)  # which holds the memory


def test_calibrate_needs_a_meter_that_follows_the_load(jobwatt):
    assert "no meter" in jobwatt("calibrate", status=1).stderr


def test_sensors_ends_with_the_next_step(jobwatt, simulator, sysfs):
    def next_step(*arguments):
        return jobwatt("sensors", *arguments).stdout.splitlines()[-1]

    lay_out_cpus(jobwatt, simulator, EPYC, 0)
    assert "--meter-command" in next_step()
    write(sysfs / "class/power_supply/BAT0/type", "Battery")
    assert "unplug the charger" in next_step()
    simulator.package(sysfs, 100)
    assert "--country" in next_step()
