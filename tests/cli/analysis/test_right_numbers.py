"""Totals against simulated hardware, sound and faulty."""

import os
import signal
import subprocess
import sys
import time

import pytest
from harness.hardware import Counter, CpuTime, gpu_uuid, overwrite, write
from harness.tool import codes, devices, wait_until


def watts(report, energy=None):
    """Over the time that is not missing."""
    energy = energy or report["energy"]
    return energy["joules"] / (report["duration_s"] - energy["missing_s"])


def about(value):
    # The simulator runs on a machine that other tests keep busy.
    return pytest.approx(value, rel=0.05)


def run_through(jobwatt, *steps, flags=()):
    """Measures a job that lasts while `steps` are taken: each a function, or seconds to wait."""
    job = jobwatt.start("run", *flags, "--", "sh", "-c", "echo; read line", stdin=subprocess.PIPE)
    job.stdout.readline()
    for step in steps:
        step() if callable(step) else time.sleep(step)
    job.communicate("\n")
    return jobwatt.report()


def test_ten_seconds_of_a_wrapping_load_are_within_a_thousandth(jobwatt, simulator, sysfs):
    origin = time.monotonic()

    def load(now):
        phase = now - origin
        return 10 if not 1.5 < phase < 9 else 150 + 200 * (int(phase * 3) % 2)

    counters = [
        simulator.rapl(
            sysfs, "intel-rapl:0", "package-0", load, range_uj=1500 * 10**6, start=14 * 10**8
        ),
        simulator.rapl(sysfs, "intel-rapl:1", "package-1", load, start=262143328850 - 10**8),
        simulator.rapl(sysfs, "intel-rapl:0:0", "dram", lambda now: load(now) / 10),
    ]
    clock = "import time; print(time.monotonic()); time.sleep(10); print(time.monotonic())"
    begin, end = map(float, jobwatt("run", "--", sys.executable, "-Sc", clock).stdout.split())
    energy = jobwatt.report()["energy"]
    truth = sum(counter.between(begin, end) for counter in counters)
    assert energy["joules"] == pytest.approx(truth, rel=0.001)
    assert (energy["basis"], energy["covers"], energy["missing_s"]) == (
        "measured",
        ["cpu", "dram"],
        0,
    )


def test_many_wraps_are_seen_whatever_the_period(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 1000, range_uj=1200 * 10**6)
    report = jobwatt.measure("--period", "1h", "--", "sleep", "4")
    assert report["mean_watts"] == about(1000)


def test_a_sampler_suspended_for_longer_than_a_wrap_reports_a_gap(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 1000, range_uj=1200 * 10**6)

    def send(number):
        return lambda: os.kill(*jobwatt.processes("jw-sampler"), number)

    report = run_through(jobwatt, 1, send(signal.SIGSTOP), 2, send(signal.SIGCONT), 1)
    assert "reading-gap" in codes(report)
    assert report["energy"]["missing_s"] >= 2
    assert watts(report) == about(1000)


@pytest.mark.parametrize(
    ("jump_j", "code"), [(-90_000, "counter-reset"), (50_000, "impossible-power")]
)
def test_a_jump_is_not_energy(jobwatt, simulator, sysfs, jump_j, code):
    counter = simulator.package(sysfs, 100, start=10**11)

    def jump():
        counter.offset += jump_j * 10**6

    report = run_through(jobwatt, 1, jump, 1)
    assert code in codes(report)
    assert report["energy"]["missing_s"] > 0
    assert watts(report) == about(100)


def test_a_frozen_counter_is_stuck_and_never_zero_joules(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 0, start=12345)
    report = jobwatt.measure("--no-estimate", "--", "sleep", "1.3")
    assert "sensor-stuck" in codes(report)
    assert (report["energy"]["joules"], report["energy"]["basis"]) == (None, "unavailable")
    assert report["facility"]["co2e_g"] is None
    report = jobwatt.measure("--", "sleep", "0.3")
    assert report["energy"]["basis"] == "estimated"
    assert devices(report)["package-0"]["energy"]["joules"] is None


def test_a_counter_bridges_failed_reads(jobwatt, simulator, sysfs):
    counter = simulator.package(sysfs, 100)

    def break_it():
        counter.frozen = True
        time.sleep(0.05)
        os.truncate(counter.path, 0)

    report = run_through(
        jobwatt, 0.7, break_it, 0.6, lambda: setattr(counter, "frozen", False), 0.7
    )
    assert "read-failed" in codes(report)
    assert report["energy"]["missing_s"] == 0
    assert report["mean_watts"] == about(100)


