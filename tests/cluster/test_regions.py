"""Markers reach the sampler of their own node, wherever the wrapper is."""

import pytest
from harness.marks import regions

TASK = "sh -c 'jobwatt mark begin step; sleep 1; jobwatt mark end step'"


@pytest.mark.clusters("linuxproc")
@pytest.mark.parametrize(
    "launch",
    [
        "jobwatt run -- srun {}",
        "srun jobwatt run -- {}",
        "srun --jobwatt {}",
        "jobwatt start; srun {}; jobwatt stop",
    ],
)
def test_a_region_has_the_energy_of_every_node(login, launch):
    output = login.batch("-N3 -n3", launch.format(TASK))
    step = regions(login.report())["step"]
    assert step["calls"] == 3, output
    assert step["own"]["mean_watts"] == pytest.approx(700 / 3, rel=0.05)
