"""One --profile covers every node, however the ranks are started."""

import pytest
from harness.cluster import WATTS
from harness.profiles import assert_adds_up, by_name, compile_program

STYLES = {
    "around srun": "jobwatt run --profile -- srun ./turns 2",
    "inside srun": "srun jobwatt run --profile -- ./turns 2",
}


@pytest.mark.clusters("cgroup")
@pytest.mark.parametrize("style", STYLES)
def test_functions_and_programs_of_all_nodes(login, style):
    compile_program(login.folder, "turns.c")
    output = login.batch("-N3 -n3", STYLES[style])
    report = login.report()
    assert len(report["nodes"]) == len(WATTS), output
    program = by_name(report["programs"])["turns"]
    assert program["processes"] == len(WATTS)
    turns = by_name(report["functions"])["take_turns"]["inclusive"]
    assert turns["cpu_s"] > 0.6 * program["cpu_s"]
    assert report["efficiency"]["communication"] == pytest.approx(1)
    assert_adds_up(report)
