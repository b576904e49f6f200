"""`report --format html`, opened from a file in Chromium."""

import os
import pty
import sys

import pytest
from harness.browser import Chart, amount, cards, panel, places_of, rows, save_report
from harness.hardware import Simulator
from harness.neighbours import node_with_busy_cpus
from harness.tool import BUILD, Jobwatt, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;"
JOB = f"""
import time, jobwatt
work = jobwatt.Counter("job:<b>:work")
with jobwatt.region({MARKUP!r}):
    time.sleep(2)
with jobwatt.region("solve"):
    for _ in range(100):
        time.sleep(0.02)
        work.add(1000)
"""
WORKER = """
import os, time, jobwatt
worker = jobwatt.Worker(3)
while not os.path.exists("stop"):
    worker.poll()
    with jobwatt.region("task"):
        time.sleep(0.01)
"""
PYTHON = {"PYTHONPATH": str(BUILD / "python")}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Nodes of 100, 300 and 900 W, each with 20 W of memory. Gives the page and the JSON report."""
    tool, simulator = Jobwatt(tmp_path_factory.mktemp("measured")), Simulator()
    tool.env |= PYTHON
    alone = node_with_busy_cpus(simulator, tool.folder / "proc", 0)
    jobs = []
    for host, watts in {"n2": 100, "n9": 900, "n10": 300}.items():
        sysfs = tool.folder / host
        simulator.package(sysfs, watts)
        simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 20)
        place = ["--run-id", "r", "--name", MARKUP, "--node-name", host, "--sysfs", sysfs]
        jobs.append(tool.start("run", *place, *alone, "--", sys.executable, "-c", JOB))
    for job in jobs:
        _, said = job.communicate()
        assert job.returncode == 0, said
    simulator.close()
    return save_report(tool), tool.report()


def chart(page, kind):
    return Chart(page.locator(f".chart.{kind}").first)


def typical(chart, name, y=0.5):
    """Over the middle of the chart, where every node has begun."""
    return chart.mean(name, 0.3, 0.75, y)


def test_the_page_has_the_reports_figures_and_asks_for_nothing(page, measured):
    file, report = measured
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    figures = cards(page)
    value, note = figures["Energy"]
    assert amount(value) == pytest.approx(report["energy"]["joules"], rel=0.006)
    assert note.startswith("measured, cpu + dram")
    assert amount(figures["Mean power"][0]) == pytest.approx(report["mean_watts"], rel=0.006)
    assert "an assumed 475 g/kWh" in figures["CO2e"][1]
    assert requests == [file.as_uri()]
    assert "Permission is hereby granted" in file.read_text()


def test_charts_show_devices_nodes_regions_and_counters(page, measured):
    page.goto(measured[0].as_uri())
    for name, watts in {"total": 1360, "package-0": 1300, "dram-0": 60}.items():
        assert typical(chart(page, "power"), name) == pytest.approx(watts, rel=0.05)
    for row, (host, watts) in enumerate({"n2": 120, "n9": 920, "n10": 320}.items()):
        assert typical(chart(page, "nodes"), host, (row + 0.5) / 3) == pytest.approx(
            watts, rel=0.05
        )
    regions, counter = chart(page, "regions"), chart(page, "counter")
    lane = 0.25 if "solve" in regions.read(0.5, 0.25) else 0.75
    assert regions.read(0.33, lane)["solve"] == "0 threads"
    assert amount(regions.read(0.8, lane)["solve"]) == pytest.approx(3, abs=0.1)
    assert counter.read(0.33)["job:<b>:work"] == "0 /s"
    assert max(amount(counter.read(x)["job:<b>:work"]) for x in (0.7, 0.75, 0.8)) > 10_000

    page.get_by_label("Node", exact=True).select_option(index=2)
    assert typical(chart(page, "power"), "package-0") == pytest.approx(900, rel=0.05)
    page.get_by_role("button", name="package-0").click()
    assert "package-0" not in chart(page, "power").read(0.5)
    page.get_by_role("heading", name="memory").click()
    assert chart(page, "resource[open]").read(0.5)["memory/host"].endswith("iB")


def test_all_charts_zoom_together(page, measured):
    page.goto(measured[0].as_uri())
    charts = [chart(page, kind) for kind in ("power", "nodes", "regions", "counter")]

    def times_at(x):
        return [amount(each.read(x)["time"]) for each in charts]

    whole = 2 * times_at(0.5)[0]
    charts[2].drag(0.5, 0.75)
    assert times_at(0.2) == pytest.approx([0.55 * whole] * 4, rel=0.01)
    page.get_by_label("Later").click()
    assert times_at(0.2) == pytest.approx([0.675 * whole] * 4, rel=0.01)
    charts[0].area.dblclick()
    assert times_at(0.5) == pytest.approx([0.5 * whole] * 4, rel=0.01)


def test_tables_sort_by_amount_and_names_as_people_do(page, measured):
    page.goto(measured[0].as_uri())

    def hosts_by(heading):
        panel(page, "Nodes").get_by_role("button", name=heading).first.click()
        return [row[0] for row in rows(page, "Nodes")]

    # The lowest is in joules and the others are in kilojoules.
    assert hosts_by("job's share") == ["n9", "n10", "n2"]
    assert hosts_by("job's share") == ["n2", "n10", "n9"]
    assert hosts_by("node") == ["n2", "n9", "n10"]


def test_names_stay_text(browser, page, measured):
    page.goto(measured[0].as_uri())
    assert page.title().startswith(MARKUP)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    assert MARKUP in [row[0] for row in rows(page, "Regions")]
    assert any(MARKUP in chart(page, "regions").read(0.3, lane) for lane in (0.25, 0.75))
    assert page.locator("img").count() == 0
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(measured[0].as_uri())
        assert plain.locator("pre").text_content().startswith(f"{MARKUP} finished")


def test_it_follows_the_systems_theme_until_told_otherwise(page, measured):
    def ground_and_total():
        picture = chart(page, "power").picture()
        ground = max(picture.getcolors(1 << 20))[1]
        darkest, lightest = picture.convert("L").getextrema()
        return ("dark" if sum(ground) < 200 else "light"), lightest - darkest > 180

    page.emulate_media(color_scheme="dark")
    page.goto(measured[0].as_uri())
    assert ground_and_total() == ("dark", True)
    page.get_by_role("button", name="Light / dark").click()
    assert ground_and_total() == ("light", True)


def test_a_peak_of_one_second_on_one_of_1000_nodes_survives(page, jobwatt, spiky_run):
    file = save_report(jobwatt, spiky_run)
    assert file.stat().st_size < 5e6
    page.goto(file.as_uri())
    nodes = chart(page, "nodes")
    darkest = places_of(nodes.picture(), lambda red, green, blue: red < 100 and green < 40)
    assert darkest
    assert all(place == pytest.approx((0.75, 0.5), abs=0.01) for place in darkest)
    x, y = darkest[len(darkest) // 2]
    assert {"n500": "1.20 kW"}.items() <= nodes.read(x, y + 0.0015).items()
    page.get_by_role("button", name="Mean", exact=True).click()
    assert nodes.read(x, y + 0.0015)["n500"] == "242 W"

    power = chart(page, "power")
    power.drag(0.74, 0.76)
    assert "200 kW (200 kW to 201 kW)" in [power.read(x / 100)["total"] for x in range(46, 56)]
    assert len(rows(page, "Nodes")) == 12
    panel(page, "Nodes").get_by_role("button", name="with others").click()
    assert rows(page, "Nodes")[0][0] == "n7"
    panel(page, "Nodes").get_by_role("button", name="Show all").click()
    assert len(rows(page, "Nodes")) == 1000


@pytest.mark.usefixtures("idle_node")
def test_an_estimate_says_so_and_bytes_that_are_no_text_do_no_harm(page, jobwatt):
    jobwatt("run", "--quiet", "--name", os.fsdecode(b"caf\xe9"), "--", "sleep", "0.3")
    page.goto(save_report(jobwatt).as_uri())
    expect(page.locator("h1")).to_contain_text("caf\N{REPLACEMENT CHARACTER} finished")
    assert cards(page)["Mean power"][0].startswith("~")
    assert "cpu (estimated)" in chart(page, "power").read(0.5)


def test_commands_are_marked_on_every_chart(page, jobwatt):
    job = jobwatt.start("run", "--allow-control", sys.executable, "-c", WORKER, env=PYTHON)
    jobwatt.await_recording()
    wait_until(lambda: jobwatt("control", "park", "0", "3", status=None).returncode == 0)
    jobwatt("control", "wake")
    (jobwatt.folder / "stop").touch()
    job.communicate()
    report = jobwatt.report()
    park, *_, wake = report["control"]

    page.goto(save_report(jobwatt).as_uri())
    assert rows(page, "Commands")[-1][0] == wake["command"] == "wake all ranks all cores"
    for kind in ("power", "regions"):
        assert "park rank 0 core 3" in chart(page, kind).read(park["time_s"] / report["duration_s"])
        assert "park rank 0 core 3" not in chart(page, kind).read(0.01)


def test_time_without_readings_is_a_gap(page, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    jobwatt("run", "--run-id", "first", "--", "sleep", "0.5")
    jobwatt.shell("sleep 2")
    jobwatt("run", "--run-id", "second", "--", "sleep", "0.5")
    page.goto(save_report(jobwatt, "first", "second").as_uri())
    power = chart(page, "power")
    assert power.read(0.5)["package-0"] == "-"
    assert amount(power.read(0.04)["package-0"]) > 0


def test_a_run_with_no_energy_still_has_a_page(page, jobwatt):
    jobwatt("run", "--exclude-sources", "*", "--no-estimate", "--", "true")
    page.goto(save_report(jobwatt).as_uri())
    assert cards(page)["Energy"][0] == "-"
    expect(page.get_by_text("Nothing was read.")).to_be_visible()


def test_a_terminal_is_not_flooded(jobwatt):
    ours, theirs = pty.openpty()
    done = jobwatt("report", "--format", "html", stdout=theirs, status=2)
    os.close(ours)
    os.close(theirs)
    assert "> report.html" in done.stderr
