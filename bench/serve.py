"""`jobwatt serve` on one core, with thousands of nodes that forward and a room full of viewers."""

from __future__ import annotations

import http.client
import itertools
import json
import os
import re
import secrets
import subprocess
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.figures import Figure, at_most, number, shown
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench

NODES = 2000
VIEWERS = 20
PAGE_PERIOD_S = 0.4
RUN = "/api/v1/runs/load"


class Server:
    def __init__(self, bench: Workbench) -> None:
        self.token = bench.env["JOBWATT_TOKEN"] = secrets.token_hex()
        self.folder = bench.folder / "served"
        core = str(max(os.sched_getaffinity(0)))
        serve = [str(JOBWATT), "serve", str(self.folder), "--listen", "127.0.0.1:0"]
        self.process = start(bench, ["taskset", "--cpu-list", core, *serve])
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            raise BenchError("the server did not start")

    def connect(self) -> Callable[[str], bytes]:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)

        def get(target: str) -> bytes:
            connection.request("GET", target, headers={"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                raise BenchError(f"{target} gave {response.status}: {body!r}")
            return body

        return get

    def await_run(self, condition: Callable[[dict[str, Any]], bool], seconds: float) -> Any:
        get = self.connect()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            runs = json.loads(get("/api/v1/runs"))["runs"]
            if runs and condition(runs[0]):
                return runs[0]
            time.sleep(0.5)
        raise BenchError(f"the server fell behind: after {seconds:.0f} s it says {runs}")

    def mib(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def start(bench: Workbench, command: list[str]) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, env=bench.env, stdin=pipe, stdout=pipe, text=True)
    bench.at_end.enter_context(process)
    bench.at_end.callback(process.kill)
    return process


def view(server: Server, viewer: int, stop: threading.Event) -> list[tuple[float, float]]:
    """Asks what the page asks, for a key of its own. Returns when, and how long each plot took."""
    get = server.connect()
    key = f"series/resources/part-{2 + viewer}/quantity-0"
    plot = f"{RUN}/plot?key={key}&view=rate&by={'node' if viewer % 2 else 'job'}"
    waits = []
    stop.wait(PAGE_PERIOD_S * viewer / VIEWERS)
    for turn in itertools.count():
        began = time.monotonic()
        get(plot)
        waits.append((began, time.monotonic() - began))
        for target in (f"{RUN}/plot", RUN, f"{RUN}/keys"):
            get(target)
        if turn % 5 == 0:
            get(f"{RUN}/nodes")
        if stop.wait(began + PAGE_PERIOD_S - time.monotonic()):
            break
    return waits


def losses(server: Server, sent: dict[str, Any], shown_joules: float) -> Iterator[Figure]:
    recordings = sent["recordings"]
    unlike = sum(
        zlib.crc32((server.folder / "load" / name).read_bytes()) != recording["crc32"]
        for name, recording in recordings.items()
    )
    yield at_most(f"Of {len(recordings):,} copies, unlike what was sent", unlike, 0, "")
    joules = sum(recording["microjoules"] for recording in recordings.values()) / 1e6
    error = abs(shown_joules / joules - 1) * 1e9
    yield at_most("Live total against the joules sent", error, 1, " ppb")


def run(bench: Workbench) -> Iterator[Figure]:
    short = 20 if bench.quick else 30
    long = 10 * short
    real = short if bench.quick else long
    server = Server(bench)
    simulate = [BUILD / "bin/simulate_nodes", server.url, NODES, long, real]
    nodes = start(bench, [str(word) for word in simulate])
    began = time.monotonic()
    server.await_run(lambda run: run["node_count"] == NODES, 60)

    stop = threading.Event()
    with ThreadPoolExecutor(VIEWERS) as pool:
        viewers = [pool.submit(view, server, viewer, stop) for viewer in range(VIEWERS)]
        try:
            watched, cpu_before = time.monotonic(), server.cpu_seconds()
            time.sleep(max(1, began + short - watched))
            early_mib = server.mib("VmRSS")
            time.sleep(max(0, began + real - time.monotonic()))
            until = time.monotonic()
            busy = (server.cpu_seconds() - cpu_before) / (until - watched)
            server.await_run(lambda run: run["duration_s"] >= long - 2, long)
            late_mib = server.mib("VmRSS")
        finally:
            stop.set()
    waits = sorted(wait for each in viewers for when, wait in each.result() if when < until)
    sent = json.loads(nodes.communicate()[0])
    final = server.await_run(lambda run: run["state"] == "finished", long)

    what = f"{NODES:,} nodes and {VIEWERS} viewers"
    yield at_most(f"CPU with {what}", 100 * busy, 100, "% of a core")
    yield at_most("Peak memory", server.mib("VmHWM"), 500, " MiB")
    detail = f"{number(early_mib)} MiB after {short} s, {number(late_mib)} MiB after {long} s"
    yield at_most("Memory after ten times as long", late_mib / early_mib, 1.1, "x", detail)
    yield at_most("The latest that a node's second was stored", sent["latest_s"], 1, " s")
    median = f"median {number(1000 * waits[len(waits) // 2])} ms"
    yield shown(
        "A plot's answer, 99th percentile", 1000 * waits[len(waits) * 99 // 100], " ms", median
    )
    yield from losses(server, sent, final["energy"]["joules"])
