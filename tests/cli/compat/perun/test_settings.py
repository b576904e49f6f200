""".perun.ini, PERUN_* and the commands that only look."""

import configparser
import json
import socket

import pytest
from harness.perun import read_app, table_rows

INI = """\
[DEFAULT]
top = results
; a comment
[post-processing]
  PUE: 1.5
  price_unit = £
[monitor]
exclude_sensors = CPU_
    DISK_
[output]
run_id
data_out = %(top)s/100%%
"""


def shown(jobwatt, *arguments, **options):
    parser = configparser.ConfigParser(allow_no_value=True)
    parser.read_string(jobwatt("perun", *arguments, "showconf", **options).stdout)
    return parser


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_file_is_read_as_configparser_reads_it(jobwatt, encoding, newline):
    (jobwatt.folder / ".perun.ini").write_text(INI, encoding=encoding, newline=newline)
    expected = configparser.ConfigParser(allow_no_value=True)
    expected.read_string(INI)
    ours = shown(jobwatt)
    for section in expected.sections():
        for key in set(expected[section]) - {"top"}:
            assert ours[section][key] == expected[section][key]


def test_flags_win_over_variables_and_those_over_files(jobwatt, results):
    (jobwatt.folder / ".config").mkdir()
    (jobwatt.folder / ".config/perun.ini").write_text("[post-processing]\nprice_factor=4\npue=4")
    local = "[post-processing]\npue=3\npower_overhead=3\nemissions_factor=3"
    (jobwatt.folder / "other.ini").write_text(local)
    env = {"PERUN_POWER_OVERHEAD": "2", "PERUN_EMISSIONS_FACTOR": "2"}
    jobwatt("perun", "-c", "other.ini", "monitor", "--emission_factor", 0, "-b", "true", env=env)
    recorded = read_app(results / "true.hdf5").only.metadata
    keys = ["price_factor", "pue", "power_overhead", "emissions_factor"]
    assert [recorded[f"post-processing.{key}"] for key in keys] == ["4", "3", "2", "0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[post-processing]\npue = 1,2", '.perun.ini:2: pue cannot be "1,2"'),
        ("[post-processing]\npue = 1.2\n\npue = 1.3", ".perun.ini:4: pue has another value"),
        ("pue = 1.2", '.perun.ini:1: cannot read "pue = 1.2"'),
        ("[output\nformat = csv", '.perun.ini:1: cannot read "[output"'),
        ("[output]\ndata_out = %(nowhere)s", ".perun.ini:2: %(nowhere)s names no key"),
        ("[output]\ndata_out = %(data_out)s", ".perun.ini:2: %(data_out)s never comes to an end"),
        ("[benchmarking]\nmetrics = runtime,joules", ".perun.ini:2: metrics cannot be"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(jobwatt, text, message):
    (jobwatt.folder / ".perun.ini").write_text(text)
    assert message in jobwatt("perun", "showconf", status=2).stderr


def test_what_perun_ignores_is_named(jobwatt):
    (jobwatt.folder / ".perun.ini").write_text("[monitor]\nsampling_perod = 2\npue = 2")
    warnings = jobwatt("perun", "showconf").stderr
    assert 'did you mean "sampling_period"?' in warnings
    assert "not under [post-processing]" in warnings


@pytest.mark.usefixtures("rapl")
def test_the_sensors_that_are_listed_are_those_that_are_recorded(jobwatt, results):
    def listed(*flags):
        return {row["Sensor"] for row in table_rows(jobwatt("perun", "sensors", *flags).stdout)}

    jobwatt.env["PERUN_EXCLUDE_SENSORS"] = "NET_"
    assert listed() == listed("--by_rank") > {"cpu_0_package-0", "ram_0_dram", "CPU_USAGE_0"}
    jobwatt("perun", "monitor", "-b", "sleep", 0.1)
    recorded = set(read_app(results / "sleep.hdf5").only["0"].only.sensors)
    assert listed("--active") == recorded == {each for each in listed() if "NET_" not in each}


@pytest.mark.usefixtures("rapl")
def test_metadata_is_keyed_by_host(jobwatt):
    hosts = json.loads(jobwatt("perun", "metadata").stdout)
    assert "powercap_rapl" in hosts[socket.gethostname()]["backends"]


@pytest.mark.parametrize("command", ["", "monitor", "sensors", "export", "showconf", "metadata"])
def test_each_help_has_an_example(jobwatt, command):
    text = jobwatt("perun", *command.split(), "--help").stdout
    assert f"Example:\n  jobwatt perun {command}" in text
