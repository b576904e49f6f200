"""A real program beside a busy neighbour has one share, in every view."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from harness.account import Account
from harness.browser import CHROMIUM_FLAGS, amount, cards
from harness.cluster import expected_watts, node_watts
from harness.server import Server
from harness.tool import BUILD
from playwright.sync_api import expect, sync_playwright

LAMMPS = "lmp -in /usr/share/lammps/examples/melt/in.melt -log none"
NEIGHBOUR = "sh -c 'touch busy; until [ -e done ]; do :; done'"


def lammps_cpu_s(output):
    """By its own account, without its start."""
    seconds, ranks = re.search(r"Loop time of (\S+) on (\d+) procs", output).groups()
    percent = re.search(r"(\S+)% CPU use", output).group(1)
    return float(seconds) * int(ranks) * float(percent) / 100


def first_cards(*addresses):
    """The label and the figure that each page leads with."""
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium on the PATH")
    found = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
        for address in addresses:
            page.goto(address)
            expect(page.locator(".card").first).to_contain_text(" J")
            label, (figure, _) = next(iter(cards(page).items()))
            found.append((label, figure))
    return found


def share_in_python(login):
    script = "import jobwatt; print(jobwatt.load('melt').job_share.joules)"
    env = {**login.env, "PYTHONPATH": str(BUILD / "python")}
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=login.folder, env=env))


def joules_of(figures):
    return figures["job_share"]["energy"]["joules"]


@pytest.mark.clusters("cgroup")
def test_lammps_beside_a_busy_neighbour(login):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")
    neighbour = login.begin(f"srun -w n1 -n2 {NEIGHBOUR}")
    login.type("until [ -e busy ]; do sleep 0.1; done")
    runs = [f"jobwatt run --run-id {run} -- srun --mpi=pmix {LAMMPS}" for run in ("melt", "again")]
    job = login.submit("-w n1 -n2", "\n".join([*runs, "touch done"]))
    neighbour.communicate(timeout=120)
    login.await_idle()
    output = login.output()

    report = login.report("melt")
    share = joules_of(report)
    assert (report["exit_code"], report["job_share"]["rule"]) == (0, "cpu-time"), output
    assert node_watts(report) == expected_watts("n1")
    assert 0 < share < 0.7 * report["energy"]["joules"]
    assert report["cpu_s"] > 0.9 * lammps_cpu_s(output)
    assert report["max_rss_bytes"] > 30 << 20

    figure = re.search(r"job's share +(\S+ \S*J)", output).group(1)
    assert amount(figure) == pytest.approx(share, rel=0.006)
    (listed,) = (line for line in login("list").stdout.splitlines() if line.startswith("melt"))
    assert re.search(r"\S+ \S*J\b", listed).group() == figure
    assert figure in login("compare", "melt", "again").stdout

    compared = json.loads(login("compare", "--format", "json", "melt", "again").stdout)
    (energy,) = (metric for metric in compared["metrics"] if metric["name"] == "energy")
    account = Account(login, login.folder / "account.db")
    login("acct", "add", "melt")
    (billed,) = account.ask("--job", job)["rows"]
    (login.folder / "melt.html").write_text(login("report", "--format", "html", "melt").stdout)
    server = Server(login, login.runs).start()
    try:
        served = server.await_answer("runs/melt", lambda run: run["state"] == "finished")
        live = f"{server.url}/?token={server.token}&run=melt"
        pages = first_cards((login.folder / "melt.html").as_uri(), live)
    finally:
        server.stop()
    assert pages == [("Job's share", figure)] * 2
    views = {
        "compare": energy["a"]["mean"],
        "serve": joules_of(served),
        "python": share_in_python(login),
        "acct": billed["energy"]["joules"],
    }
    assert views == pytest.approx(dict.fromkeys(views, share), rel=1e-6)
