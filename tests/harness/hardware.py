"""Simulated sensors, at their real interface: files, rewritten in place at a fixed width."""

import bisect
import contextlib
import os
import threading
import time

from harness.tool import BUILD

INTEL_RANGE_UJ = 262143328850


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")
    return path


def overwrite(path, text):
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, f"{text}\n".encode())
    os.close(descriptor)


class Counter:
    """A file that counts the integral of `rate`, a number or a function of time.monotonic()."""

    def __init__(self, path, rate, *, per_unit=1e6, start=0, wraps_at=None, layout="{:020d}"):
        self.path, self.rate, self.per_unit = path, rate, per_unit
        self.offset, self.wraps_at, self.layout = start, wraps_at, layout
        self.frozen = False
        self.times, self.totals = [time.monotonic()], [0.0]
        path.parent.mkdir(parents=True, exist_ok=True)
        self.advance(time.monotonic())

    def advance(self, now):
        rate = self.rate(now) if callable(self.rate) else self.rate
        self.totals.append(self.totals[-1] + rate * (now - self.times[-1]))
        self.times.append(now)
        if not self.frozen:
            overwrite(self.path, self.text())

    def raw(self):
        raw = self.offset + round(self.totals[-1] * self.per_unit)
        return raw % self.wraps_at if self.wraps_at else raw

    def text(self):
        return self.layout.format(self.raw())

    def between(self, begin, end):
        """By the simulator's own log."""
        first, last = (bisect.bisect(self.times, moment) - 1 for moment in (begin, end))
        return self.totals[last] - self.totals[first]


class CpuTime(Counter):
    """/proc/stat of a node on which `rate` of its CPUs are busy."""

    def __init__(self, procfs, rate, cpus):
        lines = "".join(f"\ncpu{number} 0 0 0 0 0 0 0 0 0 0" for number in range(cpus))
        layout = "cpu  {:020d} 0 0 0 0 0 0 0 0 0" + lines
        super().__init__(procfs / "stat", rate, per_unit=100, layout=layout)


class Simulator:
    """Keeps counters running until it is closed."""

    def __init__(self, step=0.004):
        self.counters = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(step,), daemon=True)
        self._thread.start()
        # Its counters are to stay fresh on a busy machine. Only root may ask for that.
        with contextlib.suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, self._thread.native_id, -20)

    def _run(self, step):
        while not self._closing.wait(step):
            for counter in list(self.counters):
                counter.advance(time.monotonic())

    def close(self):
        self._closing.set()
        self._thread.join()

    def add(self, counter):
        self.counters.append(counter)
        return counter

    def rapl(self, sysfs, zone, name, watts, *, start=0, range_uj=INTEL_RANGE_UJ):
        folder = sysfs / "class/powercap" / zone
        write(folder / "name", name)
        write(folder / "max_energy_range_uj", range_uj)
        return self.add(Counter(folder / "energy_uj", watts, start=start, wraps_at=range_uj))

    def package(self, sysfs, watts, **options):
        return self.rapl(sysfs, "intel-rapl:0", "package-0", watts, **options)

    def cray(self, sysfs, **watts):
        """A counter for each keyword: `energy`, `cpu_energy`, `accel0_energy`..."""
        folder = sysfs / "cray/pm_counters"
        write(folder / "raw_scan_hz", 10)
        write(folder / "startup", 1778580757634187)
        self.add(Counter(folder / "freshness", 10, per_unit=1, start=60043284))
        layout = "{:020d} J 7810213855886 us"
        return {
            name: self.add(
                Counter(folder / name, rate, per_unit=1, start=12044825101, layout=layout)
            )
            for name, rate in watts.items()
        }

    def nvidia(self, folder, number, watts, **files):
        """A GPU of the stand-in NVML library; see `nvml_environment`."""
        gpu = folder / f"gpu{number}"
        standard = {
            "uuid": gpu_uuid(number),
            "name": "Stand-in H100",
            "minor": number,
            "pci": f"0000:{number + 16:02x}:00.0",
            "power": round(watts * 1000),
            "utilisation": 90,
            "memory": 1 << 30,
            "temperature": 60,
        }
        for name, text in {**standard, **files}.items():
            if text is not None:
                write(gpu / name, text)
        if "energy" in files:
            return None
        return self.add(Counter(gpu / "energy", watts, per_unit=1e3, start=900000000))

    def intel_gpu(self, sysfs, number, watts, *, driver="i915", tiles=1, channel=1):
        """Card `number`, whose energy counter of that `channel` runs."""
        card = drm_card(sysfs, number, "0x8086")
        for tile in range(tiles):
            write(card / f"drm/card{number}/gt/gt{tile}/id", tile)
        path = hwmon(sysfs, card, number, driver) / f"energy{channel}_input"
        return self.add(Counter(path, watts, start=29523753173))

    def slurm_cgroup(self, sysfs, procfs, job, step, cpus):
        """A job that keeps `cpus` busy, as cgroup v2 shows it to a task of that step."""
        path = f"system.slice/slurmstepd.scope/job_{job}"
        write(procfs / "self/cgroup", f"0::/{path}/step_{step}/user/task_0")
        for group in (path, f"{path}/step_{step}"):
            stat = sysfs / "fs/cgroup" / group / "cpu.stat"
            self.add(Counter(stat, cpus, layout="usage_usec {:020d}"))


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def card_folder(sysfs, number):
    return sysfs / f"devices/pci0000:00/0000:{number + 3:02x}:00.0"


def drm_card(sysfs, number, vendor):
    """Returns the folder of its PCI device."""
    card = card_folder(sysfs, number)
    write(card / "vendor", vendor)
    write(card / f"drm/card{number}/dev", f"226:{number}")
    link(sysfs / f"class/drm/card{number}/device", card)
    return card


def hwmon(sysfs, device, number, driver):
    folder = device / f"hwmon/hwmon{number}"
    write(folder / "name", driver)
    link(folder / "device", device)
    link(sysfs / f"class/hwmon/hwmon{number}", folder)
    return folder


def gpu_uuid(number):
    return f"GPU-{number}{number}aabbcc-0000-1111-2222-333344445555"


def nvml_environment(folder):
    return {"LD_LIBRARY_PATH": str(BUILD / "stand_ins"), "JOBWATT_NVML_STAND_IN": str(folder)}
