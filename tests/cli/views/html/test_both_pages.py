"""What the HTML report and the live page do alike, on a run with long names that has ended."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness.browser import Chart, amount, cards, drawn_texts, panel, rows, save_report
from harness.hardware import Simulator
from harness.neighbours import node_with_busy_cpus
from harness.server import Server
from harness.tool import BUILD, Jobwatt, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

HOSTS = [f"rack07-node{number}.cluster.example.org" for number in (11, 12)]
WORK = "counter/model:training:samples_that_were_seen_by_the_optimiser_so_far"
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tool, simulator = Jobwatt(tmp_path_factory.mktemp("names")), Simulator()
    tool.env["PYTHONPATH"] = str(BUILD / "python")
    alone = node_with_busy_cpus(simulator, tool.folder / "proc", 0)
    jobs = []
    for host in HOSTS:
        simulator.package(tool.folder / host, 100)
        simulator.rapl(tool.folder / host, "intel-rapl:0:0", "dram", 20)
        place = ["--run-id", "r", "--node-name", host, "--sysfs", tool.folder / host, *alone]
        command = [sys.executable, Path(__file__).with_name("names_job.py")]
        jobs.append(tool.start("run", *place, "--name", "a_long_name_" * 6, "--", *command))
    for job in jobs:
        _, said = job.communicate()
        assert job.returncode == 0, said
    simulator.close()
    server = Server(tool, tool.runs).start()
    server.await_answer("runs/r", lambda run: run["state"] == "finished")
    live = f"{server.url}/?token={server.token}&run=r"
    yield SimpleNamespace(tool=tool, report=save_report(tool).as_uri(), live=live)
    tool.kill_everything()


@pytest.fixture(params=["report", "live"])
def address(request, run):
    """Of a page whose first chart has several lines."""
    return run.report if request.param == "report" else f"{run.live}&key=power&by=node"


def first_chart(page):
    expect(page.locator(".legend [aria-pressed]").first).to_be_visible()
    return Chart(page.locator(".uplot").first)


def zoomed_range(page):
    expect(page.locator(".range")).to_contain_text(" s to ")
    return [float(time) for time in re.findall(r"[\d.]+", page.locator(".range").inner_text())]


def length_of(chart):
    return 2 * amount(chart.read(0.5)["time"])


def test_a_drag_that_ends_outside_the_chart_zooms_to_where_it_went(page, address):
    page.goto(address)
    chart = first_chart(page)
    length = length_of(chart)
    for x, y, wanted in [
        (1.01, 0.5, (0.5, 1)),
        (-0.02, 0.5, (0, 0.5)),
        (0.8, -0.05, (0.5, 0.8)),
        (0.8, 1.05, (0.5, 0.8)),
        (0.3, 1.4, (0.3, 0.5)),
    ]:
        chart.drag(0.5, x, y)
        assert [time / length for time in zoomed_range(page)] == pytest.approx(wanted, abs=0.02)
        page.get_by_label("Reset zoom").click()


def test_fingers_zoom_and_a_tap_reads_a_chart(phone, address):
    phone.goto(address)
    chart = first_chart(phone)
    chart.touch((0.5, 0.5))
    length = 2 * amount(chart.area.locator(".tip:visible .note").inner_text())
    chart.touch((0.25, 0.75))
    assert zoomed_range(phone) == pytest.approx([0.25 * length, 0.75 * length], abs=0.03 * length)
    # Not by the button: Chromium takes a tap just after a swipe for the end of that swipe.
    phone.goto("about:blank")
    phone.goto(address)
    chart = first_chart(phone)
    chart.touch((0.4, 0.1), (0.6, 0.9))
    assert zoomed_range(phone) == pytest.approx([0.375 * length, 0.625 * length], abs=0.03 * length)


def test_the_url_holds_the_zoom_and_the_hidden_lines(page, address):
    page.goto(address)
    first_chart(page).drag(0.1, 0.2)
    entry = page.locator(".legend [aria-pressed]").nth(1)
    entry.click()
    page.wait_for_url(re.compile("zoom=.*hide="))

    other = page.context.new_page()
    other.goto(page.url)
    assert zoomed_range(other) == pytest.approx(zoomed_range(page), abs=0.002)
    expect(other.locator(".legend > [aria-pressed=false]")).to_have_text([entry.inner_text()])
    assert entry.inner_text() not in first_chart(other).read(0.5)
    other.get_by_label("Reset zoom").click()
    other.wait_for_url(lambda url: "zoom=" not in url and "hide=" in url)


def test_the_url_of_a_report_holds_the_node(page, run):
    page.goto(run.report)
    page.get_by_label("Node", exact=True).select_option(HOSTS[1])
    page.reload()
    expect(page.get_by_label("Node", exact=True)).to_have_value(HOSTS[1])
    expect(page.locator(".chart.nodes")).to_have_count(0)


def test_nothing_is_wider_than_a_phone(page, run, address):
    page.set_viewport_size(PHONE)
    for url in (address, f"{run.live}&key={WORK}&by=thread&host={HOSTS[0]}"):
        page.goto(url)
        first_chart(page)
        for element in page.locator(".uplot:visible").all():
            for x in (0.05, 0.45, 0.55, 0.95):
                Chart(element).point_at(x)
                tip = element.locator(".tip").bounding_box()
                assert 0 <= tip["x"] <= PHONE["width"] - tip["width"]
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_rows_have_their_whole_names_and_lanes_are_ordered_by_energy(page, run):
    drawn = drawn_texts(page)
    page.goto(run.report)
    by_energy = [row[0] for row in rows(page, "Regions") if row[0] != "(unmarked)"]
    assert by_energy[:3] == [f"model.encoder.layers.{layer}.attention" for layer in (2, 10, 1)]
    assert wait_until(lambda: drawn(".chart.regions"))[-6:] == by_energy
    assert drawn(".chart.nodes")[-2:] == HOSTS


def test_names_that_have_no_room_keep_what_tells_them_apart(page, run):
    page.set_viewport_size(PHONE)
    drawn = drawn_texts(page)
    page.goto(run.report)
    lanes = wait_until(lambda: drawn(".chart.regions"))[-6:]
    assert len(set(lanes)) == 6
    assert all("…" in lane for lane in lanes)
    assert "2.attention" in lanes[0]
    assert [re.search(r"node\d+", label)[0] for label in drawn(".chart.nodes")[-2:]] == [
        "node11",
        "node12",
    ]


def test_a_counter_that_is_set_has_one_value_in_charts_and_tables(page, run):
    assert re.search(r"model:training:loss +0.0200 ", run.tool("report").stdout)
    page.goto(run.report)
    assert rows(page, "Counters that are set")[0][:2] == ["model:training:loss", "0.0200"]
    chart = Chart(page.locator(".chart.counter").filter(has_text="loss"))
    assert chart.read(0.6)["model:training:loss"] == "0.0200"

    page.goto(f"{run.live}&key=counter/model:training:loss")
    expect(panel(page, "Plot").locator("> header b")).to_have_text("0.0200")
    assert rows(page, "Counters")[0][:2] == ["model:training:loss", "0.0200"]
    assert Chart(panel(page, "Plot")).read(0.15)["job"] == "0.0200"


def test_lists_that_are_cut_short_can_be_opened(page, run):
    page.goto(run.report)
    summary = panel(page, "Summary")
    expect(summary).not_to_contain_text("layers.1.feed_forward")
    summary.get_by_role("button", name="and 3 more").click()
    expect(summary).to_contain_text("layers.1.feed_forward")

    page.goto(f"{run.live}&key={WORK}&by=thread&host={HOSTS[0]}")
    legend = panel(page, "Plot").locator(".legend")
    legend.get_by_role("button", name="and 4 more").click()
    expect(legend.locator("[aria-pressed]")).to_have_count(20)


def test_warnings_of_further_nodes_can_be_opened(page, jobwatt):
    for host in ("n1", "n2"):
        jobwatt("run", "--run-id", "r", "--node-name", host, "--no-estimate", "--", "sleep", "0.2")
    server = Server(jobwatt, jobwatt.runs).start()
    for url in (save_report(jobwatt).as_uri(), f"{server.url}/?token={server.token}&run=r"):
        page.goto(url)
        warning = page.locator(".warnings > li").filter(has_text="n1: ").first
        expect(warning.get_by_text("n2: ")).to_be_hidden()
        warning.get_by_text("and 1 more like it").click()
        expect(warning.get_by_text("n2: ")).to_be_visible()


def test_work_per_joule_says_why_it_has_no_ranks(page, run):
    page.goto(f"{run.live}&key={WORK}&by=rank")
    plot = panel(page, "Plot")
    plot.get_by_role("button", name="Per joule").click()
    expect(plot.get_by_role("status")).to_contain_text("energy is known only for whole nodes")
    plot.get_by_role("button", name="Rate").click()
    expect(plot.get_by_role("button", name="Ranks")).to_have_attribute("aria-pressed", "true")
    expect(plot.get_by_role("status")).to_have_count(0)


def test_a_click_on_a_node_brings_its_plot_into_view(page, run):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.goto(run.live)
    expect(page.locator(".uplot").first).to_be_visible()
    link = panel(page, "Nodes").get_by_role("link", name=HOSTS[1])
    link.scroll_into_view_if_needed()
    expect(panel(page, "Plot")).not_to_be_in_viewport(ratio=0.5)
    link.click()
    expect(panel(page, "Plot")).to_contain_text(f"only {HOSTS[1]}")
    expect(panel(page, "Plot").locator(".u-over")).to_be_in_viewport(ratio=1)


def test_tiny_figures_have_units_and_sort_by_amount(page, jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    job = (
        "import time, jobwatt\n"
        "for name, seconds in {'brief': 0, 'long': 0.3}.items():\n"
        "    with jobwatt.region(name): seconds and time.sleep(seconds)"
    )
    alone = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    jobwatt("run", *alone, sys.executable, "-c", job, env={"PYTHONPATH": str(BUILD / "python")})
    text = jobwatt("report").stdout
    assert not re.search(r"\de-\d|0\.000\d", text.partition("\nRun\n")[0])
    page.goto(save_report(jobwatt).as_uri())
    cost = cards(page)["Cost"][0]
    assert re.fullmatch(r"[\d.]+ EUR per (1,000|million) runs", cost)
    assert cost in text
    panel(page, "Regions").get_by_role("button", name="own time").click()
    (long, _, *_), (brief, _, time, *_), _ = rows(page, "Regions")
    assert (long, brief) == ("long", "brief")
    assert re.fullmatch(r"[1-9][\d.]* [nµm]s", time)
