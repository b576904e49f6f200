"""The pages in Chromium: the HTML report of 1,000 nodes, and how fresh the live page is."""

import resource
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from bench.figures import Figure, at_most, number, shown
from bench.serve import Server, start
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench

NODES = 1000
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

# A frame's callback runs before it is painted, so the second one comes after the first paint.
AFTER_PAINT = "await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
LOADED = f"async () => {{ {AFTER_PAINT}; return performance.now() / 1000; }}"
ZOOMED = f"""async () => {{
    const began = performance.now();
    document.querySelector("[aria-label='Zoom in']").click();
    {AFTER_PAINT};
    return (performance.now() - began) / 1000;
}}"""

# Sets a counter to 1, 2, 3... at a pace that is no multiple of any other, and then says when.
COUNTING_JOB = """
import sys, time, jobwatt
counter, times = jobwatt.Counter("bench:page:reading"), []
counter.set(0)
sys.stdin.readline()
for reading in range(1, int(sys.argv[1]) + 1):
    times.append(time.time())
    counter.set(reading)
    time.sleep(0.137)
print(*times, flush=True)
sys.stdin.readline()
"""
LATEST = "[aria-label=Plot] > header b"
FIRST_SEEN = f"""count => new Promise(done => {{
    const times = [];
    const look = () => {{
        const shown = Number(document.querySelector("{LATEST}").textContent);
        while (times.length < shown) times.push(Date.now() / 1000);
        if (times.length < count) requestAnimationFrame(look); else done(times);
    }};
    look();
}})"""


def reading_ages(bench: Workbench, browser: Browser) -> list[float]:
    """From the job's call until the page has that value or a later one, through a forwarder."""
    count = 40 if bench.quick else 200
    server = Server(bench)
    bench.env["PYTHONPATH"] = str(BUILD / "python")
    run = [str(JOBWATT), "run", "--quiet", "--run-id", "live", "--out", str(bench.folder / "own")]
    job = start(bench, [*run, "--live", server.url, sys.executable, "-c", COUNTING_JOB, str(count)])
    assert job.stdin is not None
    page = browser.new_page()
    page.goto(f"{server.url}?token={server.token}&run=live&key=counter/bench:page:reading")
    page.locator(LATEST, has_text="0").wait_for()
    print(file=job.stdin, flush=True)
    seen = page.evaluate(FIRST_SEEN, count)
    return [later - float(then) for then, later in zip(job.communicate()[0].split(), seen)]


def seconds_to_draw(browser: Browser, file: Path) -> tuple[float, float, float]:
    """From the start of the navigation, in the page's own CPU time, and then for a zoom."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(file.as_uri())
        loaded = page.evaluate(LOADED)
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        (cpu,) = (metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        times = loaded, cpu, page.evaluate(ZOOMED)
        for chart in ("power", "nodes", "regions", "counter"):
            if page.locator(f".chart.{chart} canvas").count() == 0:
                raise BenchError(f"the page has no chart of {chart}")
        return times


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(bench: Workbench) -> Iterator[Figure]:
    chromium = shutil.which("chromium")
    if not chromium:
        raise BenchError("there is no chromium on the PATH")
    # At six minutes every chart is thinned to as many bins as it can have: no page is larger.
    seconds = 36 if bench.quick else 359
    folder = bench.folder / "slurm-4711.0"
    bench.run([BUILD / "bin/generate_run", folder, NODES, seconds, 100, "marked"])
    bench.run([JOBWATT, "report", folder])
    before = children_cpu_seconds()
    file = bench.folder / "report.html"
    file.write_text(bench.run([JOBWATT, "report", "--format", "html", folder]), encoding="utf-8")
    cpu_seconds = children_cpu_seconds() - before
    yield at_most(f"Size of the page for {NODES:,} nodes", file.stat().st_size / 1e6, 5, " MB")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        loads, cpus, zooms = zip(*(seconds_to_draw(browser, file) for _ in range(7)))
        ages = reading_ages(bench, browser)
    yield at_most("Time to draw it", median(loads), 1, " s", f"at worst {number(max(loads))} s")
    yield shown("CPU time of the page's thread in that", median(cpus), " s")
    yield shown("Time to zoom", 1000 * median(zooms), " ms")
    yield shown("CPU time to write it", cpu_seconds, " s")
    detail = f"median {number(median(ages))} s"
    yield at_most("A reading's way to the live page, at worst", max(ages), 2, " s", detail)
