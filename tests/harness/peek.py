"""Reads what `jobwatt peek --format json` prints."""

import json
import subprocess

from harness.tool import wait_until


def values(line):
    """By rank, thread and name."""
    return {
        (rank["rank"], counter["thread"], counter["name"]): counter["value"]
        for rank in json.loads(line)["ranks"]
        for counter in rank["counters"]
    }


def await_value(thread, name, value, rank=0):
    """For a job, which thereby knows that the sampler has seen this."""

    def is_there():
        command = ["jobwatt", "peek", "data", "--once", "--format", "json"]
        line = subprocess.run(command, capture_output=True).stdout
        return line and values(line).get((rank, thread, name)) == value

    wait_until(is_there)
