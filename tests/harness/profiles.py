"""Programs to profile, and the rows of a report's profile."""

import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def compile_program(folder, name, source=None, compiler="cc", flags=()):
    """As people build for production: optimised, and without frame pointers."""
    path = PROGRAMS / name if source is None else folder / name
    if source is not None:
        path.write_text(source)
    program = folder / path.stem
    command = [compiler, "-O2", "-fomit-frame-pointer", path, "-o", program, *flags]
    subprocess.run(command, check=True, cwd=folder)
    return program


def by_name(rows):
    return {row["name"]: row for row in rows}


def joules(row):
    return row["job_share"]["energy"]["joules"]


def part_of_cpu(report, activity):
    rows = by_name(report["activities"])
    return rows[activity]["cpu_s"] / sum(row["cpu_s"] for row in rows.values())


def assert_adds_up(report):
    share = pytest.approx(joules(report), rel=1e-6)
    assert sum(map(joules, report["programs"])) == share
    if report["profile"]["sample_period_s"]:
        assert sum(joules(row["own"]) for row in report["functions"]) == share
        assert sum(map(joules, report["activities"])) == share
