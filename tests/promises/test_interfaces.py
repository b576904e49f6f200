"""What programs are written against. A line of pinned/ may be added, but never changed."""

import importlib
import inspect
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness.server import Server
from harness.tool import BUILD, ROOT

PINNED = Path(__file__).with_name("pinned")


def check_against(name, found):
    pinned = set((PINNED / name).read_text().splitlines())
    assert sorted(pinned - found) == [], "released, and now gone"
    assert not found - pinned, f"new; add to {name}:\n" + "\n".join(sorted(found - pinned))


def keys(value, path):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    if not isinstance(value, dict) or not value:
        return {path}
    if "estimated_joules" in value and path != "E":
        return {f"{path} is E"} | keys(value, "E")
    return {key for name, item in value.items() for key in keys(item, f"{path}.{name}")}


def commands_in(help_text):
    return re.findall(r"^  (\w\S*(?: \S+)?)  ", help_text, re.MULTILINE)


def test_the_symbols_of_the_library():
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols"]
    symbols = subprocess.check_output([*command, BUILD / "lib/libjobwatt.so"], text=True)
    check_against("symbols.txt", set(symbols.split()))


def test_the_declarations_of_the_c_header(tmp_path):
    listing = tmp_path / "declarations"
    header = ROOT / "include/jobwatt/jobwatt.h"
    subprocess.run(["gcc", "-fsyntax-only", "-aux-info", listing, "-xc", header], check=True)
    found = re.findall(r"jobwatt\.h:\d+:\w+ \*/ (.*?);", listing.read_text())
    check_against("declarations.txt", set(found))


def test_commands_and_their_flags(jobwatt):
    found = set()
    commands = commands_in(jobwatt("--help").stdout)
    commands += [f"perun {name}" for name in commands_in(jobwatt("perun", "--help").stdout)]
    for command in commands:
        text = jobwatt(*command.split(), "--help").stdout
        flags = sorted(set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE)))
        found |= {f"{command} {flag}" for flag in flags}
    check_against("flags.txt", found)


def test_the_choices_of_flags(jobwatt):
    script = jobwatt("help", "--format", "bash").stdout
    offers = re.findall(r"'([\w -]+) '\*:(--[\w-]+):\*\) offers='(.*?)'", script)
    found = {f"{name} {flag} {word}" for name, flag, words in offers for word in words.split()}
    check_against("choices.txt", found)


def test_warning_codes(jobwatt):
    page = jobwatt("help", "--format", "warnings").stdout
    check_against("warning-codes.txt", set(re.findall(r"^\| `(.*?)`", page, re.MULTILINE)))


def test_the_python_module(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    found = set()

    def add(name, thing):
        found.add(name)
        if inspect.isfunction(thing):
            parameters = inspect.signature(thing).parameters
            found.update(f"{name}({i}: {parameter})" for i, parameter in enumerate(parameters))

    for module in map(importlib.import_module, ("jobwatt", "jobwatt.perun")):
        for name in module.__all__:
            thing = getattr(module, name)
            add(f"{module.__name__}.{name}", thing)
            if not inspect.isclass(thing):
                continue
            members = {}
            for owner in reversed(thing.__mro__):
                if owner.__module__.startswith("jobwatt"):
                    members |= {**vars(owner).get("__annotations__", {}), **vars(owner)}
            for member, value in members.items():
                if member == "__init__" or not member.startswith("_"):
                    add(f"{module.__name__}.{name}.{member}", value)
    check_against("python.txt", found)


@pytest.mark.usefixtures("stored")
def test_the_json_of_commands(jobwatt):
    account = ("--database", "account.db")
    jobwatt("acct", "add", *account, "stored")
    commands = {
        "report": ("--format", "json"),
        "list": ("--format", "json"),
        "metadata": ("stored",),
        "estimate": ("--format", "json", "--cpu", "EPYC 7763"),
        "compare": ("--format", "json", "--fail-above", "energy=5%", "stored", "stored"),
        "peek": ("--format", "json", "--once", "stored", "data"),
        "acct": ("--format", "json", "--by", "job", *account),
    }
    found = set()
    for command, arguments in commands.items():
        found |= keys(json.loads(jobwatt(command, *arguments).stdout), f"{command} ")
    check_against("json-keys.txt", found)


@pytest.mark.usefixtures("stored", "idle_node")
def test_the_json_and_the_columns_of_tables_and_of_the_tuner(jobwatt, simulator, sysfs):
    def answer(*arguments):
        return json.loads(jobwatt(*arguments).stdout)

    as_json = ("--format", "json")
    found = keys(answer("list", *as_json, "--by", "name"), "list --by ")
    found |= keys(answer("compare", *as_json, *["stored"] * 3), "compare of several ")
    for name, by in (("column", ()), ("column with --by", ("--by", "name"))):
        found |= {f"{name} {column}" for column in answer("list", "--format", "records", *by)[0]}
    simulator.package(sysfs, 100)
    tuner = ("--vary", "S=0.5,0.05,x", "--budget", 13, "--", "sleep", "{S}")
    tuned = answer("tune", *as_json, *tuner)
    found |= keys(tuned, "tune ")
    found |= keys(
        jobwatt.report("stored", tuned["trials"][0]["id"])["by_run"][:1], "report .by_run"
    )
    check_against("table-keys.txt", found)


def test_the_codes_of_advice_and_their_reference():
    rules = "".join(path.read_text() for path in (ROOT / "src/views/advice").glob("*.cpp"))
    check_against(
        "advice-codes.txt", set(re.findall(r'(?:Finding\{|Edge::\w+,)\s*"([a-z-]+)"', rules))
    )
    page = (ROOT / "docs/reference/advice.md").read_text()
    check_against("advice-codes.txt", set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE)))


@pytest.mark.usefixtures("profiled", "idle_node")
def test_the_json_of_profiles(jobwatt):
    jobwatt("run", "--profile", "--run-id", "other", "--", "sleep", 0.2)
    compared = json.loads(jobwatt("compare", "--format", "json", "profiled", "other").stdout)
    found = keys(jobwatt.report("profiled"), "report ") | keys(compared, "compare ")
    of_profiles = r"\w+ \.(programs|functions|activities|efficiency|profile)\b"
    check_against("profile-keys.txt", {key for key in found if re.match(of_profiles, key)})


@pytest.mark.usefixtures("stored")
def test_the_json_of_the_server(jobwatt):
    server = Server(jobwatt, jobwatt.runs).start()
    server.await_answer("runs", lambda answer: answer["runs"])
    found = set()
    for route in ("", "/nodes", "/nodes/n1", "/ranks", "/ranks/0", "/keys"):
        found |= keys(server.await_answer(f"runs/stored{route}", bool), f"runs/ID{route} ")
    key = server.get("runs/stored/keys")["keys"][0]["key"]
    found |= keys(server.get("runs/stored/plot", key=key), "runs/ID/plot ")
    found |= keys(server.get("runs"), "runs ") | keys(server.get("server"), "server ")
    check_against("api-keys.txt", found)
