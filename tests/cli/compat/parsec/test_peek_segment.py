"""jobwatt peek --parsec."""

import json
import os

import pytest
from harness.parsec import Writer
from harness.peek import values

FLOPS = "demo:GEMM:flops"
ROUND = """\
Node 1/4 {
  VP 0 {
  }
  EU 0 {
    demo:GEMM:flops \t -7
    demo:GEMM:half \t 0.000000
  }
  EU 1 {
    demo:GEMM:flops \t 0
    demo:GEMM:half \t 0.500000
  }
}
"""
OUTLINE = "{per_eu_properties}\n  {demo}\n    {GEMM}\n"


@pytest.fixture
def writer(segment):
    made = Writer(segment, rank=1, ranks=4).add_taskpool({FLOPS: "i", "demo:GEMM:half": "d"})
    return made.add(0, FLOPS, -7).add(1, "demo:GEMM:half", 0.5)


@pytest.mark.parametrize("form", ["{name}", "/{name}", "/dev/shm/{name}"])
def test_by_name_or_file(jobwatt, writer, form):
    place = form.format(name=writer.path.name)
    assert jobwatt("peek", "--parsec", place, "header").stdout == OUTLINE + writer.xml()
    assert jobwatt("peek", "--parsec", place, "data", "--once").stdout == OUTLINE + ROUND


def test_as_a_table(jobwatt, writer):
    shown = jobwatt("peek", "--parsec", writer.path, "data", "--once", "--format", "text").stdout
    assert ["1", "-", "1", "demo:GEMM:half", "0.5"] in [row.split() for row in shown.splitlines()]


def test_follows_resets_and_ends_with_its_writer(jobwatt, writer):
    arguments = ["--parsec", writer.path, "data", "--every", "10ms", "--format", "json"]
    with jobwatt.start("peek", *arguments) as peek:
        # A program that is only idle has not ended.
        assert all(json.loads(peek.stdout.readline())["running"] for _ in range(5))
        for number in range(20):
            writer.add_taskpool({f"a{number}:T:n{each}": "q" for each in range(8)})
        writer.add(1, FLOPS, 9).exit()
        last = peek.stdout.readlines()[-1]
    assert peek.returncode == 0
    assert not json.loads(last)["running"]
    assert {key: value for key, value in values(last).items() if value} == {(1, 1, FLOPS): 9}


def test_a_stale_segment_does_not_hold_it(jobwatt, writer):
    writer.exit()
    shown = jobwatt("peek", "--parsec", writer.path, "data", "--every", "10ms").stdout
    assert shown == OUTLINE + 2 * ROUND


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "no such file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_bytes(b""), "less than a page"),
        (lambda path: path.write_bytes(bytes(4096)), "says that it has 0"),
    ],
)
def test_what_is_no_segment(jobwatt, segment, make, reason):
    make(segment)
    result = jobwatt("peek", "--parsec", segment.name, "header", status=1)
    assert str(segment) in result.stderr
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "header|data"),
        (["run", "values"], "header|data"),
        (["--parsec", "x", "run", "data"], "header|data"),
        (["data", "--every", "5"], "500ms"),
        (["data", "--rank", "first"], "first"),
        (["data", "--format", "xml"], "--format parsec"),
    ],
)
def test_wrong_usage(jobwatt, arguments, hint):
    assert hint in jobwatt("peek", *arguments, status=2).stderr