def test_a_job_shorter_than_one_update_has_no_figure(jobwatt, simulator, sysfs):
    simulator.cray(sysfs, energy=2000)
    write(sysfs / "cray/pm_counters/raw_scan_hz", 1)
    result = jobwatt("run", "--", "sleep", "0.05")
    assert "shorter than one update of cray/node/energy" in result.stderr
    report = jobwatt.report()
    assert (report["energy"]["joules"], report["mean_watts"]) == (None, None)


def test_tree_a_counts_packages_and_dram_once(jobwatt, simulator, sysfs):
    for zone, name, power in [
        ("intel-rapl:0", "package-0", 200),
        ("intel-rapl:0:0", "core", 150),
        ("intel-rapl:0:1", "dram", 20),
        ("intel-rapl:1", "psys", 520),
        ("intel-rapl:2", "package-1", 180),
        ("intel-rapl:2:0", "dram", 15),
        ("intel-rapl-mmio:0", "package-0", 200),
    ]:
        simulator.rapl(sysfs, zone, name, power, start=262143328850 - 10**8)
    report = jobwatt.measure("--", "sleep", "2")
    assert report["mean_watts"] == about(415)
    counted = {name for name, device in devices(report).items() if device["counted"]}
    assert counted == {"package-0", "package-1", "dram-0", "dram-1"}
    assert watts(report, devices(report)["psys"]["energy"]) == about(520)


def test_tree_b_counts_the_module_alone(jobwatt, simulator, sysfs, gpus):
    for number, (scope, power) in enumerate(
        [("Module", 560), ("Grace", 110), ("CPU", 80), ("SysIO", 2)]
    ):
        meter = sysfs / f"class/hwmon/hwmon{number + 1}/device"
        write(meter / "name", "power_meter")
        write(meter / "power1_average_interval", 50)
        write(meter / "power1_oem_info", f"{scope} Power Socket 0")
        write(meter / "power1_average", power * 10**6)
    simulator.nvidia(gpus, 0, 410)
    report = jobwatt.measure("--", "sleep", "2")
    assert report["mean_watts"] == pytest.approx(560)
    assert report["energy"]["covers"] == ["cpu", "dram", "gpu"]
    assert watts(report, report["split"]["cpu"]) == pytest.approx(110)
    assert watts(report, report["split"]["gpu"]) == about(410)


def test_tree_c_counts_the_node_alone(jobwatt, simulator, sysfs):
    cards = {f"accel{number}_energy": 400 for number in range(4)}
    simulator.cray(sysfs, energy=2000, cpu_energy=120, memory_energy=80, capped_energy=50, **cards)
    simulator.package(sysfs, 120)
    report = jobwatt.measure("--", "sleep", "2")
    assert report["mean_watts"] == about(2000)
    assert report["energy"]["covers"] == ["node"]
    assert watts(report, report["split"]["gpu"]) == about(1600)
    assert sum(part["joules"] for part in report["split"].values()) == pytest.approx(
        report["energy"]["joules"]
    )


def test_a_restarted_blade_controller_voids_its_interval(jobwatt, simulator, sysfs):
    simulator.cray(sysfs, energy=2000)
    report = run_through(
        jobwatt, 1, lambda: overwrite(sysfs / "cray/pm_counters/startup", 1778580757634999), 1
    )
    assert "counter-reset" in codes(report)
    assert report["energy"]["missing_s"] > 0


@pytest.mark.parametrize(
    ("visible", "counted"),
    [
        (None, {0, 1, 2}),
        ("2,0", {0, 2}),
        ("1,7,2", {1}),
        (gpu_uuid(1)[:10], {1}),
        ("MIG-22222222-0000-1111-2222-333344445555", {2}),
        ("", set()),
    ],
)
def test_only_the_jobs_gpus_count(jobwatt, simulator, sysfs, gpus, visible, counted):
    simulator.package(sysfs, 50)
    simulator.nvidia(gpus, 0, 100)
    simulator.nvidia(gpus, 1, 200)
    simulator.nvidia(gpus, 2, 400, mig="MIG-22222222-0000-1111-2222-333344445555")
    env = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    report = jobwatt.measure("--", "sleep", "1.2", env=env)
    assert {
        number for number in range(3) if devices(report)[f"nvidia{number}"]["counted"]
    } == counted
    assert report["mean_watts"] == about(50 + sum(100 * 2**number for number in counted))
    assert report["energy"]["covers"] == ["cpu", "gpu"][: 1 + bool(counted)]


