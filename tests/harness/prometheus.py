"""A real Prometheus on this machine."""

import contextlib
import json
import shutil
import subprocess
import urllib.request
from urllib.parse import urlencode

import pytest

from harness.server import held_port


def installed(name):
    return shutil.which(name) or pytest.skip(f"there is no {name} on the PATH")


@contextlib.contextmanager
def listening(folder, name, *flags):
    """Runs Prometheus or an exporter, and gives its address."""
    with held_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        command = [installed(name), *flags, f"--web.listen-address={address}"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                yield address
            finally:
                process.kill()


def scraping(folder, job):
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    return listening(folder, "prometheus", *flags)


def query(address, expression):
    """The value for each host; None until it answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        results = json.load(opener.open(url))["data"]["result"]
        return {each["metric"].get("host"): float(each["value"][1]) for each in results}
