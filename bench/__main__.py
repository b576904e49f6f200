"""Measures jobwatt against its targets, and prints the tables of docs/how-it-works/overhead.md."""

import argparse
import contextlib
import importlib
import sys
import tempfile
import time
from pathlib import Path

from bench import machine
from bench.figures import TABLE_HEAD
from bench.workbench import BenchError, Workbench

# Each is a module here with `def run(bench: Workbench) -> Iterator[Figure]`.
BENCHMARKS = [
    "estimate",
    "startup",
    "packages",
    "site",
    "cpu",
    "footprint",
    "scale",
    "growth",
    "page",
    "markers",
    "python",
    "profile",
    "tune",
    "runs",
    "traces",
    "acct",
    "serve",
    "hpcc",
]
# These need hardware that few machines have, so they run only when named.
ON_REQUEST = ["gpu"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    known = BENCHMARKS + ON_REQUEST
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--quick", action="store_true", help="shorter, and so less exact")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in known:
            parser.error(f'there is no benchmark "{name}"; choose from {", ".join(known)}')
    return arguments


def run_benchmark(name: str, quick: bool) -> int:
    """Prints its table, and returns how many targets it missed."""
    print(f"\n### {name}\n\n{TABLE_HEAD}", flush=True)
    started = time.monotonic()
    missed = 0
    with contextlib.ExitStack() as at_end:
        folder = at_end.enter_context(tempfile.TemporaryDirectory(prefix="jobwatt-bench-"))
        bench = Workbench(Path(folder), quick, at_end)
        for figure in importlib.import_module(f"bench.{name}").run(bench):
            print(figure.row(), flush=True)
            missed += figure.met is False
    print(f"\n`./dev bench {name}` took {time.monotonic() - started:.0f} s.")
    return missed


def main() -> int:
    arguments = parse_arguments()
    print(machine.describe())
    if arguments.quick:
        print("With --quick, durations and sizes are cut: these figures are only a guide.")
    try:
        missed = sum(run_benchmark(name, arguments.quick) for name in arguments.names or BENCHMARKS)
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(f"\nTargets MISSED: {missed}." if missed else "\nEvery target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
