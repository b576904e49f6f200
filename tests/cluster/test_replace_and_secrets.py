"""What all nodes of a run must agree on: the run that they replace, and the meter command."""

import pytest
from harness.hardware import write

pytestmark = pytest.mark.clusters("linuxproc")


def test_the_ranks_of_a_step_replace_a_run_once(login):
    step = "srun -N3 -n12 jobwatt run --run-id after --replace --name"
    output = login.batch("-N3 -n12", f"{step} a true && {step} b true && {step} c true")
    assert output.count("is kept as") == 2, output
    runs = {run.name: login.report(run) for run in login.runs.iterdir()}
    assert {run: (report["name"], len(report["ranks"])) for run, report in runs.items()} == {
        "after.1": ("a", 12),
        "after.2": ("b", 12),
        "after": ("c", 12),
    }


def test_every_node_gets_the_meter_command_but_not_through_its_environment(login):
    meter = "cat /proc/$$/environ >seen.$(hostname); echo node 50 W # made-up-7f3a"
    write(login.folder / "meter.toml", f"meter-command = '{meter}'")
    output = login.batch("-N3", "jobwatt run --config meter.toml sleep 1")
    seen = [path.read_bytes() for path in login.folder.glob("seen.*")]
    assert len(seen) == 3, output
    assert sum(b"JOBWATT_RUN=" in environment for environment in seen) >= 2
    for form in (b"made-up-7f3a", b"made-up-7f3a".hex().encode()):
        assert not any(form in environment for environment in seen)
