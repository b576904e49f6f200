"""Plugins in RUR's protocol, written for a test, and a reader of RUR's records."""

import ast
import json
import re

from harness.hardware import write

OPTIONS = """#!/bin/sh
for option; do
  case $option in
    --pre | --post) phase=${option#--} ;;
    --outputfile=*) out=${option#*=} ;;
    --inputfile=*) in=${option#*=} ;;
    --apid=*) apid=${option#*=} ;;
    --arg=*) arg=${option#*=} ;;
  esac
done
"""
RECORD = re.compile(
    r"uid: (?P<uid>\d+), apid: (?P<apid>\d+), jobid: (?P<jobid>\S+), cmdname: (?P<cmdname>\S*), "
    r"plugin: (?P<plugin>\S+) (?P<payload>.*)"
)


def program(path, text):
    write(path, text).chmod(0o755)
    return path


def script(path, body):
    """A shell script that finds its options in $phase, $in, $out, $apid and $arg."""
    return program(path, OPTIONS + body)


class RurConf:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "rur.conf"
        self.sections = {"plugins": {}, "outputplugins": {}}

    def set(self, section, **keys):
        self.sections.setdefault(section, {}).update(keys)
        lines = []
        for name, entries in self.sections.items():
            lines += [f"[{name}]", *(f"{key}: {value}" for key, value in entries.items()), ""]
        write(self.path, "\n".join(lines))

    def enable(self, *names, **keys):
        for name in names:
            self.set("plugins", **{name: "true"})
            self.set(name, **keys)

    def add(self, name, stage, post='cat "$in" >"$out"', **keys):
        """A data plugin, from the bodies of two shell scripts."""
        self.enable(
            name,
            stage=script(self.folder / f"{name}_stage", stage),
            post=script(self.folder / f"{name}_post", post),
            **keys,
        )

    def output(self, name, **keys):
        self.set("outputplugins", **{name: "true"})
        self.set(name, **keys)


def records(text):
    found = [RECORD.fullmatch(line) for line in text.splitlines()]
    assert all(found), text
    return [match.groupdict() for match in found]


def payloads(text):
    """By plugin, as dictionaries, whichever form they have."""
    found = {}
    for record in records(text):
        payload = record["payload"]
        if payload.startswith("["):
            items = ast.literal_eval(payload)
            assert repr(items) == payload
            found[record["plugin"]] = dict(zip(items[::2], items[1::2]))
        elif payload.startswith("{"):
            found[record["plugin"]] = json.loads(payload)
            assert json.dumps(found[record["plugin"]]) == payload
        else:
            found[record["plugin"]] = payload
    return found
