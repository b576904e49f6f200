"""Adding many runs to an account, and questions to one of a million jobs in both databases."""

import contextlib
import json
import random
import shlex
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from bench.figures import Figure, at_most, number, shown
from bench.workbench import JOBWATT, BenchError, Workbench
from tests.harness.postgresql import Server, find_programs

NEW_YEAR_2025 = 1_735_689_600
USERS = 1000
# The jobs of a hundredth of the year go through `acct add`, and SQL repeats them for the rest.
COPIES = 100
STRETCH_S = 365 * 86400 // COPIES

COLUMNS = (
    "cluster, restart, uid, user_name, account, partition_name, name, route, basis, covers, "
    "currency, implausible, incomplete, assumed_factors, joules, estimated_joules, below_joules, "
    "above_joules, missing_s, facility_joules, facility_below_joules, facility_above_joules, "
    "co2e_g, cost, duration_s, node_s, cpu_s, gpu_s, max_rss_bytes, read_bytes, written_bytes"
)
REPEAT = f"""
WITH RECURSIVE copies (copy) AS
  (SELECT 1 UNION SELECT copy + 1 FROM copies WHERE copy < {COPIES - 1})
INSERT INTO jobs (job_key, job_id, start_s, end_s, {COLUMNS})
SELECT copy || '-' || job_key, copy || '-' || job_id, start_s + copy * {STRETCH_S},
       end_s + copy * {STRETCH_S}, {COLUMNS}
FROM copies CROSS JOIN jobs
"""


def write_log(path: Path, jobs: int) -> None:
    chance = random.Random(1)
    with path.open("w") as log:
        for job in range(1, jobs + 1):
            end = NEW_YEAR_2025 + job * STRETCH_S // (jobs + 1)
            seconds, nodes = chance.randint(60, 80_000), chance.randint(1, 16)
            start, stop = (time.strftime("%FT%TUTC", time.gmtime(t)) for t in (end - seconds, end))
            uid = 100_000 + chance.randrange(USERS)
            head = f"uid: {uid}, apid: {job}, jobid: {job}, cmdname: ./solver, plugin:"
            log.write(
                f'{head} energy {{"energy_used": {400 * nodes * seconds}, "nodes": {nodes}}}\n'
                f"{head} taskstats ['utime', {seconds}000000, 'stime', 9, 'max_rss', 81200]\n"
                f"{head} timestamp APP_START {start} APP_STOP {stop}\n"
            )


def measure(
    bench: Workbench, name: str, place: str, sql: Callable[[str], object], jobs: int
) -> Iterator[Figure]:
    bench.env["JOBWATT_DATABASE"] = place
    adding = bench.seconds([JOBWATT, "acct", "add", "rur.log"])
    sql(REPEAT)
    everything = [JOBWATT, "acct", "--format", "json"]
    started = time.perf_counter()
    count = json.loads(bench.run(everything))["total"]["jobs"]
    year = time.perf_counter() - started
    if count != jobs * COPIES:
        raise BenchError(f"the account in {name} has {count} jobs")
    month = [*everything, "--in", "2025-03", "--by", "user"]
    answer = json.loads(bench.run(month))
    size = f"{answer['total']['jobs']:,} of {count:,} jobs, {len(answer['rows']):,} users"
    yield at_most(
        f"A month by user, {name}", median(bench.seconds(month) for _ in range(5)), 1, " s", size
    )
    yield shown(f"The whole year by user, {name}", year, " s")
    yield shown(f"Adding a log, {name}", jobs / adding, " jobs a second")
    write_log(bench.folder / "one.log", 1)
    yield shown(
        f"Amending one job, {name}", bench.seconds([JOBWATT, "acct", "add", "one.log"]) * 1e3, " ms"
    )


def add_overlapping_runs(bench: Workbench, name: str, count: int, job: str) -> float:
    """Seconds to add runs that overlap eight at a time, as in a task farm."""
    folder = f"{name}-{count}"
    task = f"{job} {shlex.quote(str(JOBWATT))} run --this-node --quiet --out {folder} -- sleep 0.1"
    bench.run(["sh", "-c", f"seq {count} | xargs -P8 -I@ env {task}"])
    if (made := len(list((bench.folder / folder).iterdir()))) < count:
        raise BenchError(f"{count} tasks left {made} runs")
    return median(
        bench.seconds([JOBWATT, "acct", "add", "--database", f"{folder}-{turn}.db", folder])
        for turn in range(3)
    )


def task_farms(bench: Workbench) -> Iterator[Figure]:
    usual = 40 if bench.quick else 400
    for name, what, job in (
        ("farm", "runs of one job", "PBS_JOBID=7.farm"),
        ("jobs", "jobs on one node", "PBS_JOBID=@.farm"),
    ):
        small, large = (add_overlapping_runs(bench, name, n, job) for n in (usual, 10 * usual))
        yield at_most(f"Adding {usual:,} overlapping {what}", small, 1, " s")
        detail = f"{number(large)} s"
        yield at_most(f"Adding {10 * usual:,} of them", large / small, 12, " times as long", detail)


def run(bench: Workbench) -> Iterator[Figure]:
    yield from task_farms(bench)

    jobs = 1000 if bench.quick else 10_000
    write_log(bench.folder / "rur.log", jobs)
    file = bench.folder / "account.db"

    def in_file(statement: str) -> None:
        with contextlib.closing(sqlite3.connect(file)) as connection:
            connection.executescript(statement)

    yield from measure(bench, "SQLite", str(file), in_file, jobs)

    programs = find_programs()
    if not programs:
        raise BenchError("PostgreSQL's server is not installed")
    server = bench.at_end.enter_context(contextlib.closing(Server(programs)))

    def on_server(statement: str) -> None:
        # Left to itself, the server would do the second within minutes.
        if failure := server.sql("postgres", f"{statement}; VACUUM ANALYZE jobs"):
            raise BenchError(failure)

    yield from measure(bench, "PostgreSQL", server.url("postgres"), on_server, jobs)
