"""Segments that PaRSEC itself wrote, from the folder that JOBWATT_TEST_SAMPLES names."""

import os
from pathlib import Path

import pytest
from harness.marks import totals
from harness.peek import values

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull), "parsec")
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")

EXPECTED = {
    "all-types": {
        "demo:TRSM:count": [50, 50],
        "demo:TRSM:flops": [2504, 2546],
        "demo:GEMM:big": [705032704] * 2,
        "demo:GEMM:flops": [50000] * 2,
        "demo:GEMM:half": [25.0] * 2,
        "demo:GEMM:bytes": [250000000000] * 2,
        "demo:GEMM:kflops": [75.0] * 2,
    },
    "two-taskpools": {
        "other:TRSM:flops": [29, 26],
        "other:GEMM:flops": [5000, 5000],
        "demo:TRSM:flops": [0, 0],
        "demo:GEMM:flops": [0, 0],
    },
    "two-vps": {"demo:TRSM:count": [50, 50, 0, 0]},
    "long-xml": {f"demo:GEMMWIDE:p{n:03}": [50 * n] * 2 for n in range(1, 95)},
    "no-properties": {},
}


def test_every_sample_has_expected_values():
    assert {path.stem for path in SAMPLES.glob("*.shm")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_values(jobwatt, name):
    shown = jobwatt("peek", "--parsec", SAMPLES / f"{name}.shm", "data", "--once", "--format=json")
    assert values(shown.stdout) == {
        (0, unit, counter): value
        for counter, per_unit in EXPECTED[name].items()
        for unit, value in enumerate(per_unit)
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_xml_is_the_segments_own(jobwatt, name):
    path = SAMPLES / f"{name}.shm"
    shown = jobwatt("peek", "--parsec", path, "header", "--format", "xml").stdout
    assert shown.encode() == path.read_bytes()[12:].partition(b"\0")[0]


@pytest.mark.parametrize("part", ["header", "data"])
def test_prints_what_parsecs_reader_prints(jobwatt, part):
    shown = jobwatt("peek", "--parsec", SAMPLES / "all-types.shm", part, "--once").stdout
    assert shown == (SAMPLES / f"all-types.{part}.txt").read_text()


@pytest.mark.parametrize("name", EXPECTED)
def test_recorded_as_counters(jobwatt, name):
    script = 'cp "$0" "/dev/shm/$PARSEC_MCA_pins_shmem_name"'
    report = jobwatt.measure("--parsec", "--", "sh", "-c", script, SAMPLES / f"{name}.shm")
    assert totals(report) == {counter: sum(each) for counter, each in EXPECTED[name].items()}
