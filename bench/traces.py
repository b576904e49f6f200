"""`jobwatt merge-trace` on a generated Paraver trace of 2 GB."""

import json
import os
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, at_least, at_most, number, shown
from bench.scale import Cost, generate
from bench.workbench import JOBWATT, BenchError, Workbench

NODES = 4
THREADS = 48
TASKS_IN_BLOCK = 8  # on each thread
BLOCK_NS = 10**8
COUNTERS = ":42000050:256948815:42000059:260947801:42000000:3899198:42000002:1263255"


def block_lines() -> list[str]:
    """The records of a tenth of a second, in order. "@" stands for a time's leading digits."""
    chance = random.Random(1)
    records = []
    for thread in range(NODES * THREADS):
        place = f"{thread + 1}:1:{thread // THREADS + 1}:{thread % THREADS + 1}"
        for task in range(TASKS_IN_BLOCK):
            slot = BLOCK_NS // TASKS_IN_BLOCK
            times = sorted(chance.sample(range(task * slot, (task + 1) * slot), 6))
            events = [f"8000000:{chance.randint(1, 12)}", "8000000:0"]
            events[1:1] = [f"9000100:{phase}{COUNTERS}" for phase in (1, 0, 2, 0)]
            records += [(at, f"2:{place}:@{at:08}:{what}\n") for at, what in zip(times, events)]
            records += [
                (begin, f"1:{place}:@{begin:08}:@{end:08}:1\n")
                for begin, end in zip(times[::2], times[1::2])
            ]
    return [line for _, line in sorted(records)]


def write_trace(path: Path, blocks: int, in_order: bool) -> None:
    lines, starts = block_lines(), list(range(blocks))
    if not in_order:
        random.Random(2).shuffle(lines)
        random.Random(3).shuffle(starts)
    block = "".join(lines).encode()
    cpus = ",".join([str(THREADS)] * NODES)
    tasks = ",".join(f"{THREADS}:{node + 1}" for node in range(NODES))
    header = f"#Paraver (31/01/2026 at 09:00):{blocks * BLOCK_NS}_ns:{NODES}({cpus})"
    with path.open("wb") as file:
        file.write(f"{header}:1:{NODES}({tasks}),0\n".encode())
        for node in range(NODES):  # Extrae begins with each node's raw clock
            file.write(f"2:0:1:{node + 1}:1:0:40000001:1:40000050:{10**18}\n".encode())
        for start in starts:
            file.write(block.replace(b"@", b"%d" % start))
    hosts = "".join(f"nid{node:06}\n" for node in range(NODES))
    path.with_suffix(".row").write_text(f"LEVEL NODE SIZE {NODES}\n{hosts}")


def merge(bench: Workbench, run: Path, trace: Path, blocks: int) -> Cost:
    command = [str(JOBWATT), "merge-trace", "--format=json", str(run), str(trace)]
    started = time.perf_counter()
    with (bench.folder / "result.json").open("w+") as output:
        with subprocess.Popen(command, cwd=bench.folder, env=bench.env, stdout=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        tasks = json.load(output)["tasks"] if status == 0 else []
    found = sum(task["calls"] for task in tasks)
    if found != blocks * NODES * THREADS * TASKS_IN_BLOCK:
        raise BenchError(f"the merge of {trace} found {found} tasks, which is not all of them")
    shutil.rmtree(bench.folder / "final_trace")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run(bench: Workbench) -> Iterator[Figure]:
    blocks = 250 if bench.quick else 2200
    recorded = generate(bench, NODES, blocks // 10 + 1)
    trace = bench.folder / "app.prv"
    for in_order in (True, False):
        write_trace(trace, blocks, in_order)
        os.sync()
        megabytes = trace.stat().st_size / 1e6
        what = f"{'Sorted' if in_order else 'Shuffled'} trace of {number(megabytes / 1000)} GB"
        cost = merge(bench, recorded, trace, blocks)
        detail = f"{number(megabytes / cost.cpu_seconds)} MB for each second of CPU"
        if in_order:
            yield at_least(what, megabytes / cost.seconds, 200, " MB/s", detail)
        else:
            yield shown(what, megabytes / cost.seconds, " MB/s", detail)
        yield at_most(f"{what}, peak memory", cost.peak_mib, 256, " MiB")
