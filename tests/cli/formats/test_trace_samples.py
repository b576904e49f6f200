"""Traces that Extrae and COMPSs wrote, from the folder that JOBWATT_TEST_SAMPLES names."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from harness.marks import warning
from harness.paraver import Trace

SAMPLES = Path(os.environ.get("JOBWATT_TEST_SAMPLES", os.devnull))
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="JOBWATT_TEST_SAMPLES is not set")
EPOCH = SAMPLES / "paraver/epoch_2proc.prv"
LU = SAMPLES / "paraver/lu-autoparallel-1439261-6-2048.prv"


def merge(jobwatt, run, trace, host_map):
    done = jobwatt("merge-trace", run, trace, "--host-map", host_map, "--format=json")
    return json.loads(done.stdout), Trace(jobwatt.folder / "final_trace" / trace.name)


def test_an_mpi_trace_is_kept_line_for_line(jobwatt, solver):
    result, trace = merge(jobwatt, solver.run, EPOCH, "s01r2b02=n1")
    assert (result["records"], result["was_sorted"]) == (6985 + 8147 + 1156, True)
    kept = [line for line in trace.lines if not line.startswith("2:0:")]
    assert kept == EPOCH.read_text().splitlines()[1:]
    assert trace.names["THREAD"][:3] == ["THREAD 1.1.1", "THREAD 1.2.1", "n1"]
    assert trace.integrals("DC_NODE_POWER_W") == pytest.approx(solver.joules, rel=1e-6)


def test_an_unsorted_compss_trace_keeps_every_record(jobwatt, solver):
    result, trace = merge(jobwatt, solver.run, LU, "s19r2b07=n1,s19r2b08=n2")
    assert (result["records"], result["was_sorted"]) == (459 + 12542 + 1, False)
    kept = Counter(line for line in trace.lines if not line.startswith("2:0:"))
    assert kept == Counter(filter(None, LU.read_text().splitlines()[1:]))
    assert "2018-04-13T19:16:07Z" in warning(result, "trace-clock-differs")
    assert sum(task["calls"] for task in result["tasks"]) + result["unmeasured_tasks"] == 296
