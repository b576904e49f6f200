"""Prints the seconds that jobwatt or CodeCarbon takes to import, and adds to each short block."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

Meter = Callable[[], AbstractContextManager[object]]


def load(tool: str) -> Meter:
    module = importlib.import_module(tool)
    if tool == "jobwatt":
        measure: Meter = module.measure
        return measure
    # The offline tracker looks up neither its cloud nor its place. Like jobwatt, it saves a file.
    return lambda: module.OfflineEmissionsTracker(country_iso_code="FRA", log_level="error")


def added_seconds(meter: Meter) -> float:
    begin = time.perf_counter()
    with meter():
        entered = time.perf_counter()
        sum(range(100_000))
        inside = time.perf_counter() - entered
    return time.perf_counter() - begin - inside


def main() -> None:
    begin = time.perf_counter()
    meter = load(sys.argv[1])
    imported = time.perf_counter() - begin
    first, *later = (added_seconds(meter) for _ in range(1 + int(sys.argv[2])))
    print(json.dumps({"import": [imported], "first": [first], "later": later}))


if __name__ == "__main__":
    main()
