import json
import re

import pytest
from harness.marks import regions
from harness.paraver import Trace


@pytest.fixture
def trace(jobwatt, solver):
    jobwatt("export", solver.run, "--to", "paraver")
    return Trace(jobwatt.folder / "solver.prv")


def test_power_integrates_to_the_energy_of_each_node_and_part(trace, solver):
    assert trace.integrals("DC_NODE_POWER_W") == pytest.approx(solver.joules, rel=1e-6)
    for label, part in (("PCK_POWER_W", "cpu"), ("DRAM_POWER_W", "dram")):
        expected = solver.report["split"][part]["joules"]
        assert sum(trace.integrals(label).values()) == pytest.approx(expected, rel=1e-6)


def test_each_gpu_is_a_thread(trace, solver):
    gpus = [device for device in solver.nodes["n1"]["devices"] if device["kind"] == "gpu"]
    expected = {f"{gpu['name']} @ n1": gpu["energy"]["joules"] for gpu in gpus}
    assert len(expected) == 2
    assert trace.integrals("gpu_power") == pytest.approx(expected, rel=1e-6)
    busiest = {
        gpu: max(step[2] for step in steps) for gpu, steps in trace.steps("gpu_util").items()
    }
    assert busiest == pytest.approx(dict.fromkeys(expected, 90))


def test_resources_and_counters_of_any_size_keep_their_values(trace, solver):
    cpu_s = {host: node["cpu_s"] for host, node in solver.nodes.items()}
    assert trace.integrals("process/job/cpu-time (CPUs)") == pytest.approx(cpu_s, abs=0.1)
    assert trace.integrals("Counter demo:step:flops (1/s)") == pytest.approx(
        {"n1": 2e15, "n2": 2e15}
    )
    levels = {step[2] for step in trace.steps("Counter demo:step:residual")["n1"]}
    assert levels == {0, 1.25e-7}


def test_regions_last_as_long_as_in_the_report(trace, solver):
    seconds = dict.fromkeys(trace.values["Region"].values(), 0)
    for edges in trace.of("Region").values():
        assert edges[-1][1] == 0
        for (begin, value), (end, _) in zip(edges, edges[1:]):
            seconds[trace.values["Region"][value]] += end - begin
    for name in ("hot", "cold", "inner"):
        assert seconds[name] == pytest.approx(
            regions(solver.report)[name]["own"]["duration_s"], abs=0.01
        )
    assert '=HYPERLINK("x"), <b> EVENT_TYPE' in seconds


def test_it_says_what_the_node_power_covers(jobwatt, solver):
    assert "DC_NODE_POWER_W stands for" in jobwatt("export", solver.run, "--to=paraver").stderr
    trace = Trace(jobwatt.folder / "solver.prv")
    basis = trace.values["Basis of the node's power"]
    assert "measured, cpu + dram + gpu" in {
        basis[value] for _, value in trace.of("Basis of the node's power")["n1"]
    }
    beside = json.loads((jobwatt.folder / "solver.basis.json").read_text())
    assert beside["energy"] == solver.report["energy"]


def test_views_name_events_that_the_trace_has(jobwatt, trace):
    for view in ("power", "gpus", "tasks"):
        text = (jobwatt.folder / f"solver-{view}.cfg").read_text()
        named = re.findall(r'evt_type 1 (\d+)\nwindow_filter_module evt_type_label 1 "(.*)"', text)
        assert len(named) >= 3
        assert all(trace.types[label] == int(number) and trace.of(label) for number, label in named)


def test_warm_ups_and_the_pauses_between_rounds_have_no_power(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    script = "jobwatt mark begin work; sleep 0.3; jobwatt mark end work"
    report = jobwatt.measure("--run-id=r", "--warmup-rounds=1", "--rounds=2", "sh", "-c", script)
    jobwatt("export", "--to", "paraver", "--step", "1s")
    trace = Trace(jobwatt.folder / "r.prv")
    assert sum(trace.integrals("DC_NODE_POWER_W").values()) == pytest.approx(
        report["energy"]["joules"]
    )
    assert sum(value != 0 for edges in trace.of("Region").values() for _, value in edges) == 2


def test_a_run_with_an_estimate_or_no_energy_says_so(jobwatt):
    jobwatt("run", "--run-id=guess", "sleep", "0.3")
    assert "estimated" in jobwatt("export", "guess", "--to", "paraver").stderr
    shown = Trace(jobwatt.folder / "guess.prv").integrals("DC_NODE_POWER_W")
    assert sum(shown.values()) == pytest.approx(jobwatt.report()["energy"]["joules"], rel=1e-6)

    jobwatt("run", "--run-id=none", "--no-estimate", "true")
    assert "no energy" in jobwatt("export", "none", "--to", "paraver").stderr
    (only,) = Trace(jobwatt.folder / "none.prv").of("DC_NODE_POWER_W").values()
    assert only == [(0, 0)]
