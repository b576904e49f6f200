"""Says what the figures were measured on."""

import os
import platform
import re
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpu, re.MULTILINE)
    virtual = " (virtual)" if re.search(r"\bhypervisor\b", cpu) else ""
    return (
        f"{cores()} cores of {model[1] if model else platform.machine()}{virtual}, "
        f"Linux {platform.release()}, load {os.getloadavg()[0]:.2f} at the start."
    )
