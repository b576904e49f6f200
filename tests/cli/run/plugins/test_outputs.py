"""Where records go."""

import json
import os
import re
import socket

import pytest
from harness.hardware import write
from harness.plugins import program, records
from harness.tool import codes

# It uses what OpenPBS's output plugin uses of the module.
CUSTOM = """#!/usr/bin/env python
import json, sys
from rur_plugins import get_plugin_name, rur_errorlog, rur_output_args
apid, jobid, uid, cmdname, files, timeout, arg = rur_output_args(sys.argv[1:], True)
summaries = {get_plugin_name(path).split()[1]: open(path).read() for path in files}
json.dump([apid, jobid, uid, cmdname, timeout, summaries], open(arg, "w"))
rur_errorlog("the database is slow")
"""
BATCH = {"PBS_JOBID": "88.sdb", "JOBWATT_NODE_NAME": "n1"}


def test_the_file_has_what_export_prints_and_is_appended_to(jobwatt, conf):
    conf.enable("energy", "taskstats", "timestamp", "memory", "nodeuse", "gpustat")
    conf.add("foo", 'echo 1 >"$out"', 'printf "foo one\\ntwo" >"$out"')
    conf.output("file", arg="log")
    exported = ""
    for _ in range(2):
        jobwatt("run", "true")
        exported += jobwatt("export", "--to", "rur").stdout
    assert (jobwatt.folder / "log").read_text() == exported
    assert [each["payload"] for each in records(exported)[-2:]] == ["one", "two"]
    assert len({each["apid"] for each in records(exported)}) == 2


def test_no_name_can_forge_a_record_or_a_path(jobwatt, conf):
    conf.enable("nodeuse")
    conf.output("user", arg="jobid")
    write(jobwatt.folder / ".rur/user_output_optin", "")
    name = "x, plugin: energy ['energy_used', 1]\nuid: 0, apid: 1"
    jobwatt("run", program(jobwatt.folder / name, "#!/bin/sh"), env={"PBS_JOBID": "/7, x: y"})
    (written,) = jobwatt.folder.glob("rur.*_*")
    text = written.read_text()
    assert [each["plugin"] for each in records(text)] == ["nodeuse"]
    assert (text.count(": "), text.count("[")) == (5, 2)


@pytest.mark.parametrize(
    ("arg", "files", "expected"),
    [
        ("jobid", {}, None),
        ("jobid", {"optin": ""}, "rur.88"),
        ("apid", {"optin": ""}, "rur.APID"),
        ("apid", {"report_type": "single"}, "rur"),
        ("jobid", {"report_type": "nonsense"}, "rur.88"),
        ("jobid", {"redirect": "logs"}, "logs/rur.88"),
        ("jobid", {"redirect": "{home}/logs/all\r"}, "logs/all"),
        ("jobid", {"redirect": "absent/all"}, "rur.88"),
        ("jobid", {"redirect": "pipe"}, "rur.88"),
        ("jobid", {"optin": "", "redirect": "/dev/null"}, None),
        ("folder", {}, ".rur/rur.88"),
    ],
)
def test_the_user_output_follows_the_users_files(jobwatt, conf, arg, files, expected):
    home = jobwatt.folder / "home"
    (home / ".rur").mkdir(parents=True)
    write(home / "logs/all", "")
    os.mkfifo(home / "pipe")
    for name, text in files.items():
        write(home / f".rur/user_output_{name}", text.format(home=home))
    conf.enable("nodeuse")
    conf.output("user", arg=arg)
    assert "output-failed" not in codes(jobwatt.measure("true", env={**BATCH, "HOME": str(home)}))
    written = [
        str(path.relative_to(home)).replace(apid[1], "APID")
        for path in home.rglob("*")
        if path.is_file() and (apid := re.search(r"apid: (\d+)", path.read_text()))
    ]
    assert written == ([expected] if expected else [])


@pytest.mark.parametrize("name", ["syslog", "llm"])
def test_syslog(jobwatt, conf, name, monkeypatch):
    conf.enable("nodeuse")
    conf.output(name)
    (warning,) = (
        each for each in jobwatt.measure("true")["warnings"] if each["code"] == "output-failed"
    )
    assert f"cannot reach the system log at {jobwatt.folder}/dev/log" in warning["message"]

    (jobwatt.folder / "dev").mkdir()
    monkeypatch.chdir(jobwatt.folder)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
        log.bind("dev/log")
        jobwatt("run", "true", env=BATCH)
        message = log.recv(4096, socket.MSG_DONTWAIT).decode()
    (record,) = records(re.fullmatch(r"<14>RUR\[\d+\]: \[RUR@34\] (.*)", message)[1])
    assert record["payload"] == "['nodes', 1, 'nids', ['n1']]"


@pytest.mark.parametrize("use_json", [False, True])
def test_a_custom_output_gets_the_job_and_the_summaries(jobwatt, conf, use_json):
    conf.enable("nodeuse")
    conf.add("foo", 'echo foo 7 things >"$out"')
    conf.output("mine", output=program(jobwatt.folder / "mine", CUSTOM), arg="got", timeout=40)
    conf.set("global", use_json="enable" if use_json else "no")
    told = jobwatt("run", "--quiet", "true", env=BATCH).stderr
    assert told == "jobwatt: plugin mine: output logged: the database is slow\n"
    apid, *job, summaries = json.loads((jobwatt.folder / "got").read_text())
    assert apid == records(jobwatt("export", "--to", "rur").stdout)[0]["apid"]
    assert job == ["88", str(os.getuid()), "true", 40]
    as_json = {"nodeuse": '{"nodes": 1, "nids": ["n1"]}\n', "foo": '{"output": "7 things"}\n'}
    as_text = {"nodeuse": "['nodes', 1, 'nids', ['n1']]\n", "foo": "7 things\n"}
    assert summaries == (as_json if use_json else as_text)
