import contextlib
import json
import shutil
import subprocess
import urllib.request
from urllib.parse import urlencode

import pytest
from harness.server import TOKEN, held_port
from harness.tool import wait_until

MANY_COUNTERS = r"""
import os, time, jobwatt
counters = [jobwatt.Counter(f'"\\\n{"long" * 50}{number}') for number in range(30)]
while not os.path.exists("stop"):
    for counter in counters: counter.add(1)
    time.sleep(0.05)
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"there is no {name} on the PATH")


def checked_metrics(server):
    text = server.request("GET", "/metrics").content
    check = subprocess.run(
        [program("promtool"), "check", "metrics"], input=text, capture_output=True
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
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    with held_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
        command = [program("prometheus"), *flags, f"--web.listen-address={address}"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def query(expression):
            with contextlib.suppress(OSError):
                url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
                results = json.load(opener.open(url))["data"]["result"]
                return {each["metric"].get("host"): float(each["value"][1]) for each in results}

        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            yield query
            process.kill()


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
