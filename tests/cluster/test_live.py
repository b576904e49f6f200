import json

import pytest
from harness.cluster import WATTS
from harness.server import FORWARD_TOKEN, TOKEN
from harness.tool import wait_until

URL = "http://login:8642"
# Slurm's own traffic goes on, so that it does not end the job.
CUT = "ip rule {} dport 8642 blackhole"
ASK = f"""python3 -c '
import http.client
connection = http.client.HTTPConnection("login", 8642)
connection.request("GET", "/api/v1/runs/live/nodes", None, {{"Authorization": "Bearer {TOKEN}"}})
print(connection.getresponse().read().decode())'"""


@pytest.mark.clusters("cgroup")
def test_nodes_with_no_shared_folder_forward_across_a_cut_and_a_restart(login):
    def start_server():
        tokens = f"JOBWATT_TOKEN={TOKEN} JOBWATT_FORWARD_TOKEN={FORWARD_TOKEN}"
        server = login.begin(f"echo $$ >pid; {tokens} exec jobwatt serve --listen login:8642")
        assert any(line.startswith(URL) for line in server.stdout)
        return server

    def kill(server):
        login.type("kill -KILL $(cat pid)")
        server.communicate()

    def await_nodes(condition):
        def nodes_if_right():
            nodes = {node["host"]: node for node in json.loads(login.type(ASK)).get("nodes", [])}
            return len(nodes) == 3 and condition(nodes) and nodes

        return wait_until(nodes_if_right, 60)

    def states(nodes):
        return [node["state"] for node in nodes.values()]

    run = f"jobwatt run --quiet --run-id live --out /tmp/own --live {URL}"
    wait = "sh -c 'until [ -e stop ]; do sleep 0.1; done'"
    job = login.begin(f"JOBWATT_FORWARD_TOKEN={FORWARD_TOKEN} srun -N3 {run} -- {wait}")
    server = start_server()
    try:
        watts = pytest.approx(WATTS, rel=0.05)
        await_nodes(lambda nodes: {host: node["watts"] for host, node in nodes.items()} == watts)
        login.type(CUT.format("add"), node="n2")
        cut = await_nodes(lambda nodes: states(nodes) == ["running", "silent", "running"])
        assert cut["n1"]["duration_s"] > cut["n2"]["duration_s"] + 2
        kill(server)
        server = start_server()
        login.type(CUT.format("del"), node="n2")
        await_nodes(lambda nodes: nodes["n2"]["duration_s"] > cut["n1"]["duration_s"])
        (login.folder / "stop").touch()
        said = job.communicate()[0]
        assert job.returncode == 0, said
        # Slurm ends the forwarders with the step, which a busy machine may not have let finish.
        for host in WATTS if "the server lacks" in said else []:
            forward = f"jobwatt forward --live {URL} /tmp/own"
            login.type(f"JOBWATT_FORWARD_TOKEN={FORWARD_TOKEN} {forward}", node=host)
        await_nodes(lambda nodes: states(nodes) == ["finished"] * 3)
    finally:
        login.type(CUT.format("del"), node="n2", status=None)
        kill(server)
    for host in WATTS:
        (recording,) = (login.cluster.node_tmp(host) / "own/live").glob("*.jwr")
        assert (login.runs / "live" / recording.name).read_bytes() == recording.read_bytes()
