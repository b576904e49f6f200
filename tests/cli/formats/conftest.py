import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness.hardware import Simulator, nvml_environment
from harness.paraver import RAW_CLOCK, TASK, event, write_trace
from harness.tool import BUILD, Jobwatt

collect_ignore = [] if "JOBWATT_TEST_PARAMEDIR" in os.environ else ["test_paramedir.py"]


@pytest.fixture(scope="session")
def solver(tmp_path_factory):
    """A run of `phases.py` on n1, which has two GPUs, and on n2."""
    tool = Jobwatt(tmp_path_factory.mktemp("solver"))
    simulator = Simulator()
    sysfs, gpus = tool.folder / "sys", tool.folder / "gpus"
    simulator.package(sysfs, lambda now: 200 if int(now / 0.4) % 2 else 50)
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 10)
    simulator.nvidia(gpus, 0, 30)
    simulator.nvidia(gpus, 1, 70)
    odd_name = '=HYPERLINK("x"), <b>\nEVENT_TYPE'
    jobs = [
        tool.start(
            *("run", "--run-id", "solver", "--node-name", host, "--period", "50ms", "--"),
            *(sys.executable, Path(__file__).with_name("phases.py"), host, odd_name),
            env={"PYTHONPATH": str(BUILD / "python"), **environment},
        )
        for host, environment in (("n1", nvml_environment(gpus)), ("n2", {}))
    ]
    for job in jobs:
        _, messages = job.communicate()
        assert job.returncode == 0, messages
    simulator.close()
    report = tool.report()
    return SimpleNamespace(
        run=tool.runs / "solver",
        report=report,
        nodes={node["host"]: node for node in report["nodes"]},
        joules={node["host"]: node["energy"]["joules"] for node in report["nodes"]},
        logs={host: json.loads((tool.folder / host).read_text()) for host in ("n1", "n2")},
    )


@pytest.fixture
def traced(jobwatt, solver):
    """Writes the trace that COMPSs would have made of `solver`, in which its phases are tasks."""

    def write(path="app.prv", clock="unix", hosts=("n1", "n2"), unit="_ns"):
        tick = {"_ns": 1, "": 1000, "_ms": 1000000}[unit]
        origin = min(log["phases"][0][1] for log in solver.logs.values())
        records = []
        for node, log in enumerate(solver.logs.values(), 1):
            ahead = {"unix": log["unix_ahead_ns"], "monotonic": 0, "other": 10**17}.get(clock)
            if ahead is not None:
                records.append((0, event(node, 0, RAW_CLOCK, origin + ahead)))
            for name, *edges in log["phases"]:
                for edge, value in zip(edges, (1 if name == "hot" else 2, 0)):
                    time = (edge - origin) // tick
                    records.append((time, event(node, time, TASK, value)))
        records.sort(key=lambda record: record[0])
        lines = [line for _, line in records]
        return write_trace(jobwatt.folder / path, hosts, lines, records[-1][0], unit=unit)

    return write
