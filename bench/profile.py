"""How right --profile is and what it costs, as an ordinary user, beside perf."""

import contextlib
import json
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bench.figures import Figure, at_most, number, shown
from bench.scale import report
from bench.subjects import Subject
from bench.workbench import BUILD, JOBWATT, BenchError, Command, Workbench

ROOT = Path(__file__).resolve().parents[1]
NOBODY = 65534
AS_USER = (
    ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if os.geteuid() == 0
    else []
)
PROFILE = ["jobwatt", "run", "--profile", "--"]
# Some kernels refuse Debian's perf to ordinary users, so it runs as whoever runs the benchmark.
PERF = [
    "perf",
    "record",
    "--quiet",
    "--output=perf.data",
    "--event=cpu-clock:u",
    "--call-graph",
    "dwarf",
]
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "-n", "2"]
TCP = ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def prepare(bench: Workbench) -> None:
    """Puts jobwatt and the programs where an ordinary user can run them."""
    bench.run(["cmake", "--install", BUILD, "--prefix", "."])
    bench.env["PATH"] = f"{bench.folder}/bin:/usr/bin:/bin"
    flags = ["-O2", "-fomit-frame-pointer", "-o"]
    programs = ROOT / "tests/harness/programs"
    bench.run(["cc", programs / "turns.c", *flags, "bin/turns"])
    bench.run(["cc", ROOT / "bench/programs/interruptions.c", *flags, "bin/interruptions"])
    bench.run(["mpicc.mpich", programs / "ranks.c", *flags, "bin/ranks"])
    for mpi in ("openmpi", "mpich"):
        timer = ROOT / "bench/programs/mpi_timer.c"
        bench.run([f"mpicc.{mpi}", timer, "-shared", "-fPIC", *flags, f"timer-{mpi}.so"])
    bench.folder.chmod(0o777)


def profiled(bench: Workbench, command: Command) -> tuple[str, dict[str, Any]]:
    """What it printed, and its report."""
    output = bench.run([*AS_USER, *command])
    return output, json.loads(bench.run([*AS_USER, "jobwatt", "report", "--format", "json"]))


def hot_seconds(until: float) -> float:
    """The second half of each second is hot, as in turns.c."""
    return until // 1 / 2 + max(until % 1 - 0.5, 0)


@contextlib.contextmanager
def meter_of_turns(folder: Path) -> Iterator[None]:
    zone = folder / "class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text("262143328850\n")
    stop = threading.Event()

    def count(file: int) -> None:
        while not stop.wait(0.001):
            now = time.monotonic()
            microjoules = round(1e6 * (100 * now + 150 * hot_seconds(now))) % 262143328850
            os.pwrite(file, b"%020d\n" % microjoules, 0)

    with (zone / "energy_uj").open("wb") as file:
        meter = threading.Thread(target=count, args=(file.fileno(),))
        meter.start()
        try:
            yield
        finally:
            stop.set()
            meter.join()


def two_functions(bench: Workbench) -> Iterator[Figure]:
    with meter_of_turns(bench.folder / "sys"):
        output, found = profiled(bench, [*PROFILE[:-1], "--sysfs", "sys", "--", "turns", 10])
    begin, end = map(float, output.split())
    hot_s = hot_seconds(end) - hot_seconds(begin)
    # The meter's own CPU time is other work, which takes a little of the job's share.
    part = found["job_share"]["energy"]["joules"] / found["energy"]["joules"]
    rows = {row["name"]: row["inclusive"]["job_share"]["energy"] for row in found["functions"]}
    for name, watts, seconds in (("cool", 100, end - begin - hot_s), ("hot", 250, hot_s)):
        joules, truth = rows[name]["joules"], watts * seconds * part
        what = f"Error of the function that runs at {watts} W"
        yield at_most(
            what, 100 * abs(joules / truth - 1), 5, "%", f"{number(joules)} J for {number(truth)} J"
        )


def lammps(bench: Workbench, steps: int, skewed: bool = False) -> Command:
    """The melt example on 32,000 atoms. If it is skewed, one rank has three quarters of them."""
    text = re.sub(r"block( 0 10){3}", "block" + " 0 20" * 3, MELT.read_text())
    balance = "balance 1.0 x 0.75\n" if skewed else ""
    text = re.sub(r"^run.*", f"{balance}run {steps}", text, flags=re.MULTILINE)
    script = bench.folder / f"in.{steps}.{skewed}"
    script.write_text(f"processors 2 1 1\n{text}")
    return ["lmp", "-in", script, "-log", "none", "-screen", "none"]


