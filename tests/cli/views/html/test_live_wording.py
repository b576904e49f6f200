"""The live page says of a run what the report says, and no more than it knows."""

import os
import shutil
import signal
import sys

import pytest
from harness.browser import amount, cards, panel, rows, save_report
from harness.hardware import overwrite
from harness.neighbours import node_with_busy_cpus, slurm_job_with_a_quarter
from harness.server import FORWARD_TOKEN, Server
from harness.tool import BUILD, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

PYTHON = {"PYTHONPATH": str(BUILD / "python")}
COUNTING = """
import os, time, jobwatt
work = jobwatt.Counter("job:task:work")
before = time.monotonic()
while not os.path.exists("stop"):
    with jobwatt.region("task"):
        time.sleep(0.02)
    before, then = time.monotonic(), before
    work.add(1000 * (before - then))
"""
WORKER = """
import os, sys, time, jobwatt
worker = jobwatt.Worker(int(sys.argv[1]))
while not os.path.exists("stop" + sys.argv[1]):
    worker.poll()
    time.sleep(0.02)
"""


@pytest.fixture
def server(jobwatt):
    jobwatt.runs.mkdir()
    return Server(jobwatt, jobwatt.runs).start()


def open_run(page, server, run="r"):
    page.goto(f"{server.url}/?token={server.token}&run={run}")
    return page.locator(".heading .badge")


def await_card(page, label, wanted, rel):
    def is_shown():
        value = cards(page).get(label, "-")[0]
        return value[-1] in "JW" and amount(value) == pytest.approx(wanted, rel=rel)

    wait_until(is_shown, 60)


@pytest.mark.parametrize(
    ("script", "ending", "code", "number"),
    [("exit 3", "exit 3", 3, None), ("kill -TERM $$", "SIGTERM", None, 15)],
)
def test_a_job_that_failed_is_not_called_finished(
    page, jobwatt, server, script, ending, code, number
):
    jobwatt("run", "--run-id", "r", "--", "sh", "-c", script, status=None)
    expect(open_run(page, server)).to_have_text(ending)
    page.get_by_role("link", name="Runs").click()
    expect(page.locator("td .badge.failed")).to_have_text(ending)
    report = jobwatt.report()
    for run in (server.get("runs/r"), *server.get("runs")["runs"]):
        assert (run["exit_code"], run["signal"]) == (report["exit_code"], number)
        assert code in (None, run["exit_code"])
    assert f": {ending}," in jobwatt("top", "--once").stdout


def test_missing_readings_get_the_reports_caveats(page, jobwatt, server, simulator, sysfs):
    package = simulator.package(sysfs, 100)
    alone = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    command = ("--no-estimate", sys.executable, "-c", COUNTING)
    job = jobwatt.start("run", "--run-id", "r", *alone, *command, env=PYTHON)
    server.await_answer("runs/r", lambda run: run["duration_s"] > 3)
    package.frozen = True
    wait_until(lambda: overwrite(package.path, "x" * 20) or jobwatt.report()["energy"]["missing_s"])
    (jobwatt.folder / "stop").touch()
    job.communicate()

    expect(open_run(page, server)).to_have_text("finished")
    live, per_joule = cards(page), rows(page, "Counters")[0][-1]
    assert live["Mean power"][0].startswith("at least ")
    assert per_joule.startswith("at most ")
    assert live["Mean power"][0] in jobwatt("top", "--once").stdout
    page.goto(save_report(jobwatt).as_uri())
    assert [cards(page)[label] for label in ("Energy", "Mean power")] == [
        live["Energy"],
        live["Mean power"],
    ]
    assert rows(page, "Counters")[0][-1] == per_joule


def test_every_view_leads_with_the_jobs_share(page, jobwatt, server, simulator, sysfs):
    simulator.package(sysfs, 400)
    flags, slurm = slurm_job_with_a_quarter(simulator, sysfs, jobwatt.folder / "proc")
    command = (sys.executable, "-c", COUNTING)
    job = jobwatt.start("run", "--run-id", "r", *flags, *command, env=PYTHON | slurm)
    open_run(page, server)
    await_card(page, "Power now", 100, rel=0.05)
    assert "with others" in cards(page)["Power now"][1]
    expect(panel(page, "Power")).to_contain_text("the job's share")
    work = panel(page, "Work per joule").locator("> header b")
    wait_until(lambda: amount(work.inner_text() + " 0") == pytest.approx(10, rel=0.05))
    jobwatt("run", "--run-id", "r", *flags, "true", env=slurm | {"SLURM_PROCID": "1"})
    (jobwatt.folder / "stop").touch()
    job.communicate()

    expect(page.locator(".heading .badge")).to_have_text("finished")
    report, run = jobwatt.report(), server.get("runs/r")
    joules = report["job_share"]["energy"]["joules"]
    assert joules == pytest.approx(report["energy"]["joules"] / 4, rel=0.05)
    label, (share, _) = next(iter(cards(page).items()))
    assert (label, amount(share)) == ("Job's share", pytest.approx(joules, rel=0.006))
    own = report["regions"][0]["own"]["job_share"]["energy"]["joules"]
    assert amount(rows(page, "Regions")[0][4]) == pytest.approx(own, rel=0.006)
    assert run["regions"][0]["job_share"]["energy"]["joules"] == pytest.approx(own)
    assert run["counters"][0]["per_joule"] == pytest.approx(report["counters"][0]["per_joule"])
    assert share in rows(page, "Nodes")[0]
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("row", name="finished")).to_contain_text(share)
    metrics = server.request("GET", "/metrics").content.decode()
    line = metrics.partition('jobwatt_run_job_share_energy_joules_total{run="r"} ')[2]
    assert float(line.split()[0]) == pytest.approx(joules)
    assert share in jobwatt("top", "--once").stdout.splitlines()[1]
    page.goto(save_report(jobwatt).as_uri())
    assert next(iter(cards(page).items()))[1][0] == share
    expect(page.locator(".chart.power")).to_contain_text("with others")


