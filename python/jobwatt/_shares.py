"""Asks jobwatt for the job's share in stretches of a run. The other side is span_shares.hpp."""

from __future__ import annotations

import functools
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from jobwatt._command import output_of

_MOST_MISSING = 0.01


class Span(NamedTuple):
    """By default the whole run. Without an end it lasts as long as its round."""

    boot_id: str = ""
    begin_ns: int | None = None
    end_ns: int | None = None


class Share(NamedTuple):
    start_s: float | None
    duration_s: float | None
    energy: dict[str, Any]

    @property
    def mean_watts(self) -> float | None:
        """Unknown if time is missing: that may be one node's, while the joules are of all."""
        joules: float | None = self.energy["joules"]
        if joules is None or not self.duration_s:
            return None
        is_whole = self.energy["missing_s"] <= _MOST_MISSING * self.duration_s
        return joules / self.duration_s if is_whole else None


@functools.cache
def boot_id() -> str:
    """It names the clock of `now_ns`."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


def now_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def shares_of(run: Path, spans: Iterable[Span], parts: int = 1) -> list[Share]:
    request = "".join(f"{json.dumps(line)}\n" for line in (parts, *spans))
    answer = output_of("series", "--shares", str(run), given=request.encode())
    return [Share(*each) for each in json.loads(b"".join(answer))]