def test_an_unsupported_field_disables_only_itself(jobwatt, simulator, gpus):
    simulator.nvidia(gpus, 0, 300, energy=None, utilisation=None)
    report = jobwatt.measure("--", "sleep", "0.5")
    gpu = devices(report)["nvidia0"]
    assert (gpu["method"], gpu["model"]) == ("power", "Stand-in H100")
    assert watts(report, gpu["energy"]) == pytest.approx(300)
    series = {series["name"]: series for series in report["nodes"][0]["series"]}
    assert series["nvml-usage/nvidia0/temperature"]["mean"] == pytest.approx(60)
    assert "nvml-usage/nvidia0/utilisation" not in series
    energy = report["energy"]
    assert energy["basis"] == "mixed"
    assert energy["joules"] - energy["estimated_joules"] == pytest.approx(gpu["energy"]["joules"])


@pytest.mark.parametrize("hangs_in", ["init", "gpu0/energy"])
def test_a_hung_source_delays_no_other(jobwatt, simulator, sysfs, gpus, hangs_in):
    simulator.package(sysfs, 100)
    simulator.nvidia(gpus, 0, 300, energy=1000)
    write(gpus / hangs_in, "hang")
    report = jobwatt.measure("--", "sleep", "1.5")
    assert "source-hung" in codes(report)
    assert report["state"] == "finished"
    package = devices(report)["package-0"]["energy"]
    assert package["missing_s"] == 0
    assert watts(report, package) == about(100)
    wait_until(lambda: not jobwatt.processes())


def test_a_wall_meter_counts_as_the_whole_node(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    report = jobwatt.measure("--meter-command", "echo wall 0.25 kW # secret", "--", "sleep", "1.5")
    assert report["mean_watts"] == pytest.approx(250)
    assert report["energy"]["covers"] == ["node"]
    assert "secret" not in jobwatt("metadata", jobwatt.runs).stdout


def test_the_estimate_follows_its_constants_and_says_what_it_is(jobwatt, simulator):
    procfs = jobwatt.folder / "proc"
    simulator.add(CpuTime(procfs, 3, cpus=8))
    constants = ["--estimate-idle-watts", 1, "--estimate-busy-watts", 11, "--estimate-range", 4]
    result = jobwatt("run", "--procfs", procfs, *constants, "--", "sleep", "2")
    report = jobwatt.report()
    energy = report["energy"]
    assert report["mean_watts"] == about(5 * 1 + 3 * 11)
    assert (energy["basis"], energy["covers"]) == ("estimated", ["cpu"])
    assert energy["estimated_joules"] == energy["joules"]
    assert energy["low_joules"] == pytest.approx(energy["joules"] / 4)
    assert energy["high_joules"] == pytest.approx(energy["joules"] * 4)
    for text in (
        result.stderr,
        *(
            jobwatt(*view).stdout
            for view in [["list"], ["report"], ["report", "--format=markdown"]]
        ),
    ):
        assert "estimated" in text


def test_the_jobs_own_resources_include_orphans_and_short_lives(jobwatt):
    burn = "import time\nblock = bytearray(60 << 20)\nwhile time.process_time() < 0.5: pass"
    script = f"({sys.executable} -c '{burn}' &) | cat; head -c 5000000 /dev/zero >file; sleep 0.1"
    report = jobwatt.measure("--", "sh", "-c", script)
    (rank,) = report["ranks"]
    assert 0.5 <= rank["cpu_s"] < 1
    assert 60 << 20 < rank["max_rss_bytes"] < 120 << 20
    assert rank["written_bytes"] == 5_000_000
    assert report["cpu_s"] == rank["cpu_s"]


def test_peak_power_is_that_of_the_busiest_second(jobwatt, simulator, sysfs):
    counter = simulator.add(Counter(sysfs / "class/powercap/intel-rapl:0/energy_uj", 50))
    write(counter.path.with_name("name"), "package-0")

    def draw(power):
        return lambda: setattr(counter, "rate", power)

    report = run_through(jobwatt, 0.5, draw(400), 2, draw(50), 1.5)
    assert report["peak_watts"] == about(400)
    assert report["mean_watts"] < 300
