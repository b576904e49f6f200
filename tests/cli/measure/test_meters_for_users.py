"""Meters that need no root: batteries, boards' rails, and the manual's meter commands."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness.hardware import hwmon, write
from harness.tool import ROOT, devices


def lay_out(folder, **files):
    for name, text in files.items():
        write(folder / name, text)


def test_batteries_measure_while_they_alone_supply_the_machine(jobwatt, sysfs, idle_node):
    supplies = sysfs / "class/power_supply"
    discharging = {"type": "Battery", "status": "Discharging"}
    lay_out(supplies / "BAT0", **discharging, power_now=12_000_000)
    lay_out(supplies / "BAT1", **discharging, current_now=-500_000, voltage_now=12_000_000)
    lay_out(supplies / "mouse", **discharging, scope="Device", power_now=9_000_000)
    lay_out(supplies / "AC", type="Mains", online=0)
    plug_in = f"sleep 3; echo 1 > {supplies}/AC/online; sleep 2"
    report = jobwatt.measure("--", "sh", "-c", plug_in)
    energy = report["energy"]
    assert (energy["basis"], energy["covers"]) == ("measured", ["node"])
    assert energy["missing_s"] > 1.5
    assert energy["joules"] / (report["duration_s"] - energy["missing_s"]) == pytest.approx(18)

    assert jobwatt.measure("--", "sleep", 0.2)["energy"]["basis"] == "estimated"


@pytest.mark.parametrize(
    ("rails", "watts"),
    [
        ({"VDD_IN": 2000, "VDD_CPU_GPU_CV": 800, "VDD_SOC": 400}, 10),
        ({"VDD_GPU_SOC": 2000, "VDD_CPU_CV": 800, "VIN_SYS_5V0": 400}, 16),
        ({"FAN": 2000}, None),
    ],
)
def test_a_jetsons_rails_count_once(jobwatt, sysfs, rails, watts):
    chip = hwmon(sysfs, sysfs / "devices/i2c/1-0040", 1, "ina3221")
    for channel, (label, milliamperes) in enumerate(rails.items(), start=1):
        write(chip / f"in{channel}_label", label)
        write(chip / f"in{channel}_input", 5000)
        write(chip / f"curr{channel}_input", milliamperes)
    report = jobwatt.measure("--no-estimate", "--", "sleep", 0.3)
    assert report["mean_watts"] == (watts and pytest.approx(watts))


def test_amperes_cores_and_io_are_the_package(jobwatt, sysfs):
    for socket in range(2):
        chip = hwmon(sysfs, sysfs / f"devices/platform/APMC0D29:0{socket}", socket, "apm_xgene")
        lay_out(chip, power1_input=60_000_000, power2_input=25_000_000)
    report = jobwatt.measure("--", "sleep", 0.5)
    assert report["energy"]["covers"] == ["cpu"]
    assert report["mean_watts"] == pytest.approx(170)
    assert len(devices(report)) == 4


ANSWERS = {
    "/redfish/v1/Chassis/1/Power": {"PowerControl": [{"PowerConsumedWatts": 344}]},
    "/redfish/v1/Chassis/1/EnvironmentMetrics": {"PowerWatts": {"Reading": 374}},
    "/rpc/Shelly.GetStatus": {"switch:0": {"apower": 61.5, "aenergy": {"total": 1207.25}}},
    "/cm?cmnd=Status%208": {"StatusSNS": {"ENERGY": {"Total": 3.185, "Power": 47}}},
}


class Device(BaseHTTPRequestHandler):
    def do_GET(self):
        password = "Basic " + base64.b64encode(b"reader:secret").decode()
        is_refused = "redfish" in self.path and self.headers["Authorization"] != password
        self.send_response(401 if is_refused else 200)
        self.end_headers()
        self.wfile.write(json.dumps({} if is_refused else ANSWERS[self.path]).encode())


@pytest.fixture
def device_url():
    with HTTPServer(("127.0.0.1", 0), Device) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("title", "watts"),
    [("Shelly", 61.5), ("Tasmota", 47), ("Redfish", 374), ("Older Redfish", 344)],
)
def test_the_manuals_meter_commands(jobwatt, device_url, title, watts):
    manual = (ROOT / "docs/reference/meters.md").read_text()
    (recipe,) = re.findall(rf"^# {title}\b.*\n((?:[^#`\n].*\n)+)", manual, re.MULTILINE)
    write(jobwatt.folder / ".netrc", "machine 127.0.0.1 login reader password secret")
    command = re.sub(r"https?://\w+\.lan", device_url, recipe)
    report = jobwatt.measure("--meter-command", command, "--", "sleep", 2)
    assert report["energy"]["covers"] == ["node"]
    known_s = report["duration_s"] - report["energy"]["missing_s"]
    assert report["energy"]["joules"] / known_s == pytest.approx(watts)
