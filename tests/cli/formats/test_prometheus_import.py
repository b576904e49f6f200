"""jobwatt import --into RUN --prometheus URL, with the real Prometheus and node_exporter."""

import time

import pytest
from harness.hardware import write
from harness.prometheus import listening, query, scraping
from harness.server import held_port
from harness.tool import codes, wait_until


def test_raw_samples_of_node_exporter(jobwatt, simulator, sysfs, tmp_path):
    # The package wraps every 4 s, and the memory not at all.
    simulator.package(sysfs, 200, range_uj=800 * 10**6)
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 20)
    write(tmp_path / "texts/pdu.prom", 'pdu_watts{outlet="1"} 300\npdu_watts{outlet="2"} 150')
    flags = ["--collector.disable-defaults", "--collector.rapl", f"--path.sysfs={sysfs}"]
    flags += ["--collector.textfile", "--collector.textfile.directory=texts"]
    with listening(tmp_path, "prometheus-node-exporter", *flags) as exporter:
        targets = [{"targets": [exporter], "labels": {"instance": "n7.example.org:9100"}}]
        job = {"job_name": "node", "scrape_interval": "400ms", "static_configs": targets}
        with scraping(tmp_path, job) as address:

            def add(*arguments, **options):
                url = f"http://{address}"
                return jobwatt("import", "--into", "r", "--prometheus", url, *arguments, **options)

            def await_scrape():
                now = time.time()
                wait_until(lambda: query(address, f"timestamp(up) > {now} and up == 1"), 90, 0.1)

            await_scrape()
            unread = ["--exclude-sources", "powercap", "--node-name", "n7"]
            jobwatt("run", "--run-id", "r", *unread, "--", "sleep", 10)
            await_scrape()

            # Away from the node the range is unknown, and a wrap's interval is missing.
            add("--covers", "cpu")
            report = jobwatt.report()
            known_s = report["duration_s"] - report["energy"]["missing_s"]
            assert "counter-reset" in codes(report)
            assert report["energy"]["joules"] / known_s == pytest.approx(200, rel=0.1)
            next(jobwatt.runs.glob("r/*.meters/*")).unlink()

            add("--node-name", "n7")
            report = jobwatt.report()
            assert report["energy"]["covers"] == ["cpu", "dram"]
            assert report["energy"]["missing_s"] == pytest.approx(0, abs=1e-6)
            assert report["mean_watts"] == pytest.approx(220, rel=0.02)

            assert "no samples of absent_watts" in (
                add("--metric", "absent_watts", "--covers", "node", status=1).stderr
            )
            add("--metric", 'pdu_watts{outlet="1"}', "--covers", "node")
            assert jobwatt.report()["mean_watts"] == pytest.approx(300)


def test_a_server_that_is_not_there(jobwatt):
    jobwatt("run", "--run-id", "r", "--", "true")
    with held_port() as holder:
        url = f"http://127.0.0.1:{holder.getsockname()[1]}"
        failed = jobwatt("import", "--into", "r", "--prometheus", url, status=1)
    assert f"cannot query {url}" in failed.stderr
