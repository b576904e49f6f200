"""A user's plugins run once on each node, however the job is launched."""

import tempfile
from pathlib import Path

import pytest
from harness.plugins import RurConf, payloads, records
from harness.tool import codes

pytestmark = pytest.mark.clusters("cgroup")
AS_USER = "setpriv --reuid=65534 --regid=65534 --clear-groups"


@pytest.fixture
def conf(login):
    folder = Path(tempfile.mkdtemp(dir=login.cluster.shared))
    folder.chmod(0o755)
    made = RurConf(folder)
    stage = f'echo $phase $(hostname) >>{login.folder}/calls; echo $(hostname) $(id -u) >"$out"'
    made.add("hosts", stage, 'paste -sd, "$in" >"$out"')
    made.enable("nodeuse")
    made.output("file", arg=login.folder / "log")
    return made


@pytest.mark.parametrize(
    "launch",
    [
        "srun -N3 -n6 jobwatt run --rur-conf {conf} -- true",
        "srun -N3 -n6 --jobwatt=rur-conf={conf} true",
        "salloc -N3 jobwatt run --rur-conf {conf} -- srun true",
        "salloc -N3 -n6 mpiexec.mpich -ppn 2 -n 6 jobwatt run --rur-conf {conf} -- true",
        "sbatch -N3 -n6 -o job.out --jobwatt=rur-conf={conf} --wrap 'srun true'",
    ],
    ids=["ranks", "flag", "login node", "hydra", "batch"],
)
def test_once_on_each_node_without_root(login, conf, launch):
    output = login.type(f"{AS_USER} {launch.format(conf=conf.path)}")
    login.await_idle()
    report = login.report()
    assert report["plugins"]["hosts"]["output"] == "n1 65534,n2 65534,n3 65534", output
    assert not {"plugin-failed", "plugin-partial", "output-failed"} & codes(report)
    calls = (login.folder / "calls").read_text().splitlines()
    assert sorted(calls) == [f"{phase} n{node}" for phase in ("post", "pre") for node in (1, 2, 3)]
    log = (login.folder / "log").read_text()
    assert [each["plugin"] for each in records(log)] == ["hosts", "nodeuse"]
    assert payloads(log)["nodeuse"] == {"nodes": 3, "nids": ["n1", "n2", "n3"]}


def test_a_node_that_never_stages_is_named(login, conf):
    conf.set("rur_gather", gather_timeout=5)
    task = f"[ $(hostname) = n2 ] || exec jobwatt run --rur-conf {conf.path} -- true"
    output = login.type(f"{AS_USER} srun -N3 sh -c '{task}'")
    assert "the result of plugin hosts lacks n2" in output
    result = login.report()["plugins"]["hosts"]
    assert (result["output"], result["missing_nodes"]) == ("n1 65534,n3 65534", ["n2"])
    gaps = [each["payload"] for each in records((login.folder / "log").read_text())]
    assert '{"plugin_name": "hosts", "state": "partial", "missing_nodes": ["n2"]}' in gaps
