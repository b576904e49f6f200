"""A meter that cannot be right gives way to the next, with one warning that says why."""

import struct
import time

import pytest
from harness.hardware import Counter, drm_card, hwmon, write
from harness.neighbours import node_with_busy_cpus
from harness.tool import codes, devices


class Shown(Counter):
    """A file that shows `show(seconds, total)` of a counter: the meter's fault is in `show`."""

    def __init__(self, path, rate, show):
        self.show = show
        super().__init__(path, rate)

    def text(self):
        return self.show(self.times[-1] - self.times[0], self.totals[-1])


def counted(report):
    return {name for name, device in devices(report).items() if device["counted"]}


def only_warning(report, code):
    (message,) = (warning["message"] for warning in report["warnings"] if warning["code"] == code)
    return message


def package_that_shows(simulator, sysfs, watts, joules_shown):
    folder = sysfs / "class/powercap/intel-rapl:0"
    write(folder / "name", "package-0")
    write(folder / "max_energy_range_uj", 262143328850)

    def show(seconds, joules):
        return f"{round((5000 + joules_shown(seconds, joules)) * 1e6):020d}"

    simulator.add(Shown(folder / "energy_uj", watts, show))


def acpi_meter(sysfs, watts, interval_ms):
    device = sysfs / "devices/LNXSYSTM:00/ACPI000D:00"
    hwmon(sysfs, device, 0, "power_meter")
    write(device / "power1_average_interval", interval_ms)
    write(device / "power1_average", watts * 10**6)


def apu(sysfs, microwatts):
    card = drm_card(sysfs, 0, "0x1002")
    (card / "gpu_metrics").write_bytes(struct.pack("<HBB", 120, 2, 1).ljust(120, b"\xff"))
    write(hwmon(sysfs, card, 0, "amdgpu") / "power1_input", microwatts)


def test_milliwatts_of_a_built_in_gpu_do_not_switch_the_estimate_off(jobwatt, sysfs):
    apu(sysfs, 12_000)
    report = jobwatt.measure("sleep", "1")
    assert (report["energy"]["basis"], counted(report)) == ("estimated", {"cpu"})
    assert "12.0 mW" in only_warning(report, "sensor-implausible")


def test_an_apu_is_shared_like_any_cpu(jobwatt, simulator, sysfs):
    apu(sysfs, 30_000_000)
    busy = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 4)
    report = jobwatt.measure(*busy, "sleep", "1")
    assert report["mean_watts"] == pytest.approx(30)
    assert report["job_share"]["energy"]["joules"] < 0.02 * report["energy"]["joules"]


@pytest.mark.parametrize("counter_watts", [0.5, 20, 70])
def test_a_counter_that_its_own_gauge_contradicts_gives_way(
    jobwatt, simulator, sysfs, gpus, counter_watts
):
    simulator.package(sysfs, 50)
    simulator.nvidia(gpus, 0, counter_watts, power=36_000)
    report = jobwatt.measure("sleep", "3")
    assert report["split"]["gpu"]["joules"] / report["duration_s"] == pytest.approx(36)
    assert devices(report)["nvidia0"]["method"] == "power"
    assert "36.0 W" in only_warning(report, "sensor-implausible")


def test_a_radeons_accumulator_in_another_unit_gives_way(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 50)
    path = drm_card(sysfs, 0, "0x1002") / "gpu_metrics"

    class Table:
        """gpu_metrics_v1_3, whose accumulator counts millijoules."""

        def advance(self, now):
            head = struct.pack("<HBB18xHQQ", 120, 1, 3, 36, int(36e3 * now), int(now * 1e9))
            with open(path, "r+b" if path.exists() else "wb") as file:
                file.write(head.ljust(120, b"\xff"))

    simulator.add(Table())
    while not path.exists() or not path.stat().st_size:
        time.sleep(0.01)
    report = jobwatt.measure("sleep", "2")
    assert report["split"]["gpu"]["joules"] / report["duration_s"] == pytest.approx(36)
    assert "sensor-implausible" in codes(report)


def test_a_node_meter_below_its_packages_gives_way_to_them(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 300)
    acpi_meter(sysfs, 90, interval_ms=100)
    report = jobwatt.measure("sleep", "2")
    assert counted(report) == {"package-0"}
    assert report["mean_watts"] == pytest.approx(300, rel=0.05)
    assert "package-0" in only_warning(report, "parts-exceed-whole")


def test_a_node_meter_that_ignores_the_load_gives_way(jobwatt, simulator, sysfs):
    origin = time.monotonic()
    simulator.package(sysfs, lambda now: 40 if now - origin < 2.5 else 200)
    acpi_meter(sysfs, 400, interval_ms=100)
    report = jobwatt.measure("sleep", "6")
    assert counted(report) == {"package-0"}
    assert "node" in only_warning(report, "sensor-stuck")


def test_a_mean_of_five_minutes_does_not_measure_two_seconds(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 130)
    acpi_meter(sysfs, 182, interval_ms=300_000)
    report = jobwatt.measure("sleep", "2")
    assert counted(report) == {"package-0"}
    assert "5 min" in only_warning(report, "sensor-coarse")


def test_a_plugs_watts_beat_its_total_in_steps_of_a_watt_hour(jobwatt, simulator):
    plug = jobwatt.folder / "plug"
    simulator.add(
        Shown(
            plug, 100, lambda seconds, _: f"wall 100.0 W\nwall {57.2 + (seconds > 2) / 1e3:.3f} kWh"
        )
    )
    report = jobwatt.measure("--meter-command", f"cat {plug}", "sleep", "4")
    assert report["mean_watts"] == pytest.approx(100)


def test_a_jump_that_falls_back_is_no_energy(jobwatt, simulator, sysfs):
    package_that_shows(
        simulator, sysfs, 6, lambda seconds, joules: joules + 700 * (1.6 < seconds < 2.6)
    )
    report = jobwatt.measure("--period", "1s", "sleep", "5")
    assert report["mean_watts"] == pytest.approx(6, rel=0.05)
    assert report["peak_watts"] == pytest.approx(6, rel=0.05)
    assert "counter-jump" in codes(report)


def test_a_counter_that_is_refreshed_slowly_is_spread_over_its_steps(jobwatt, simulator, sysfs):
    package_that_shows(simulator, sysfs, 20, lambda seconds, _: 60 * ((seconds + 1) // 3))
    report = jobwatt.measure("sleep", "10")
    energy = report["energy"]
    assert energy["missing_s"] < 3.1
    assert energy["joules"] / (report["duration_s"] - energy["missing_s"]) == pytest.approx(
        20, rel=0.05
    )
    assert report["peak_watts"] == pytest.approx(20, rel=0.1)
    assert energy["low_joules"] < energy["joules"] < energy["high_joules"]