def test_a_share_too_small_to_resolve_is_said_to_be_so(page, jobwatt, server, simulator, sysfs):
    simulator.package(sysfs, 400)
    busy = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 8)
    jobwatt("run", "--run-id", "r", *busy, "sleep", "1")
    expect(open_run(page, server)).to_have_text("finished")
    value, note = cards(page)["Job's share"]
    assert value.startswith("under ")
    assert "too small to resolve" in note
    assert server.get("runs/r")["job_share"]["too_small_to_resolve"]
    assert value in jobwatt("report").stdout
    assert f"Energy  {value}, the job's share, too small" in jobwatt("top", "--once").stdout


def test_a_run_that_is_removed_and_made_again_is_shown_alone(
    page, jobwatt, server, simulator, sysfs
):
    simulator.package(sysfs, 200)
    alone = node_with_busy_cpus(simulator, jobwatt.folder / "proc", 0)
    first = jobwatt.start(
        "run", "--run-id", "r", *alone, sys.executable, "-c", COUNTING, env=PYTHON
    )
    badge = open_run(page, server)
    expect(panel(page, "Keys")).to_contain_text("job:task:work")
    # The server is not to see the folder go.
    server.process.send_signal(signal.SIGSTOP)
    (jobwatt.folder / "stop").touch()
    first.communicate()
    shutil.rmtree(jobwatt.runs / "r")
    report = jobwatt.measure("--run-id", "r", *alone, "sleep", "0.3")
    server.process.send_signal(signal.SIGCONT)
    await_card(page, "Energy", report["energy"]["joules"], rel=0.006)
    expect(badge).to_have_text("finished")
    expect(panel(page, "Keys")).not_to_contain_text("job:task:work")
    expect(page.locator(".warnings").get_by_text("cannot read")).to_have_count(0)


def test_a_server_that_hangs_or_dies_is_noticed_anywhere_on_the_page(page, jobwatt, server):
    jobwatt.start("run", "--run-id", "r", "sleep", "600")
    page.set_viewport_size({"width": 1280, "height": 400})
    badge = open_run(page, server)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        os.kill(server.process.pid, signal.SIGCONT)
        expect(badge).to_have_text("running")
        expect(page.get_by_role("alert")).to_be_hidden()
        assert "Power now" in cards(page)
        panel(page, "Devices").scroll_into_view_if_needed()
        os.kill(server.process.pid, number)
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1, timeout=15_000)
        expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
        seen = page.locator("main").inner_text().lower()
        assert "running" not in seen
        assert "power now" not in seen


def test_a_wrong_token_is_refused_aloud_and_a_pasted_address_is_taken(page, server):
    page.goto(server.url)
    field = page.get_by_label("Token", exact=True)
    expect(field).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    for entered, answer in {
        "wrong": "not this server's",
        FORWARD_TOKEN: "can only forward",
        "wrong €": "not this server's",
        f"{server.url}/?run=r": "holds no token",
    }.items():
        field.fill(entered)
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(answer)
    field.fill(f" {server.url}/?token={server.token} ")
    field.press("Enter")
    expect(page.get_by_text("There is no run yet")).to_be_visible()
    page.goto(f"{server.url}/?token=outdated")
    expect(page.get_by_role("alert")).to_contain_text("not this server's")


def test_the_workers_are_those_of_the_program_that_runs_now(page, jobwatt, server):
    (jobwatt.folder / "worker.py").write_text(WORKER)
    script = f"{sys.executable} worker.py 1; {sys.executable} worker.py 7"
    jobwatt.start("run", "--run-id", "r", "--allow-control", "sh", "-c", script, env=PYTHON)
    open_run(page, server)
    expect(page.locator(".worker")).to_have_text(["core 1: running"])
    (jobwatt.folder / "stop1").touch()
    expect(page.locator(".worker")).to_have_text(["core 7: running"])

    page.locator(".worker").focus()
    for state in ("parked", "running"):
        page.keyboard.press("Enter")
        expect(page.locator(".worker:focus")).to_have_text(f"core 7: {state}")
