import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.tool import BINARY, codes, unwrapped, wait_until

ENERGY_KEYS = {
    "joules",
    "estimated_joules",
    "low_joules",
    "high_joules",
    "basis",
    "covers",
    "missing_s",
}


def test_the_summary_is_a_few_lines_on_standard_error(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 10)
    # Other tests keep this machine busy, and a job that sleeps would be given no share of it.
    result = jobwatt("run", "--name", "solver", "--exclude-sources", "cpu", "--", "sleep", "0.3")
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) <= 9
    figures = ["Wh), measured, cpu + dram", " mean, ", " peak", "dram ", "CO2e", "EUR", "CPU "]
    place = f"jobwatt-runs/{jobwatt.report()['id']}"
    for part in ["solver finished in", *figures, "peak memory", "wrote", place]:
        assert part in result.stderr
    assert jobwatt("run", "--quiet", "true").stderr == ""


def test_json_has_the_documented_keys_and_joules_only_in_energy_objects(jobwatt):
    report = jobwatt.measure("--rounds", "2", "--", "sleep", "0.1")
    documented = """schema id name started_at state exit_code signal duration_s mean_watts energy
        job_share facility nodes missing_nodes ranks rounds regions unmarked counters plugins
        warnings"""
    assert set(documented.split()) <= set(report)
    assert {"rank", "host", "exit_code", "cpu_s", "max_rss_bytes"} <= set(report["ranks"][0])
    assert {"name", "kind", "counted", "energy"} <= set(report["nodes"][0]["devices"][0])

    def check(value):
        if isinstance(value, dict):
            assert set(value) == ENERGY_KEYS or not any("joules" in key for key in value)
            value = list(value.values())
        for item in value if isinstance(value, list) else []:
            check(item)

    check(report)


def test_rounds_give_mean_spread_and_interval_without_the_warm_ups(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    script = "echo >>count; sleep 0.$(wc -l <count)"
    result = jobwatt("run", "--rounds", 3, "--warmup-rounds", 1, "--", "sh", "-c", script)
    assert "mean of 3 with its 95% interval" in result.stderr
    assert (jobwatt.folder / "count").read_text() == "\n" * 4
    report = jobwatt.report()
    seconds = [entry["duration_s"] for entry in report["rounds"]]
    joules = [entry["energy"]["joules"] for entry in report["rounds"]]
    assert all(length >= least for length, least in zip(seconds, [0.2, 0.3, 0.4]))
    assert report["duration_s"] == pytest.approx(sum(seconds))
    assert report["energy"]["joules"] == pytest.approx(sum(joules))
    figures = report["round_statistics"]
    assert figures["duration_deviation_s"] == pytest.approx(statistics.stdev(seconds))
    margin = 4.302653 * statistics.stdev(joules) / 3**0.5  # Student's t for two degrees of freedom
    assert figures["mean_energy_high"]["joules"] == pytest.approx(statistics.mean(joules) + margin)


def test_a_failed_round_ends_the_series_with_its_status(jobwatt):
    script = "echo >>count; [ $(wc -l <count) -lt 2 ] || exit 9"
    jobwatt("run", "--rounds", 5, "--", "sh", "-c", script, status=9)
    report = jobwatt.report()
    assert (len(report["rounds"]), report["exit_code"]) == (2, 9)
    assert "rounds-stopped" in codes(report)


def test_a_job_that_handles_sigterm_gets_no_further_round(jobwatt):
    script = "trap 'exit 0' TERM; echo; while :; do sleep 0.05; done"
    job = jobwatt.start("run", "--rounds", 5, "--", "sh", "-c", script)
    job.stdout.readline()
    job.terminate()
    assert job.communicate()[0] == ""
    assert len(jobwatt.report()["rounds"]) == 1


def test_report_takes_the_latest_run_a_folder_or_an_id(jobwatt):
    jobwatt("run", "--run-id", "z-first", "true")
    jobwatt("run", "--run-id", "a-second", "false", status=1)
    assert jobwatt.report()["id"] == "a-second"
    assert (
        jobwatt.report("jobwatt-runs/z-first/")["id"]
        == jobwatt.report("z-first")["id"]
        == "z-first"
    )
    first, second = jobwatt("list").stdout.splitlines()[1:]
    assert first.startswith("z-first")
    assert "exit 1" in second


def test_failures_and_wrong_usage_have_their_own_status(jobwatt):
    assert "jobwatt run -- COMMAND" in jobwatt("report", status=1).stderr
    assert "no such file or directory" in jobwatt("list", "nowhere", status=1).stderr
    assert "text, json" in jobwatt("report", "--format", "yaml", status=2).stderr
    jobwatt("run", status=125)
    jobwatt("run", "--run-id", "../escape", "true", status=125)
    jobwatt("run", "true")
    assert jobwatt.shell("jobwatt report >/dev/full").returncode == 1


def test_names_stay_text(jobwatt):
    name = "a|b <i>\x1b[31m\n"
    jobwatt("run", "--name", name, "--", "echo", os.fsdecode(b"\xff"), stdout=subprocess.DEVNULL)
    assert jobwatt.report()["name"] == name
    assert "\x1b" not in jobwatt("report").stdout + jobwatt("list").stdout
    assert r"a\|b \<i\>" in jobwatt("report", "--format", "markdown").stdout


def test_sensors_lists_what_is_found_and_why_the_rest_is_not(jobwatt, simulator, sysfs):
    assert "so it is estimated" in jobwatt("sensors").stdout
    simulator.package(sysfs, 100)
    listing = jobwatt("sensors", "--exclude-sources", "disk").stdout
    rows = {
        line.split()[0]: line.split()[1]
        for line in listing.splitlines()
        if line[2:3].strip() and line[0] == " "
    }
    assert (rows["powercap"], rows["cray"], rows["disk"]) == ("found", "absent", "excluded")
    assert "powercap/package-0/energy" in listing
    assert "cray/pm_counters" in listing
    assert "so it is estimated" not in listing


def test_a_user_without_access_is_told_what_to_ask_for(simulator):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(BINARY, folder)
        counter = simulator.package(folder / "sys", 100)
        counter.frozen = True
        wait_until(lambda: len(counter.times) > 3)
        counter.path.chmod(0)

        def as_user(*arguments):
            return subprocess.run(
                [folder / "jobwatt", *arguments],
                cwd=folder,
                env={"JOBWATT_SYSFS": "sys", "JOBWATT_DEVFS": "dev", "PATH": "/usr/bin:/bin"},
                user="nobody" if os.geteuid() == 0 else None,
                capture_output=True,
                text=True,
                check=True,
            )

        assert "udev" in as_user("sensors").stdout.partition("ask an administrator")[2]
        summary = as_user("run", "--", "sh", "-c", "echo 12345 >file; sleep 0.2").stderr
        assert (
            'energy_uj: permission denied; CPU energy is estimated (see "jobwatt sensors")'
            in unwrapped(summary)
        )
        report = json.loads(as_user("report", "--format", "json").stdout)
        assert report["written_bytes"] == 6


def test_the_parts_that_a_meter_can_cover(jobwatt):
    refusal = jobwatt("import", "--covers", "disk", "log.csv", status=2).stderr
    assert "node, cpu, dram, gpu" in refusal
