"""The HTML report on a generated run of 1,000 nodes: its size, and how soon Chromium shows it."""

import resource
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from bench.figures import Figure, at_most, number, shown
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
    yield at_most("Time to draw it", median(loads), 1, " s", f"at worst {number(max(loads))} s")
    yield shown("CPU time of the page's thread in that", median(cpus), " s")
    yield shown("Time to zoom", 1000 * median(zooms), " ms")
    yield shown("CPU time to write it", cpu_seconds, " s")
