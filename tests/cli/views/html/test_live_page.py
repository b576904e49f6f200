"""The page of `jobwatt serve`, while four ranks of Open MPI run."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from harness.browser import Chart, amount, cards, panel, rows
from harness.hardware import Simulator
from harness.neighbours import node_with_busy_cpus
from harness.tool import BUILD, Jobwatt, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

JOB = Path(__file__).with_name("ranks_job.py")
RUN = "/?run=steered"
WORK = "counter/job:task:work"


def start_server(tool, *options, listen="127.0.0.1:0", env=None):
    """Its process, the URL that it prints, and that URL's origin."""
    tool.runs.mkdir(exist_ok=True)
    server = tool.start("serve", "--listen", listen, *options, tool.runs, env=env)
    url = server.stdout.readline().strip()
    assert url, server.stderr.read()
    return server, url, url.rpartition("/")[0]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A node of 200 W, whose ranks do 2,000, 4,000, 6,000 and 8,000 of work a second."""
    tool, simulator = Jobwatt(tmp_path_factory.mktemp("live")), Simulator(step=0.01)
    simulator.package(tool.folder / "sys", 200)
    alone = " ".join(map(str, node_with_busy_cpus(simulator, tool.folder / "proc", 0)))
    _, url, origin = start_server(tool, "--grid", "2x2")
    tool.env["PYTHONPATH"] = str(BUILD / "python")
    as_root = "--allow-run-as-root" if os.geteuid() == 0 else ""
    tool.shell(
        f"mpirun.openmpi {as_root} --oversubscribe -n 4 jobwatt run --run-id steered"
        f" {alone} --allow-control -- {sys.executable} {JOB} > log 2>&1 &"
    )
    yield SimpleNamespace(tool=tool, url=url, origin=origin)
    tool.kill_everything()
    simulator.close()


def open_view(page, live, view):
    page.goto(live.url)
    page.goto(live.origin + view)


def await_figure(element, wanted, rel=0.05):
    def is_shown():
        texts = element.all_text_contents()
        return texts and texts[0].strip("-") and amount(texts[0]) == pytest.approx(wanted, rel=rel)

    wait_until(is_shown, 60)


def latest(page, name):
    return panel(page, name).locator("> header b")


def press(page, label):
    panel(page, "Plot").get_by_role("button", name=label, exact=True).click()


def legend(page):
    return panel(page, "Plot").locator(".legend button:visible")


def test_a_run_is_found_from_the_list_with_its_power_and_work(page, live):
    page.goto(live.url)
    assert "token" not in page.url
    page.get_by_role("link", name="steered").click()
    expect(page.locator(".heading .badge")).to_have_text("running")
    await_figure(latest(page, "Power"), 200)
    await_figure(latest(page, "Work per joule"), 100)
    assert cards(page)["Energy"][1].startswith("measured, cpu only")
    assert cards(page)["Time"][1] == "4 ranks on 1 node"
    assert [row[0] for row in rows(page, "Regions")] == ["task"]


def test_the_grid_has_a_chart_for_each_rank(page, live):
    open_view(page, live, RUN)
    cells = page.locator(".rank")
    expect(cells).to_have_count(4)

    def places():
        cell_of = [cells.filter(has_text=f"rank {rank}").bounding_box() for rank in range(4)]
        lefts, tops = (sorted({box[side] for box in cell_of}) for side in "xy")
        return [(tops.index(box["y"]), lefts.index(box["x"])) for box in cell_of]

    assert places() == [(0, 0), (0, 1), (1, 0), (1, 1)]
    for rank in range(4):
        await_figure(cells.filter(has_text=f"rank {rank}").locator("header b"), 2000 * (rank + 1))
    page.get_by_label("Rows and columns").fill("1x4")
    page.keyboard.press("Enter")
    expect(page.locator(".ranks")).to_have_attribute("style", re.compile(r"repeat\(4"))
    assert places() == [(0, 0), (0, 1), (0, 2), (0, 3)]
    page.get_by_role("link", name="rank 2").click()
    expect(legend(page)).to_have_count(2)
    expect(legend(page).first).to_contain_text("rank 2 thread")


def test_the_keyboards_focus_outlasts_updates(page, live):
    open_view(page, live, RUN)
    figure = page.locator(".rank header b").first
    for control in (
        page.get_by_role("link", name="rank 2"),
        panel(page, "Regions").get_by_role("link", name="task"),
        panel(page, "Plot").get_by_role("button", name="Value"),
        panel(page, "Keys").get_by_role("link", name="task", exact=True),
    ):
        control.focus()
        expect(figure).not_to_have_text(figure.inner_text())
        expect(control).to_be_focused()
    for choice in (panel(page, "Plot").get_by_role("button", name="Whole run"), control):
        choice.press("Enter")
        expect(choice.and_(page.locator("[aria-pressed=true], [aria-current]"))).to_be_focused()


def test_every_view_has_a_url(page, live):
    open_view(page, live, f"{RUN}&key={WORK}&grid=off")
    await_figure(latest(page, "Plot"), 20_000)
    press(page, "Threads")
    expect(legend(page)).to_have_count(8)
    press(page, "Ranks")
    expect(legend(page)).to_have_text([f"rank {rank}" for rank in range(4)])
    press(page, "Value")
    press(page, "Whole run")
    query = parse_qs(urlsplit(page.url).query)
    assert [query[part] for part in ("view", "by", "span")] == [["value"], ["rank"], ["whole"]]

    other = page.context.new_page()
    other.goto(page.url)
    pressed = panel(other, "Plot").locator(".options [aria-pressed=true]")
    expect(pressed).to_have_text(["Value", "Ranks", "Whole run", "One chart"])
    totals = Chart(panel(other, "Plot")).read(0.99)
    assert amount(totals["rank 3"]) > 2 * amount(totals["rank 0"]) > 0
    other.close()
    for _ in range(3):
        page.go_back()
    expect(legend(page)).to_have_count(8)


def test_a_new_key_and_its_readings_appear_by_themselves(page, live):
    open_view(page, live, f"{RUN}&grid=off")
    expect(panel(page, "Keys").get_by_role("link", name="job:task:work")).to_be_visible()
    (live.tool.folder / "late").write_text("5")
    panel(page, "Keys").get_by_role("link", name="job:<i>late</i>:a&b=c").click()
    await_figure(latest(page, "Plot"), 5, rel=0)
    (live.tool.folder / "late").write_text("7")
    await_figure(latest(page, "Plot"), 7, rel=0)
    page.get_by_label("Filter keys").fill("PACKAGE")
    expect(panel(page, "Keys").get_by_role("link")).to_have_text(
        ["powercap/package-0", "powercap/package-0/energy"]
    )


def test_parking_workers_lowers_the_rate(page, live):
    open_view(page, live, f"{RUN}&key={WORK}&grid=off")
    await_figure(latest(page, "Plot"), 20_000)
    workers = panel(page, "Workers")
    expect(workers.locator(".worker")).to_have_count(8)
    workers.get_by_label("Park core 0 of rank 3").click()
    expect(workers.locator(".parked")).to_have_count(1)
    expect(workers.locator(".worker")).to_have_count(8)
    workers.get_by_label("Core", exact=True).fill("1")
    workers.get_by_role("button", name="Park", exact=True).click()
    expect(workers.locator(".parked")).to_have_count(5)
    await_figure(latest(page, "Plot"), 6000)
    live.tool("control", "wake", "3")  # which the page did not send
    expect(workers.locator(".parked")).to_have_count(3)
    workers.get_by_label("Core", exact=True).fill("")
    workers.get_by_role("button", name="Wake", exact=True).click()
    expect(workers.locator(".parked")).to_have_count(0)
    await_figure(latest(page, "Plot"), 20_000)
    assert [command for command, _ in rows(page, "Commands")][-2:] == [
        "park all ranks core 1",
        "park rank 3 core 0",
    ]


def test_the_page_ends_with_the_reports_energy(page, live):
    open_view(page, live, RUN)
    expect(page.locator(".rank")).to_have_count(4)
    (live.tool.folder / "stop").touch()
    expect(page.locator(".heading .badge")).to_have_text("finished")
    report = live.tool.report()
    assert amount(cards(page)["Energy"][0]) == pytest.approx(report["energy"]["joules"], rel=0.006)
    expect(panel(page, "Workers")).to_be_hidden()

    power = Chart(panel(page, "Power"))
    seconds = 2 * amount(power.read(0.5)["time"])
    for each in report["control"]:
        assert each["command"] in power.read(each["time_s"] / seconds)


@pytest.mark.usefixtures("idle_node")
def test_it_asks_for_the_token_and_outlasts_its_server(page, jobwatt):
    secret = {"JOBWATT_TOKEN": "0123456789abcdef0123456789abcdef"}
    server, url, origin = start_server(jobwatt, env=secret)
    page.goto(url)
    page.get_by_label("Token", exact=True).fill(secret["JOBWATT_TOKEN"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("There is no run yet")).to_be_visible()
    server.kill()
    server.communicate()
    expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
    jobwatt("run", "--run-id", "meanwhile", "--", "sleep", "0.2")
    start_server(jobwatt, listen=urlsplit(origin).netloc, env=secret)
    page.get_by_role("link", name="meanwhile").click()
    expect(page.locator(".card .value").first).to_contain_text("~")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.goto(f"{origin}/?run=absent")
    expect(page.get_by_role("alert")).to_contain_text("absent")
