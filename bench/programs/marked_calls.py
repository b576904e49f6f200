"""Writes to costs.json the nanoseconds that the markers of jobwatt or of perun add to a call."""

import importlib
import json
import sys
import time
import timeit


def nanoseconds(statement: str, names: dict[str, object], calls: int) -> float:
    times = timeit.repeat(statement, timer=time.thread_time, number=calls, repeat=9, globals=names)
    return min(times) / calls * 1e9


def plain() -> None:
    pass


def main() -> None:
    module = importlib.import_module(sys.argv[1])
    is_perun = sys.argv[1] == "perun"
    marked = module.monitor()(plain) if is_perun else module.region(plain)
    names = {"plain": plain, "marked": marked, "module": module}
    calls = 10_000 if is_perun else 200_000
    costs = {"call": nanoseconds("marked()", names, calls) - nanoseconds("plain()", names, calls)}
    if not is_perun:
        costs["with"] = nanoseconds("with module.region('block'): pass", names, calls)
    with open("costs.json", "w") as file:
        json.dump(costs, file)


if __name__ == "__main__":
    main()