def time_in_mpi(bench: Workbench) -> Iterator[Figure]:
    steps = 400 if bench.quick else 1000
    cases: dict[str, Command] = {}
    for load, skewed in (("balanced", False), ("skewed", True)):
        timed = ["env", "LD_PRELOAD=./timer-openmpi.so", *lammps(bench, steps, skewed)]
        cases[f"LAMMPS, {load}, shared memory"] = [*OPEN_MPI, *timed]
        cases[f"LAMMPS, {load}, TCP"] = [*OPEN_MPI, *TCP, *timed]
        ranks = ["env", "LD_PRELOAD=./timer-mpich.so", "ranks", steps, 3 if skewed else 1]
        cases[f"MPICH program, {load}"] = ["mpirun.mpich", "-n", "2", *ranks]
    for what, command in cases.items():
        output, found = profiled(bench, [*PROFILE, *command])
        times = [tuple(map(float, each)) for each in re.findall(r"in MPI: (\S+) of (\S+)", output)]
        if len(times) != 2:
            raise BenchError(f"the timer did not report on both ranks of {what}")
        timer_s, total_s = map(sum, zip(*times))
        ours_s = sum(row["cpu_s"] for row in found["activities"] if row["name"] == "mpi")
        ours, timer = 100 * ours_s / total_s, 100 * timer_s / total_s
        detail = f"{number(ours)}% against {number(timer)}%"
        yield at_most(f"Time in MPI: {what}", abs(ours - timer), 5, " points", detail)


def watch_lammps(bench: Workbench, tool: Command, seconds: float) -> tuple[float, float, float]:
    """The tool's part of the job's CPU time, the bytes that it writes a second, and its growth."""
    job = Subject(bench, [*tool, *OPEN_MPI, *lammps(bench, 10**6)], job=("lmp", "mpirun.openmpi"))
    job.await_job()

    def so_far(wait: float) -> tuple[float, int, float]:
        time.sleep(wait)
        files = (file for file in job.folder.rglob("*") if file.suffix in (".jwr", ".data"))
        return job.cpu_seconds(), sum(file.stat().st_size for file in files), job.pss_mib()

    first, last = so_far(seconds / 9), so_far(seconds)
    job.stop()
    shutil.rmtree(job.folder)
    return (last[0] - first[0]) / (2 * seconds), (last[1] - first[1]) / seconds, last[2] / first[2]


def cost(bench: Workbench) -> Iterator[Figure]:
    tools = {
        "plain": [],
        "ours": [*AS_USER, *PROFILE],
        "perf": PERF,
        "slow perf": [*PERF, "--freq=99"],
    }
    lost: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(3 if bench.quick else 5):
        for name, tool in tools.items():
            lost[name].append(float(bench.run([*tool, "interruptions", 1])))
    seconds = {"ours": 18 if bench.quick else 90, "perf": 9, "slow perf": 18}
    watched = {name: watch_lammps(bench, tools[name], wait) for name, wait in seconds.items()}
    in_job = {name: 100 * (median(lost[name]) - median(lost["plain"])) for name in seconds}
    added = {name: in_job[name] + 100 * watched[name][0] for name in seconds}
    yield at_most("CPU added", added["ours"], 1, "%", f"{number(in_job['ours'])}% in the job")
    yield at_most(
        "CPU added, against perf",
        added["ours"] / added["perf"],
        1,
        "x",
        f"perf: {number(added['perf'])}%",
    )
    yield shown(
        "The same against perf at our 99 Hz",
        added["ours"] / added["slow perf"],
        "x",
        f"perf: {number(added['slow perf'])}%",
    )
    ours, perf, slow_perf = (3600 * watched[name][1] / 1e6 for name in seconds)
    yield at_most("An hour of LAMMPS on 2 CPUs, from the file's rate", ours, 5, " MB")
    yield at_most(
        "The same against perf at our 99 Hz",
        ours / slow_perf,
        0.01,
        "x",
        f"{number(slow_perf)} MB; at its own rate {number(perf)} MB",
    )
    yield at_most("Memory after ten times as long", watched["ours"][2], 1.1, "x")


def large_runs(bench: Workbench) -> Iterator[Figure]:
    def generate(nodes: int, seconds: int, *kind: str) -> Path:
        run = bench.folder / f"runs-{nodes}-{seconds}-{len(kind)}/slurm-4711.0"
        bench.run([BUILD / "bin/generate_run", run, nodes, seconds, 100, *kind])
        functions = json.loads(bench.run([JOBWATT, "report", "--format", "json", run]))["functions"]
        if bool(kind) != (len(functions) > 500):
            raise BenchError(f"{run} has {len(functions)} functions")
        return run

    short, hour, plain = (
        generate(1, 360, "profiled"),
        generate(1, 3600, "profiled"),
        generate(1, 3600),
    )
    with_profile, without = (next(run.glob("*.jwr")).stat().st_size for run in (hour, plain))
    yield at_most(
        "The profile of an hour on 128 busy CPUs", (with_profile - without) / 1e6, 5, " MB"
    )
    few, many = report(bench, short, hour, summaries=False)
    yield at_most(
        "Memory to analyse it, against six minutes",
        many.peak_mib / few.peak_mib,
        1.1,
        "x",
        f"{number(many.peak_mib)} MiB",
    )
    (wide,) = report(bench, generate(1000, 5, "profiled"))
    yield at_most(
        "Report on 1,000 profiled nodes", wide.seconds, 2, " s", f"{number(wide.peak_mib)} MiB"
    )


def run(bench: Workbench) -> Iterator[Figure]:
    prepare(bench)
    yield from two_functions(bench)
    yield from time_in_mpi(bench)
    yield from cost(bench)
    yield from large_runs(bench)
