import subprocess

import pytest
from harness.prometheus import installed, query, scraping
from harness.server import TOKEN
from harness.tool import wait_until

MANY_COUNTERS = r"""
import os, time, jobwatt
counters = [jobwatt.Counter(f'"\\\n{"long" * 50}{number}') for number in range(30)]
while not os.path.exists("stop"):
    for counter in counters: counter.add(1)
    time.sleep(0.05)
"""


def checked_metrics(server):
    text = server.request("GET", "/metrics").content
    check = subprocess.run(
        [installed("promtool"), "check", "metrics"], input=text, capture_output=True
    )
    assert check.returncode == 0, check.stderr
    samples = [line.rsplit(" ", 1) for line in text.decode().splitlines() if line[0] != "#"]
    assert len(dict(samples)) == len(samples)
    return {series: float(value) for series, value in samples}


@pytest.fixture
def prometheus(server, tmp_path):
    """Answers a query with the value for each host."""
    (tmp_path / "token").write_text(TOKEN)
    scrape = {
        "job_name": "jobwatt",
        "scrape_interval": "500ms",
        "authorization": {"credentials_file": "token"},
        "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
    }
    with scraping(tmp_path, scrape) as address:
        yield lambda expression: query(address, expression)


def test_prometheus_scrapes_the_right_watts(jobwatt, server, job, prometheus):
    job.start()
    for expression, expected in [
        ("jobwatt_node_power_watts", {"n0": 100, "n1": 200}),
        ('sum(jobwatt_run_power_watts{run="demo"})', {None: 300}),
        ("deriv(jobwatt_run_energy_joules_total[5s])", {None: 300}),
    ]:
        wait_until(lambda q=expression, e=expected: prometheus(q) == pytest.approx(e, rel=0.1), 90)
    metrics = checked_metrics(server)
    assert metrics['jobwatt_run_nodes{run="demo",state="running"}'] == 2
    assert any('basis="measured",covers="cpu"' in series for series in metrics)

    job.end()
    server.await_answer("runs/demo", lambda run: run["state"] == "finished")
    wait_until(lambda: checked_metrics(server)['jobwatt_run_active{run="demo"}'] == 0)
    metrics = checked_metrics(server)
    joules = jobwatt.report()["energy"]["joules"]
    assert metrics['jobwatt_run_energy_joules_total{run="demo"}'] == pytest.approx(joules)
    assert not [series for series in metrics if "watts" in series]


def test_labels_are_bounded_and_sound_whatever_a_job_calls_things(server, job):
    assert checked_metrics(server)['jobwatt_runs{state="running"}'] == 0
    job.start("--name", 'a "name"\nwith\\\udcff', nodes=1, program=MANY_COUNTERS)
    wait_until(lambda: checked_metrics(server)['jobwatt_left_out{what="counters"}'] == 10)
    work = [series for series in checked_metrics(server) if "work_total" in series]
    assert len(work) == 20
    assert max(map(len, work)) < 200
